"""Recommenders that are trained on warm items."""

from coldray.utils.registry import Registry

DONORS = Registry[type](
    __name__,
    {
        "als": "factorisation:Als",
        "bpr": "factorisation:Bpr",
        "ease": "ease:Ease",
        "trending": "trending:Trending",
        "lightgcn": "lightgcn:LightGcn",
    },
)
