"""Run every donor with every method, and show the matrix."""

from common import finish, judged, names, parser, run, show, study_of

arguments = parser(__doc__)
arguments.add_argument("--donors", type=names, default=["als", "bpr", "ease"], help="donors, separated by commas")
arguments.set_defaults(methods=["knn_score_avg", "attention_knn", "linmap", "magnitude_scaling", "stacking_plus"])
options = arguments.parse_args()

scenario, results = study_of(options).scenario, run(options, donors=options.donors)
matrix = results.summary(results.verdict.metric).pivot(index="method", columns="donor", values="mean")
print(matrix.round(4).to_string(na_rep=""))
if scenario == "launch":
    leads = judged(results.launch(), results).pivot(index=["method", "policy"], columns="donor", values="lead")
    show("\nThe whole list's lead over the best rule or donor alone", leads)
elif scenario == "warmup":
    curves = judged(results.warmup(), results)
    show("\nAs interactions arrive", curves.pivot(index=["method", "donor", "ranker"], columns="reveal", values="mean"))
finish(results)
