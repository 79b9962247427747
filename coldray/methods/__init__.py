"""Transfer methods: from a donor and content to the scores of cold items."""

from coldray.methods.baselines import GroupedMostPopular, GroupedMostPopularPersonal, MostPopular, Random
from coldray.methods.dropoutnet import DropoutNet
from coldray.methods.ensemble import Ensemble
from coldray.methods.history import ContentKnn, EasePrior
from coldray.methods.kernel_ridge import KernelRidge
from coldray.methods.neighbours import (
    AttentionEmb,
    AttentionKnn,
    DebiasedKnn,
    EmbeddingAvg,
    KnnScoreAvg,
    ScaleShift,
)
from coldray.methods.regression import Linmap, LinmapEmb, MagnitudeScaling
from coldray.methods.stacking import LogregCalib, Stacking, StackingPlus

METHODS: dict[str, type] = {
    "random": Random,
    "most_popular": MostPopular,
    "grouped_most_popular": GroupedMostPopular,
    "grouped_most_popular_pers": GroupedMostPopularPersonal,
    "knn_score_avg": KnnScoreAvg,
    "attention_knn": AttentionKnn,
    "debiased_knn": DebiasedKnn,
    "scale_shift": ScaleShift,
    "linmap": Linmap,
    "linmap_emb": LinmapEmb,
    "embedding_avg": EmbeddingAvg,
    "attention_emb": AttentionEmb,
    "magnitude_scaling": MagnitudeScaling,
    "dropoutnet": DropoutNet,
    "logreg_calib": LogregCalib,
    "stacking": Stacking,
    "stacking_plus": StackingPlus,
    "content_knn": ContentKnn,
    "kernel_ridge": KernelRidge,
    "ease_prior": EasePrior,
    "ensemble": Ensemble,
}
