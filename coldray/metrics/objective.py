"""One metric of some users' scores, as tuning needs it."""

import numpy as np

from coldray.core.scores import Scores, of_users
from coldray.core.training import Validation
from coldray.metrics.evaluation import Truth, rank_candidates
from coldray.metrics.metric import SplitMetric
from coldray.metrics.names import find_objective


def validation_value(scores: Scores, validation: Validation, metric: str) -> float:
    """A metric on the validation users, for scores of the validation items."""
    objective, truth = find_objective(metric), Truth(validation.labels[validation.users])
    exposed = [objective.k] if isinstance(objective, SplitMetric) and objective.k else []
    ranked = rank_candidates(of_users(scores, validation.users), truth, [objective], exposed=exposed)
    if isinstance(objective, SplitMetric):
        return objective.of_split(ranked)
    if objective.unit == "user":
        return float(ranked.whole.user_means()[0])
    return float(np.ma.masked_invalid(ranked.whole.item_means()[:, 0]).mean())
