"""The numbers of each built-in donor, method and scenario. After raising a `version`, record them again:

python -m tests.golden.record
"""

import json
from pathlib import Path

import numpy as np
from scipy import linalg

import coldray
from coldray.core.traits import Traits
from coldray.donors import DONORS
from coldray.methods import METHODS
from coldray.trials.discovery import SCENARIOS
from tests.support import NEURAL

GOLDEN = Path(__file__).with_name("numbers.json")
_STORED = Path(__file__).parents[1] / "stored" / "0.1.0"
_SPLITS = {
    "kfold": {"kind": "kfold", "folds": 2},
    "joint": {"kind": "kfold", "folds": 2, "stratify": "joint"},
    "holdout": {"kind": "holdout"},
    "equal": {"kind": "holdout", "allocation": "equal", "buckets": 2, "test": 0.3, "min_per_stratum": 1},
    "neyman": {"kind": "holdout", "allocation": "neyman", "buckets": 2, "test": 0.3, "min_per_stratum": 1},
    "temporal": {"kind": "temporal", "cutoff": 0.3, "folds": 2, "horizon": "400 days"},
    "file": {"kind": "file", "path": str(_STORED / "roles.csv")},
}
# The settings that each scenario is run under, and its own tables. A scenario that is not listed runs as it comes.
_VARIANTS = {
    "cold": ({name: {"split": split} for name, split in _SPLITS.items()}, []),
    "launch": ({"timed": {"windows": 3}, "untimed": {"time": None, "folds": 2}}, ["launch"]),
    "warmup": ({"folds": {"reveal": [0, 1, 3], "folds": 2}}, ["warmup"]),
}
_METRICS = ["ndcg@10", "auc", "item_auc"]
BUILT_INS = {"donor": DONORS, "method": METHODS, "scenario": SCENARIOS}
NAMES = [f"{kind} {name}" for kind, table in BUILT_INS.items() for name in table]


class Svd:
    """A donor that is no built-in, so that no donor's change moves a method's numbers."""

    def fit(self, warm, rng):
        left, values, right = linalg.svd(warm.interactions.toarray().astype(np.float64), full_matrices=False)
        return coldray.Scores.product(left[:, :8] * values[:8], right[:8])


class Cosines:
    """A method that is no built-in, likewise."""

    def fit(self, train, rng):
        return lambda cold: train.scores.mix(cold.cosine(train.warm.content))


def versions_of(built_in):
    """Its own version and, for a donor or method, that of the scenario which it is run in."""
    kind, name = built_in.split()
    if kind == "scenario":
        return [SCENARIOS[name].version]
    traits = Traits.of(BUILT_INS[kind][name])
    return [traits.version, SCENARIOS["launch" if traits.needs_visits else "cold"].version]


def numbers_of(built_in):
    """Some means over users and items, by what was run."""
    kind, name = built_in.split()
    if kind == "scenario":
        variants, tables = _VARIANTS.get(name, ({"default": {}}, []))
        found = {}
        for variant, settings in variants.items():
            results = _run(scenario=name, **settings)
            found[variant] = _means(results)
            for table in tables:
                rows = getattr(results, table)("ndcg@10")
                found[f"{variant} {table}"] = rows.loc[rows["method"] == "Cosines", "mean"].tolist()
        return found
    own = {f"{kind}s": [{"name": name, "params": NEURAL.get(name, {})}], "split": _SPLITS["file"]}
    if kind == "method":
        own["baseline"] = name
    if Traits.of(BUILT_INS[kind][name]).needs_visits:
        own |= {"scenario": "launch", "windows": 1, "split": {}}
    found = {"tuned": _means(_run(**own, tune=True)), "untuned": _means(_run(**own))}
    if name == "als":
        found["implicit"] = _means(_run(**own | {"donors": [{"name": name, "params": {"solver": "implicit"}}]}))
    return found


def _run(**settings):
    usual = {"donors": [Svd()], "methods": [Cosines()], "baseline": "Cosines", "seeds": 1, "ks": [10], "tune": False}
    tables = _STORED / "interactions.csv", _STORED / "items.csv"
    return coldray.evaluate(*tables, **usual | settings, serial=True, quiet=True)


def _means(results):
    summary = results.summary()
    own = summary[summary["method"] == results.verdict.baseline.partition("/")[2]]
    return own.set_index("metric").loc[_METRICS, "mean"].tolist()


def rounding():
    """A sample of this processor's and these libraries' last bits."""
    matrix = np.random.default_rng(0).normal(size=(70, 50)).astype(np.float32)
    gram = matrix.T @ matrix
    sample = [gram[0], linalg.cholesky(gram)[-2], matrix[0] @ gram, np.exp(matrix[0]), linalg.eigh(gram)[0]]
    return np.concatenate(sample)[::5].tobytes().hex()


def has_moved(now, then, *, same_rounding):
    """Whether numbers differ by more than rounding. Other last bits make near ties fall the other way."""
    tolerance = 1e-6 if same_rounding else 0.02
    return now.keys() != then.keys() or not all(
        len(now[run]) == len(then[run]) and np.allclose(now[run], then[run], rtol=0, atol=tolerance) for run in now
    )


if __name__ == "__main__":
    golden, recorded = json.loads(GOLDEN.read_text()), {}
    for name in NAMES:
        now, then = {"versions": versions_of(name), "numbers": numbers_of(name)}, golden["built-ins"].get(name)
        is_same_version = then and then["versions"] == now["versions"]
        if is_same_version and has_moved(
            now["numbers"], then["numbers"], same_rounding=rounding() == golden["rounding"]
        ):
            raise SystemExit(f"The numbers of the {name} have moved. Raise its `version` first.")
        recorded[name] = now
    GOLDEN.write_text(json.dumps({"rounding": rounding(), "built-ins": recorded}, indent=1) + "\n")
