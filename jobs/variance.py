"""Run many seeds, and show where the variance comes from and whether more seeds would help."""

from common import finish, parser, run

arguments = parser(__doc__)
arguments.add_argument("--repeats", type=int, default=2, help="training seeds per split")
arguments.set_defaults(seeds=1_000, methods=["knn_score_avg", "linmap", "stacking_plus"])
options = arguments.parse_args()

results = run(options, repeats=options.repeats)
shares = results.variance().pivot(index=["donor", "method"], columns="source", values="share")
for table in (results.spread(results.verdict.metric), shares.reset_index(), results.seeds_needed()):
    print(table.round(4).to_string(index=False), end="\n\n")
finish(results)
