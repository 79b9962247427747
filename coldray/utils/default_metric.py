"""The metric of a study that names none. Donors, feature weights and the ensemble's blend are always chosen by it."""

DEFAULT_CUTOFF = 10
DEFAULT_METRIC = f"ndcg@{DEFAULT_CUTOFF}"
