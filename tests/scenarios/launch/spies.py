"""Plug-ins that write down all that they are given. They travel by value, so they write to a file."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np


def note(path, **facts):
    with open(path, "a") as file:
        file.write(json.dumps(facts) + "\n")


def notes(path, **wanted):
    found = map(json.loads, Path(path).read_text().splitlines())
    return [one for one in found if wanted.items() <= one.items()]


def hashed(*arrays):
    dense = [one.toarray() if hasattr(one, "toarray") else np.asarray(one) for one in arrays if one is not None]
    return hashlib.sha256(b"".join(repr(one.shape).encode() + one.tobytes() for one in dense)).hexdigest()


def of_warm(warm):
    return {
        "weights": sorted(warm.weights.data.tolist()),
        "warm": hashed(warm.weights, warm.ages, warm.content.features),
    }


@dataclass(frozen=True)
class SpyDonor:
    path: str

    def fit(self, warm, rng):
        note(self.path, by="donor", **of_warm(warm), draw=rng.random())
        return rng.random(warm.weights.shape) + warm.popularity / 10


@dataclass(frozen=True)
class SpyMethod:
    """With `stacks` it asks for the validation items, too."""

    path: str
    stacks: bool = False
    sign: int = 1
    grid = {"sign": (-1, 1)}

    def fit(self, train, rng):
        facts = of_warm(train.warm) | {"scores": hashed(train.scores.block(np.arange(train.warm.users)))}
        if self.stacks:
            validation = train.validation
            facts["validation"] = hashed(validation.labels, validation.users, validation.content.features)
        note(self.path, by="stack" if self.stacks else "method", sign=self.sign, **facts, draw=rng.random())
        return lambda cold: self.sign * (train.warm.interactions @ train.warm.content.cosine(cold))


def spies(path):
    """A study's donors and methods."""
    methods = [{"name": SpyMethod(str(path), stacks), "label": f"spy{stacks:d}"} for stacks in (False, True)]
    return {"donors": [SpyDonor(str(path))], "methods": methods, "tune": True}
