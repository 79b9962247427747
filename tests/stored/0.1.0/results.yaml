data:
  interactions: interactions.csv
  items: items.csv
  category: genres
split:
  folds: 2
  buckets: 3
seeds: 1
donors:
- name: als
  params:
    factors: 8
    iterations: 4
methods:
- random
- linmap
- stacking_plus
calibration:
- platt
