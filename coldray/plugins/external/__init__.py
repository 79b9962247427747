"""External models: a team's own, which are trained elsewhere on exported splits."""

from coldray.utils.registry import Registry

EXTERNAL_DONORS = Registry[type](
    __name__, {"factors_file": "models:FactorsFile", "scores_file": "models:DonorScoresFile"}
)
EXTERNAL_METHODS = Registry[type](__name__, {"scores_file": "models:ScoresFile"})
