"""All that a saved model may consist of, each under a tag.

Stored models hold these tags and the classes' field names, so neither may change. A class that moves gets a new home
here, and a new field needs a default.
"""

from typing import Any

from coldray.core.registry import Registry

_HOMES = {
    "core.content": {"content": "Content", "block": "Block"},
    "core.scores": {"product": "Product", "listed": "Listed", "mixed": "Mixed", "gathered": "Gathered"},
    "core.training": {"feature weights": "FeatureWeights"},
    "data.encoders": {"splines": "Splines"},
    "data.fitted": {
        "encoders": "Encoders",
        "encoder": "Encoder",
        "vocabulary": "Vocabulary",
        "labels": "Labels",
        "words": "Words",
    },
    "methods.baselines": {"noise": "Noise", "zeros": "Zeros", "profiles": "Profiles", "groups": "groups_of"},
    "methods.distinct": {"once per content": "OncePerContent"},
    "methods.ensemble": {"ensemble": "Ranking"},
    "methods.feature_kernel": {"feature kernel": "FeatureKernel"},
    "methods.feature_weights": {"weighing": "Weighing"},
    "methods.history": {"ease columns": "EaseColumns", "similarities": "similarities", "unit content": "unit_content"},
    "methods.kernel_ridge": {"kernel scores": "KernelScores", "cosine power": "CosinePower"},
    "methods.shortfall": {"shortfall": "Shortfall"},
    "methods.neighbours": {"average": "Average", "softmax": "Softmax", "centred": "centred", "moments": "WithMoments"},
    "methods.ranker": {"ranker": "Ranker"},
    "methods.regression": {"towards norm": "TowardsNorm"},
    "methods.ridge": {"loadings": "Loadings", "dual weights": "DualWeights"},
    "methods.search": {"finder": "Finder", "by similarity": "by_similarity", "equally": "equally"},
    "methods.signals": {"signals": "Signals", "rare matches": "RareMatches"},
    "methods.smoother": {
        "smoother": "Smoother",
        "exact embedding": "ExactEmbedding",
        "low-rank embedding": "LowRankEmbedding",
    },
    "methods.stacker": {"total": "Total"},
    "methods.stacking": {"maximum": "Maximum"},
    "methods.steps": {
        "chain": "Chain",
        "each": "Each",
        "linear": "Linear",
        "affine": "Affine",
        "rectifier": "Rectifier",
        "for users": "ForUsers",
        "mixing": "Mixing",
    },
    "neural.inputs": {"standardiser": "Standardiser", "condenser": "Condenser"},
    "neural.plain": {"modalities": "OverModalities", "experts": "Experts", "tanh": "tanh", "unit rows": "unit_rows"},
    "policies.blend": {"chances": "ChanceModel"},
    "policies.serving": {"lister": "Lister", "blend": "Blend"},
    "serving.parts": {"model": "Parts"},
}
TAGS = Registry[Any](
    "coldray", {tag: f"{module}:{name}" for module, names in _HOMES.items() for tag, name in names.items()}
)
