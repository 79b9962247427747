"""Transfer methods: from a donor and content to the scores of cold items."""

from coldray.core.registry import Registry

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
        "logreg_calib": "stacking:LogregCalib",
        "stacking": "stacking:Stacking",
        "stacking_plus": "stacking:StackingPlus",
        "content_knn": "history:ContentKnn",
        "kernel_ridge": "kernel_ridge:KernelRidge",
        "ease_prior": "history:EasePrior",
        "ensemble": "ensemble:Ensemble",
    },
) | Registry[type](
    "coldray.neural",
    {
        "heater": "heater:Heater",
        "aldi": "aldi:Aldi",
        "gar": "gar:Gar",
        "clcrec": "clcrec:Clcrec",
        "semco": "semco:Semco",
        "two_tower": "two_tower:TwoTower",
    },
)
