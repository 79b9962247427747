"""The tags of the model itself, its whole lists and its neighbour search."""

from coldray.serving.schema.record import Record

MODEL_TAGS = {
    "finder": Record("linalg.neighbour_search:Finder", "warm k depth exact_up_to"),
    "by similarity": Record("linalg.neighbour_search:by_similarity"),
    "equally": Record("linalg.neighbour_search:equally"),
    "chances": Record("ranking.blend:ChanceModel", "coefficients covariances"),
    "lister": Record("ranking.lister:Lister", "donor history k blend"),
    "blend": Record("ranking.lister:Blend", "old new of_items reference"),
    "model": Record("serving.parts:Parts", "reading usual user_ids warm_ids encoders transfer lister"),
}
