"""`live` beside the best rule on real logs, and whether a launch's advice holds.

COLDRAY_DATA=... python benchmarks/launch.py {default,delay,fifth} [DATASET ...]

`default` is the default launch. `delay` has a delay of a day, and only `live` and the rules. `fifth` scores every visit
of the log's last fifth, after learning on the fifth before. All run in this process, and give NDCG@10.
"""

import argparse
import time

from harness import TIMED, real_tables

import coldray

METRIC = "ndcg@10"
LIVE_ALONE = {"methods": ["live"], "donors": ["als"]}
# The starts of each log's fourth and last fifth, in UTC, and a time after its end.
FIFTHS = {
    "ifdb": ["2020-12-01 20:12:11", "2023-10-03 17:37:53", "2027-01-01"],
    "travel-se": ["2016-05-20 10:21:16", "2016-12-05 14:07:17", "2017-07-01"],
    "online-retail": ["2011-09-12 12:27:00", "2011-11-02 12:26:00", "2011-12-10"],
    "movietweetings-100k": ["2013-06-23 16:08:01", "2013-07-31 00:12:48", "2013-09-03"],
}


def by_window(results):
    """For each list, every entry's or row's value in each window."""
    new = results.per_split(METRIC).pivot_table("value", ["donor", "method"], "fold")
    whole = (
        results.windows(METRIC).query("scope == 'all'").pivot_table("value", ["donor", "method", "policy"], "window")
    )
    return {"new items": new, "whole list": whole}


def beside_the_rules(results):
    for name, values in by_window(results).items():
        means, is_whole = values.mean(axis=1), name == "whole list"
        rule = means["none"].loc[["newest", "trending"]].max()
        live, blind = (means.get(("als", method, "blend")[: 2 + is_whole]) for method in ("live", "random"))
        without = f", without content {blind:.4f}" if is_whole else ""
        yield f"{name}: best rule {rule:.4f}, als/live {live:.4f} ({live / rule:.2f} times){without}"


def advice(results):
    """The loss, on the later half of the windows, of what is best on the earlier half."""
    for name, values in by_window(results).items():
        values = values.dropna()
        early, late = (half.mean(axis=1) for half in (values.iloc[:, :3], values.iloc[:, 3:]))
        pick, best = "/".join(early.idxmax()), "/".join(late.idxmax())
        yield f"{name}: picks {pick}, best later {best}, loss {1 - late[early.idxmax()] / late.max():.1%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("study", choices=["default", "delay", "fifth"])
    parser.add_argument("datasets", nargs="*")
    parser.add_argument("--out", help="a folder in which to keep the results")
    options = parser.parse_args()
    for dataset in options.datasets or (FIFTHS if options.study == "fifth" else TIMED):
        settings = {
            "default": {},
            "delay": LIVE_ALONE | {"delay": "1 day"},
            "fifth": LIVE_ALONE | {"cutoffs": FIFTHS.get(dataset), "visits": "all"},
        }[options.study]
        start, out = time.process_time(), options.out and f"{options.out}/{dataset}-{options.study}"
        results = coldray.evaluate(
            *real_tables(dataset), scenario="launch", serial=True, quiet=True, out=out, **settings
        )
        verdict = results.verdict
        print(
            f"{dataset}, in {time.process_time() - start:.0f} CPU seconds: ship {verdict.entry} under {verdict.policy}"
        )
        for line in [*beside_the_rules(results), *(advice(results) if options.study == "default" else ())]:
            print(f"  {line}", flush=True)


if __name__ == "__main__":
    main()
