"""One metric of some users' scores, as tuning needs it."""

import numpy as np

from coldray.core.scores import Gathered, Scores
from coldray.core.training import Validation
from coldray.metrics.names import item_metrics, parse_objective, user_metrics
from coldray.metrics.pooled import pooled_auc
from coldray.metrics.ranking import Truth, means, rank


def validation_value(scores: Scores, validation: Validation, metric: str) -> float:
    """`metric` on the validation users, for scores of the validation items."""
    chosen, labels = of_users(scores, validation.users), validation.labels[validation.users]
    if metric == "auc_pooled":
        return pooled_auc(chosen, labels)
    ks = (parse_objective(metric)[1] or 1,)
    sums = rank(chosen, Truth(labels), ks).whole
    if metric in user_metrics(ks):
        return float(sums.user_means()[user_metrics(ks).index(metric)])
    return float(np.ma.masked_invalid(means(sums.items)[:, item_metrics(ks).index(metric)]).mean())


def of_users(scores: Scores, users: np.ndarray) -> Scores:
    """The rows of some users, given in ascending order."""
    if len(users) == scores.shape[0]:
        return scores
    if isinstance(scores, Gathered):
        return Gathered(of_users(scores.distinct, users), scores.columns)
    return Scores.blockwise((len(users), scores.shape[1]), lambda rows: scores.block(users[rows]))
