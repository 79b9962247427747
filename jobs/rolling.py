"""Show whether the answer holds over time: by one temporal study per cutoff, or by a launch with a window for each."""

import shlex
import sys

import numpy as np
import pandas as pd
from common import bad_input_ends, finish, judged, names, parser, run, show, study_of

import coldray
from coldray.storage.locations import inside
from coldray.trials.durations import duration_text, microseconds
from coldray.trials.timeline import read_moment

arguments = parser(__doc__, cuts_time=True)
arguments.add_argument(
    "--cutoffs", dest="starts", metavar="CUTOFFS", type=names, required=True, help="dates, separated by commas"
)
arguments.add_argument(
    "--horizon",
    default="60 days",
    help="equal for all cutoffs, so that they can be compared; in a launch, the length of the first and last windows",
)
arguments.add_argument("--warmup", action="store_true", help="also run a warm-up, in the subfolder `warmup`")
options = arguments.parse_args()
study, out = study_of(options), options.out


def temporal_studies() -> list[coldray.Results]:
    studies = {
        cutoff: run(
            options,
            out=inside(out, cutoff.replace("/", "-")),
            split={"kind": "temporal", "cutoff": cutoff, "horizon": options.horizon},
            reveal=None,
        )
        for cutoff in options.starts
    }
    gains = {at: r.summary(r.verdict.metric).set_index(["donor", "method"])["gain"] for at, r in studies.items()}
    print("Gain over the baseline, by cutoff", pd.DataFrame(gains).round(4).to_string(), sep="\n")
    for cutoff, results in studies.items():
        print(f"{cutoff}: {results.verdict.outcome}. {results.verdict.sentence}")
    return list(studies.values())


@bad_input_ends()
def window_bounds() -> list[str]:
    """Each cutoff starts a tested window. The one before the first validates."""
    try:
        horizon = microseconds(duration_text(options.horizon))
    except ValueError as error:
        raise coldray.InputError(f"--horizon: {error}.") from None
    starts = sorted({read_moment(cutoff, study.data.time_format, "--cutoffs") for cutoff in options.starts})
    return [str(np.datetime64(moment, "us")) for moment in (starts[0] - horizon, *starts, starts[-1] + horizon)]


def launch() -> coldray.Results:
    results = run(options, cutoffs=window_bounds(), reveal=None, **without_temporal_split())
    windows = judged(results.windows(), results)
    values = results.per_split(results.verdict.metric).pivot_table("value", ["donor", "method"], "fold")
    if len(baseline := values[[results.verdict.baseline in (f"{d}/{m}", m) for d, m in values.index]]):
        starts = dict(zip(windows["window"], windows["start"], strict=True))
        gains = (values - baseline.iloc[0]).rename(columns=starts).rename_axis(columns="start")
        show("Gain over the baseline among new items, by window", gains)
    leads = windows.pivot(index=["donor", "method", "policy"], columns="start", values="lead")
    show("The whole list's lead over the best rule or donor alone, by window", leads)
    return results


def without_temporal_split() -> dict[str, dict[str, str]]:
    """This script cuts time itself, so the study file's own cutoff never counts."""
    return {"split": {"kind": "kfold"}} if study.split.kind == "temporal" else {}


if study.scenario not in ("cold", "launch"):
    arguments.error(f"the scenario {study.scenario} has no cutoffs. Give --scenario launch, and --warmup to add one.")
if options.reveal and not options.warmup:
    arguments.error("--reveal gives the steps of a warm-up. Add --warmup.")
done = [launch()] if study.scenario == "launch" else temporal_studies()
if options.warmup:
    settings = dict.fromkeys(("slots", "gap", "delay", "visits")) | without_temporal_split()
    done.append(run(options, out=inside(out, "warmup"), scenario="warmup", **settings))
if study.scenario != "launch":
    print("\nTo see what new items do in one list with the old ones, with a window for each cutoff:")
    print(f"  {shlex.join(['python', *sys.argv, '--scenario', 'launch'])}")
finish(*done)
