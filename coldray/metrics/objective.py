"""One metric of some users' scores, by which tuning and the methods that learn from labels compare their choices."""

import numpy as np

from coldray.core.scores import Scores, of_users
from coldray.core.training import Pairs, Validation
from coldray.metrics.evaluation import Truth, rank_candidates
from coldray.metrics.names import find_objective
from coldray.metrics.split_metrics import SplitMetric


def metric_value(pairs: Pairs, metric: str) -> float:
    """The value of one metric."""
    scores, labels, masked = pairs
    objective = find_objective(metric)
    exposed = [objective.k] if isinstance(objective, SplitMetric) and objective.k else []
    ranked = rank_candidates(scores, Truth(labels), [objective], masked=masked, exposed=exposed)
    if isinstance(objective, SplitMetric):
        return objective.of_split(ranked)
    if objective.unit == "user":
        return float(ranked.whole.user_means()[0])
    return float(np.ma.masked_invalid(ranked.whole.item_means()[:, 0]).mean())


def validation_value(scores: Scores, validation: Validation, metric: str) -> float:
    """The value of one metric on the validation visits or users, given all users' scores of the validation items."""
    if validation.visits:
        return metric_value(validation.visits.pairs(scores), metric)
    return metric_value(Pairs(of_users(scores, validation.users), validation.labels[validation.users]), metric)
