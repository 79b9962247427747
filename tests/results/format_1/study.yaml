data:
  interactions: null
  items: null
  user: user_id
  item: item_id
  items_id: item_id
  weight: rating
  quantity: null
  time: timestamp
  time_format: null
  min_weight: null
  duplicates: max
  released: released
  category: genres
  features:
    genres: {kind: tags, column: genres, separator: '|'}
split: {kind: kfold, folds: 2, validation: 0.1, buckets: 2, min_interactions: 1}
seeds: 1
repeats: 1
tune: true
baseline: grouped_most_popular_pers
metric: ndcg@10
tune_metric: null
ks: [10]
target: population
max_users: null
calibration: [platt]
auc_pooled: false
donors:
- name: als
  params: {factors: 4}
methods: [grouped_most_popular_pers, linmap]
