"""Run every donor with every method, and show the matrix."""

from common import finish, names, parser, run

arguments = parser(__doc__)
arguments.add_argument("--donors", type=names, default=["als", "bpr", "ease"], help="donors, separated by commas")
arguments.set_defaults(methods=["knn_score_avg", "attention_knn", "linmap", "magnitude_scaling", "stacking_plus"])
options = arguments.parse_args()

results = run(options, donors=options.donors)
matrix = results.summary(results.verdict.metric).pivot(index="method", columns="donor", values="mean")
print(matrix.round(4).to_string(na_rep=""))
finish(results)
