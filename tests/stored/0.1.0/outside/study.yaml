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
  features:
    genres: {kind: tags, column: genres, separator: '|'}
    price: {kind: number, column: price}
    released: {kind: date, column: released}
    title: {kind: text, column: title}
split: {kind: kfold, folds: 2, validation: 0.1, buckets: 3, min_interactions: 1}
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
- name: factors_file
  label: factors
  params:
    users: {path: 'RECORDED/splits/seed-{seed}-fold-{fold}/users.csv'}
    items: {path: 'RECORDED/splits/seed-{seed}-fold-{fold}/items.csv'}
- name: scores_file
  label: scores
  params:
    path: {path: 'RECORDED/splits/seed-{seed}-fold-{fold}/scores.parquet'}
methods:
- grouped_most_popular_pers
- linmap
- name: scores_file
  label: rival
  params:
    path: {path: 'RECORDED/splits/seed-{seed}-fold-{fold}/rival.parquet'}
