"""Run many seeds, and show where the variance comes from and whether more seeds would help."""

from argparse import SUPPRESS

from common import finish, judged, parser, run, show, study_of

arguments = parser(__doc__)
arguments.add_argument("--repeats", type=int, default=2, help="training seeds per split")
# These stay short for --repeats, though --reveal starts alike.
arguments.add_argument("--r", "--re", type=int, dest="repeats", help=SUPPRESS)
arguments.set_defaults(methods=["knn_score_avg", "linmap", "stacking_plus"])
options = arguments.parse_args()

scenario = study_of(options).scenario
if options.seeds is None and scenario != "launch":
    # A launch's seeds all test the same windows, so a thousand would buy nothing.
    options.seeds = 1_000
results = run(options, repeats=options.repeats)
shares = results.variance().pivot(index=["donor", "method"], columns="source", values="share")
tables = [results.spread(results.verdict.metric), shares.reset_index(), results.seeds_needed()]
for table in tables[: 2 if scenario == "launch" else 3]:
    print(table.round(4).to_string(index=False), end="\n\n")
if scenario == "launch":
    leads = judged(results.windows(), results).groupby(["donor", "method", "policy"])["lead"]
    show("The whole list's lead, over windows", leads.agg(["mean", "std", "min", "max"]))
elif scenario == "warmup":
    curves = judged(results.warmup(), results).eval("width = ci_high - ci_low")
    widths = curves.pivot(index=["donor", "method", "ranker"], columns="reveal", values="width")
    show("The width of each step's interval", widths)
finish(results)
