"""Recommenders that are trained on warm items."""

from coldray.core.registry import Registry

DONORS = Registry[type](
    __name__,
    {
        "als": "factorisation:Als",
        "bpr": "factorisation:Bpr",
        "ease": "ease:Ease",
        "trending": "trending:Trending",
    },
) | Registry[type]("coldray.neural", {"lightgcn": "lightgcn:LightGcn"})
