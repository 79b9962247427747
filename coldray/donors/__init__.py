"""Recommenders that are trained on warm items."""

from coldray.donors.ease import Ease
from coldray.donors.factorisation import Als, Bpr

DONORS: dict[str, type] = {"als": Als, "bpr": Bpr, "ease": Ease}
