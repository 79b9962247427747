"""A metric that is not bounded by 1."""

from coldray.metrics.metric import HitMetric


class HitCount(HitMetric):
    """The number of positives in the top k."""

    bounds = (0, float("inf"))

    def of_hits(self, hits):
        return hits.shown
