data:
  interactions: interactions.csv
  items: items.csv
  category: genres
split:
  folds: 2
  buckets: 3
seeds: 1
donors:
- name: factors_file
  label: factors
  params:
    users: splits/seed-{seed}-fold-{fold}/users.csv
    items: splits/seed-{seed}-fold-{fold}/items.csv
- name: scores_file
  label: scores
  params:
    path: splits/seed-{seed}-fold-{fold}/scores.parquet
methods:
- linmap
- name: scores_file
  label: rival
  params:
    path: splits/seed-{seed}-fold-{fold}/rival.parquet
calibration:
- platt
ks:
- 10
