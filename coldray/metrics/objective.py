"""One metric of some users' scores, by which tuning and the methods that learn from labels compare their choices."""

import numpy as np
from scipy import sparse

from coldray.core.scores import Scores, of_users
from coldray.core.training import Validation
from coldray.metrics.evaluation import Truth, rank_candidates
from coldray.metrics.names import find_objective
from coldray.metrics.split_metrics import SplitMetric


def metric_value(
    scores: Scores, labels: sparse.csr_array, metric: str, masked: sparse.csr_array | None = None
) -> float:
    """The value of one metric. `scores`, `labels` and `masked` all have the shape (users, candidates)."""
    objective = find_objective(metric)
    exposed = [objective.k] if isinstance(objective, SplitMetric) and objective.k else []
    ranked = rank_candidates(scores, Truth(labels), [objective], masked=masked, exposed=exposed)
    if isinstance(objective, SplitMetric):
        return objective.of_split(ranked)
    if objective.unit == "user":
        return float(ranked.whole.user_means()[0])
    return float(np.ma.masked_invalid(ranked.whole.item_means()[:, 0]).mean())


def validation_value(scores: Scores, validation: Validation, metric: str) -> float:
    """The value of one metric on the validation users, given all users' scores of the validation items."""
    return metric_value(of_users(scores, validation.users), validation.labels[validation.users], metric)
