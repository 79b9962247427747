"""Functions of release 0.1.0 whose successors take other arguments. Only `_moved` refers to them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from scipy import sparse

from coldray.components.entries import Entry
from coldray.core.content import Content
from coldray.core.scores import Scores, as_scores
from coldray.core.training import Training
from coldray.data.dataset import Catalogue, Dataset
from coldray.ingest.formats import delimited, layout
from coldray.ingest.locations import LocatedFile, locate
from coldray.ingest.settings import TableFile
from coldray.methods.search import Neighbours, finder
from coldray.metrics.names import find_objective, study_metrics
from coldray.metrics.ranking import Ranked, Truth, rank_candidates
from coldray.outside.models import SplitView
from coldray.scenarios.design import Design, Relation
from coldray.study.refit import Choice, refit, view_of_all
from coldray.study.settings import Study


def user_metrics(ks: Sequence[int]) -> list[str]:
    return [metric.name for metric in study_metrics(ks) if metric.unit == "user"]


def item_metrics(ks: Sequence[int]) -> list[str]:
    return [metric.name for metric in study_metrics(ks) if metric.unit == "item"]


def all_metrics(ks: Sequence[int]) -> list[str]:
    return [metric.name for metric in study_metrics(ks, ["auc_pooled"])]


def parse_objective(text: str) -> tuple[str, int | None]:
    metric = find_objective(text)
    return metric.name, metric.k or None


def rank(scores: Scores, truth: Truth, ks: tuple[int, ...], *, expose: bool = False) -> Ranked:
    return rank_candidates(scores, truth, study_metrics(ks), exposed=ks if expose else ())


def design(kind: str, folds: int, share: Any) -> Design:
    relations: dict[str, Relation] = {"file": "fixed", "holdout": "draws"}
    return Design(relations.get(kind, "folds"), folds, share, kind)


def whole_view(dataset: Dataset) -> tuple[SplitView, sparse.csr_array]:
    view = view_of_all(dataset)
    return view, view.history


def neighbours(train: Training, cold: Content, k: int) -> Neighbours:
    return finder(train, k)(cold)


@dataclass(frozen=True, eq=False)
class _Stream(LocatedFile):
    opener: Any = None

    def open(self) -> Any:
        return self.opener()


def split_rows(lines: Iterable[str], separator: str) -> Iterator[layout.Row]:
    return layout.split_rows(lines, layout.Marks(separator))


def find_layout(lines: list[str], file: TableFile, what: str) -> layout.Layout:
    return layout.find_layout(lines, LocatedFile(file, what, *locate(file.path)))


def read_delimited(open_bytes: Callable[[], Any], file: TableFile, what: str) -> tuple[pa.Table, layout.Layout]:
    source = _Stream(file, what, *locate(file.path), opener=open_bytes)
    return pa.table(dict(delimited.read(source).data)), layout.find_layout(delimited.first_lines(source), source)


def score_new_items(study: Study, dataset: Dataset, entry: Entry, params: dict[str, Any], new: Catalogue) -> Scores:
    fitted = refit(study, dataset, Choice(entry, params, {}))
    return as_scores(fitted.transfer(fitted.encoders(new)), (fitted.warm.users, len(new.item_ids)), "the method")
