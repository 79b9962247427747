"""A team's own model, trained outside coldray on exported splits."""

from coldray.core.registry import Registry

OUTSIDE_DONORS = Registry[type](
    __name__, {"factors_file": "models:FactorsFile", "scores_file": "models:DonorScoresFile"}
)
OUTSIDE_METHODS = Registry[type](__name__, {"scores_file": "models:ScoresFile"})
