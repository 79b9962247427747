"""One metric of some users' scores, as tuning needs it."""

import numpy as np

from coldray.core.scores import Scores, of_users
from coldray.core.training import Validation
from coldray.metrics.metric import SplitMetric
from coldray.metrics.names import parse_objective
from coldray.metrics.ranking import Truth, rank


def validation_value(scores: Scores, validation: Validation, objective: str) -> float:
    """The metric `objective` on the validation users, for scores of the validation items."""
    metric, truth = parse_objective(objective), Truth(validation.labels[validation.users])
    exposed = [metric.k] if isinstance(metric, SplitMetric) and metric.k else []
    outcome = rank(of_users(scores, validation.users), truth, [metric], exposed=exposed)
    if isinstance(metric, SplitMetric):
        return metric.of_split(outcome)
    if metric.unit == "user":
        return float(outcome.whole.user_means()[0])
    return float(np.ma.masked_invalid(outcome.whole.item_means()[:, 0]).mean())
