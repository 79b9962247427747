"""Replay a launch, show each list's lead by window, and save what wins as a model."""

from common import bad_input_ends, finish, judged, parser, run, show

arguments = parser(__doc__, scenario="launch")
arguments.add_argument("--model", help="the model's folder; in a Ray job, an absolute path or a URI")
arguments.set_defaults(methods=["live", "linmap"])
options = arguments.parse_args()

results = run(options)
leads = judged(results.windows(), results).pivot(index=["donor", "method", "policy"], columns="window", values="lead")
show("The whole list's lead over the best rule or donor alone, by window", leads)
if options.model:
    with bad_input_ends():
        print(results.fit(out=options.model))
finish(results)
