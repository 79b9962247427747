# MovieLens 1M, by GroupLens (Harper and Konstan 2015).
data:
  interactions: {path: ratings.dat, separator: "::", columns: [user_id, item_id, rating, timestamp]}
  items: {path: movies.dat, separator: "::", columns: [item_id, title, genres], encoding: latin-1}
  category: genres
  features:
    genres: tags
    title: text
    year: {kind: number, column: title, extract: '\((\d{4})\)\s*$'}
split: {min_interactions: 5}
