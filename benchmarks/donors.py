"""What tuning a donor gains and costs, on the first split of each dataset.

    COLDRAY_DATA=... python benchmarks/donors.py [DONOR ...]

No test item is scored. `own` is NDCG@10 on warm interactions that neither the fit nor its tuning saw, and `linmap` is
that of a tuned linmap on the validation items. `cost` is the time of tuning and fitting, in plain fits.
"""

import sys
import time

from harness import DATASETS, real_tables

from coldray.core.fitting import fit_donor, fit_method
from coldray.core.training import Known
from coldray.donors import DONORS
from coldray.methods import METHODS
from coldray.metrics.objective import validation_value
from coldray.study.config.file import build_study
from coldray.study.plan import make_plan
from coldray.tuning.donor_search import TunedDonor
from coldray.tuning.grid_search import Tuned
from coldray.tuning.held_out import hold_out
from coldray.utils.seeds import stream
from coldray.utils.threads import one_thread


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def compare(known, name):
    """A line of the plain and the tuned donor's figures."""
    held, donor = hold_out(known.warm, "random", stream("unseen")), DONORS[name]()
    popularity, tuning = held.popularity, TunedDonor(donor, donor.grid)
    plain, plain_seconds = timed(lambda: fit_donor(donor, held.kept, stream("fit")))
    choice, tuning_seconds = timed(lambda: tuning.choose(held.kept, stream("fit")))
    tuned, tuned_seconds = timed(lambda: fit_donor(tuning.at(choice), held.kept, stream("fit")))
    return (
        f"own {held.value(plain):.4f} -> {held.value(tuned):.4f} (popularity {popularity:.4f}), "
        f"linmap {transferred(known, donor):.4f} -> {transferred(known, tuning.at(choice)):.4f}, "
        f"cost {(tuning_seconds + tuned_seconds) / plain_seconds:.1f}, {tuning.at(choice)}"
    )


def transferred(known: Known, donor):
    linmap = Tuned(METHODS["linmap"](), METHODS["linmap"].grid, "ndcg@10")
    fitted = fit_method(linmap, known, lambda warm: fit_donor(donor, warm, stream("fit")), stream("linmap"))
    return validation_value(fitted(known.validation.content), known.validation, "ndcg@10")


def main(names):
    for dataset in DATASETS:
        data = dict(zip(("interactions", "items"), real_tables(dataset), strict=True))
        known = make_plan(build_study({"data": data}, {})).scenario.trial(0, 0).known
        for name in names:
            print(f"{dataset:20} {name:5} {compare(known, name)}", flush=True)


if __name__ == "__main__":
    with one_thread():
        main(sys.argv[1:] or ["als"])
