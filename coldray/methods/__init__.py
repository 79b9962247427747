"""Transfer methods: from a donor and content to the scores of cold items."""

from coldray.utils.registry import Registry

METHODS = Registry[type](
    __name__,
    {
        "random": "baselines:Random",
        "most_popular": "baselines:MostPopular",
        "grouped_most_popular": "baselines:GroupedMostPopular",
        "grouped_most_popular_pers": "baselines:GroupedMostPopularPersonal",
        "knn_score_avg": "neighbours:KnnScoreAvg",
        "attention_knn": "neighbours:AttentionKnn",
        "debiased_knn": "neighbours:DebiasedKnn",
        "scale_shift": "neighbours:ScaleShift",
        "linmap": "regression:Linmap",
        "linmap_emb": "regression:LinmapEmb",
        "embedding_avg": "neighbours:EmbeddingAvg",
        "attention_emb": "neighbours:AttentionEmb",
        "magnitude_scaling": "regression:MagnitudeScaling",
        "dropoutnet": "dropoutnet:DropoutNet",
        "logreg_calib": "stacks:LogregCalib",
        "stacking": "stacks:Stacking",
        "stacking_plus": "stacks:StackingPlus",
        "content_knn": "history:ContentKnn",
        "kernel_ridge": "kernel.kernel_ridge:KernelRidge",
        "ease_prior": "history:EasePrior",
        "ensemble": "ensemble.method:Ensemble",
        "newest": "rules:NewestRule",
        "trending": "rules:TrendingRule",
        "live": "live:Live",
        "heater": "neural.heater:Heater",
        "aldi": "neural.aldi:Aldi",
        "gar": "neural.gar:Gar",
        "clcrec": "neural.clcrec:Clcrec",
        "semco": "neural.semco:Semco",
        "two_tower": "neural.two_tower:TwoTower",
    },
)
DEFAULT_METHODS = (
    *("random", "grouped_most_popular", "grouped_most_popular_pers", "knn_score_avg", "linmap"),
    *("content_knn", "kernel_ridge", "ensemble"),
)
