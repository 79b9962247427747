# MovieLens 20M, by GroupLens (Harper and Konstan 2015).
data:
  interactions: ratings.csv
  items: movies.csv
  category: genres
  features:
    genres: tags
    title: text
    year: {kind: number, column: title, extract: '\((\d{4})\)\s*$'}
split: {min_interactions: 5}
methods: [knn_score_avg, linmap, stacking_plus]
