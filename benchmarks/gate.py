"""How often `replay` fails a model of a scrambled log, and passes one that differs from its rival only by its seed.

    python benchmarks/gate.py [--logs 20]

Each log is synthetic. Its models are fitted on its first 80%, and replayed on 1,000 of the later visits.
"""

import argparse
import warnings

import coldray

STUDY = {"scenario": "launch", "windows": 2, "visits": 50, "donors": ["als"], "methods": ["live"], "tune": False}


def outcomes(seed):
    log, items = coldray.synthetic(400, 300, 9_000, seed=seed)
    until, scrambled = int(log["timestamp"].quantile(0.8)), log["item_id"].sample(frac=1, random_state=seed).to_numpy()
    one, other = (coldray.evaluate(log, items, **STUDY, seeds=[own], serial=True, quiet=True) for own in (0, 1))
    rival, reseeded = (results.fit("live", until=until) for results in (one, other))
    broken = one.fit("live", until=until, interactions=log.assign(item_id=scrambled), force=True)
    return [coldray.replay(model, rival, interactions=log, visits=1_000).passed for model in (broken, reseeded)]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--logs", type=int, default=20)
    broken, reseeded = zip(*map(outcomes, range(parser.parse_args().logs)), strict=True)
    print(f"Of {len(broken)}: {broken.count(False)} scrambled models fail, and {sum(reseeded)} of another seed pass")
