"""Tie-exact ranking metrics over lazy scores."""

from coldray.metrics.metric import Metric
from coldray.utils.registry import Registry

# A name that ends in @k is measured at each of a study's cutoffs.
METRICS = Registry[type[Metric]](
    __name__,
    {
        "precision@k": "at_k:Precision",
        "recall@k": "at_k:Recall",
        "map@k": "at_k:AveragePrecision",
        "ndcg@k": "at_k:Ndcg",
        "mrr@k": "full_rank:ReciprocalRank",
        "mrr": "full_rank:ReciprocalRank",
        "auc": "full_rank:Auc",
        "item_recall@k": "at_k:ItemRecall",
        "mdg@k": "at_k:MeanDiscountedGain",
        "item_auc": "full_rank:ItemAuc",
        "coverage@k": "split_metrics:Coverage",
        "gini@k": "split_metrics:Gini",
        "auc_pooled": "split_metrics:PooledAuc",
    },
)
