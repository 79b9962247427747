# MovieTweetings, the 100K snapshot, by Simon Dooms.
data:
  interactions: {path: ratings.dat, separator: "::", columns: [user_id, item_id, rating, timestamp]}
  items: {path: movies.dat, separator: "::", columns: [item_id, title, genres]}
  weight: null # Ratings start at 0, and a film rated 0 was still watched.
  category: genres
  features:
    genres: tags
    title: text
    year: {kind: number, column: title, extract: '\((\d{4})\)\s*$'}
split: {min_interactions: 5}
