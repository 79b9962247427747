"""Tie-exact ranking metrics over lazy scores."""

from coldray.core.registry import Registry
from coldray.metrics.metric import Metric

# A name that ends in @k is measured at each of a study's cutoffs.
METRICS = Registry[type[Metric]](
    __name__,
    {
        "precision@k": "top_k:Precision",
        "recall@k": "top_k:Recall",
        "map@k": "top_k:AveragePrecision",
        "ndcg@k": "top_k:Ndcg",
        "mrr@k": "top_k:CutReciprocalRank",
        "mrr": "full_ranking:ReciprocalRank",
        "auc": "full_ranking:Auc",
        "item_recall@k": "top_k:ItemRecall",
        "mdg@k": "top_k:MeanDiscountedGain",
        "item_auc": "full_ranking:ItemAuc",
        "coverage@k": "exposure:Coverage",
        "gini@k": "exposure:Gini",
        "auc_pooled": "pooled:PooledAuc",
    },
)
