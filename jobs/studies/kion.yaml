# KION, the viewing history of MTS's streaming service, with its English item descriptions.
data:
  interactions: interactions.csv
  items: items_en.csv
  user: user_id
  item: item_id
  time: last_watch_dt
  # Rows below 10% watched are no interactions. Confidence in `als` is alpha × percentage.
  weight: watched_pct
  min_weight: 10
  category: genres
  features:
    genres: {kind: tags, separator: ","}
    keywords: {kind: tags, separator: ","}
    title: text
    description: text
split: {kind: temporal, cutoff: 0.2, min_interactions: 5}
donors: [{name: als, params: {alpha: 0.1}}]
max_users: 50000
