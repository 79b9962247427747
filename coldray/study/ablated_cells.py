"""Ablation: the entries that each go without one feature, and their work functions.

They take the very trial and donors that the whole entries take, and drop the feature from what the method is given.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from coldray.core.content import Content
from coldray.core.fitting import describe
from coldray.core.training import FeatureWeights, Known
from coldray.ingest.data_settings import FeatureSettings
from coldray.ingest.loaded_dataset import LoadedDataset
from coldray.plugins.entries import Entry, LeftOut
from coldray.study.cell import Cell
from coldray.study.cell_work import CellJob, evaluate_cell
from coldray.study.work import Failure, Trained
from coldray.trials.trial import RankingTask, Task
from coldray.tuning.feature_weights import learn_feature_weights
from coldray.utils.seeds import stream
from coldray.utils.threads import one_thread


def ablated_entries(entries: Sequence[Entry], dataset: LoadedDataset) -> list[Entry]:
    """Each entry without each feature. They are measured on the ranking tasks alone, so they need no partners."""
    if len(dataset.features) < 2:
        return []
    left_out = [LeftOut(feature.name, _is_category(feature.name, dataset)) for feature in dataset.features]
    return [
        Entry(one.donor, one.method, without=lost) for one in entries if not one.method.external for lost in left_out
    ]


def _is_category(name: str, dataset: LoadedDataset) -> bool:
    """Whether the categories are this feature, or come from text that no other feature reads."""
    features, category = dataset.settings.features or {}, dataset.category_settings
    if category is None:
        return False
    readers = [key for key, one in features.items() if _source(one) == _source(category)]
    return features[name] == category or readers == [name]


def not_ablated(entries: Sequence[Entry], dataset: LoadedDataset) -> Iterator[str]:
    """Warnings of what a study that asks for an ablation will not get."""
    if len(dataset.features) < 2:
        yield (
            f"Nothing is ablated: {dataset.features[0].name!r} is the only feature, and a method cannot run without "
            "any. Its worth is a method's gain over `random`."
        )
        return
    for label in dict.fromkeys(entry.method.label for entry in entries if entry.method.external):
        yield f"{label} is not ablated: its scores come from files, and cannot be made again without a feature."


def weigh_without(known: Known | Failure, lost: LeftOut, seed: int, fold: int) -> FeatureWeights | Failure | None:
    """The weights of the other features, learnt afresh."""
    if isinstance(known, Failure):
        return known
    try:
        with one_thread():
            return learn_feature_weights(_known_without(known, _dropping(lost)), stream("features", seed, fold))
    except Exception as error:
        return Failure(f"the feature weights failed: {describe(error)}")


def evaluate_without(
    lost: LeftOut,
    weights: FeatureWeights | Failure | None,
    known: Known | Failure,
    tasks: tuple[Task, ...] | Failure,
    order: CellJob,
    *donors: Trained | Failure,
) -> Cell:
    """`evaluate_cell` without a feature, under the `weights` that were learnt without it."""
    if isinstance(known, Failure) or isinstance(tasks, Failure):
        return evaluate_cell(known, tasks, order, *donors)
    if isinstance(weights, Failure):
        return Cell(order.key, weights.status, weights.reason)
    drop = _dropping(lost)
    ranking = tuple(
        replace(task, query=task.query.with_content(drop)) for task in tasks if isinstance(task, RankingTask)
    )
    known = replace(_known_without(known, drop), feature_weights=weights)
    return evaluate_cell(known, ranking, replace(order, calibration=()), *donors)


def _dropping(lost: LeftOut) -> Callable[[Content], Content]:
    """Each feature is encoded by itself, so the rest is what a study without this one would have."""

    # Tasks that share their content share one transfer, and still must.
    @cache
    def drop(content: Content) -> Content:
        blocks = tuple(block for block in content.blocks if block.name != lost.feature)
        return Content(blocks, None if lost.category else content.categories)

    return drop


def _known_without(known: Known, drop: Callable[[Content], Content]) -> Known:
    parts: dict[str, Any] = {"warm": known.warm, "validation": known.validation, "final": known.final}
    changed = {name: replace(part, content=drop(part.content)) for name, part in parts.items() if part}
    if known.validation and known.validation.visits:
        changed["validation"] = replace(changed["validation"], visits=known.validation.visits.with_content(drop))
    return replace(known, **changed, feature_weights=None, whole=None)


def _source(feature: FeatureSettings) -> tuple:
    return feature.column, feature.extract, feature.columns, feature.path
