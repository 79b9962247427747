"""The `blend` of a model that is served."""

from contextlib import suppress
from functools import cache

from coldray.core.training import Known
from coldray.errors import InputError, Unsupported
from coldray.ranking.lister import Blend
from coldray.scenarios.launch.whole_list import WholeListTask
from coldray.study.plan import Plan
from coldray.study.refit import TunedEntry
from coldray.utils.seeds import stream


def learn_blend(plan: Plan, tuned: TunedEntry) -> Blend:
    """What a launch's next window would learn: the chances of a label in its last one."""
    if tuned.donor.external:
        raise InputError(f"{tuned.donor.label} comes from files, so `blend` cannot be learnt again. Choose slots.")
    known, task = _last_window(plan)
    known = tuned.prepared(known)
    donor = cache(lambda warm: tuned.fit_donor(warm, plan.size, stream("donor", "blend")))
    new = tuned.fit_method(known, donor, plan.size)(task.query.content)
    return task.blend_for_next(donor(known.final), new, known.users)


def _last_window(plan: Plan) -> tuple[Known, WholeListTask]:
    for fold in reversed(range(plan.scenario.design.folds)):
        with suppress(Unsupported):
            trial = plan.scenario.trial(plan.study.seeds[0], fold)
            for task in trial.tasks:
                if isinstance(task, WholeListTask) and task.visit.new.labels.nnz:
                    return trial.known, task
    raise InputError("No window has a new item that a known user took, so `blend` cannot be learnt. Choose slots.")
