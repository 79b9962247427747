"""Run one temporal study per cutoff, and show whether the answer holds over time."""

import pandas as pd
from common import finish, names, parser, run

arguments = parser(__doc__)
arguments.add_argument("--cutoffs", type=names, required=True, help="dates, separated by commas")
arguments.add_argument("--horizon", default="60 days", help="equal for all cutoffs, so that they can be compared")
options = arguments.parse_args()

studies = {
    cutoff: run(
        options,
        out=f"{options.out.rstrip('/')}/{cutoff.replace('/', '-')}",
        split={"kind": "temporal", "cutoff": cutoff, "horizon": options.horizon},
    )
    for cutoff in options.cutoffs
}
gains = {cutoff: r.summary(r.verdict.metric).set_index(["donor", "method"])["gain"] for cutoff, r in studies.items()}
print("Gain over the baseline, by cutoff", pd.DataFrame(gains).round(4).to_string(), sep="\n")
for cutoff, results in studies.items():
    print(f"{cutoff}: {results.verdict.outcome}. {results.verdict.sentence}")
finish(*studies.values())
