data:
  interactions: RECORDED/interactions.csv
  items: RECORDED/items.csv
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
  whole_words: true
  features:
    genres: {kind: tags, column: genres, separator: '|'}
    price: {kind: number, column: price}
    released: {kind: date, column: released}
    title: {kind: text, column: title}
scenario: cold
split: {kind: kfold, folds: 2, validation: 0.1, stratify: separate, buckets: 2,
  min_interactions: 1}
seeds: 2
repeats: 1
tune: false
weigh_features: null
tune_donors: null
ablate: false
baseline: grouped_most_popular_pers
metric: ndcg@10
tune_metric: null
ks: [10]
target: population
max_users: null
exact_search_up_to: 200000
calibration: []
auc_pooled: false
examples: titles
cell_timeout: null
donors:
- name: als
  params: {factors: 8}
methods: [grouped_most_popular_pers, linmap, content_knn]
