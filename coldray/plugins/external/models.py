"""A team's own model as a donor or a competitor, through files that are checked against each split."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, TypeVar

import numpy as np
import pandas as pd
from numpy.random import Generator
from pydantic import BeforeValidator
from scipy import sparse

from coldray.core.scores import Scores
from coldray.core.training import Training, Transfer, Warm
from coldray.data.dataset import Dataset
from coldray.errors import InputError
from coldray.ingest.table_sources import TableFile
from coldray.plugins.component import External
from coldray.plugins.external.score_files import (
    FINGERPRINT_FILE,
    FactorTable,
    ScoreTable,
    read_factors,
    read_scores,
)
from coldray.trials.partition import Axes
from coldray.utils.seeds import digest

T = TypeVar("T")
File = Annotated[TableFile, BeforeValidator(lambda given: {"path": given} if isinstance(given, str) else given)]


@dataclass(frozen=True, eq=False)
class SplitView:
    """One split as the driver sees it. `kept` holds the files that serve every split, once read.

    A model may be trained on the warm items' columns of `history`, which `fingerprint` stands for.
    Reading a file adds to `warnings`, and a competitor's adds the number of test items that it lacks to `unscored`.
    `latest` is as in `Interactions`. With `same_scale`, a competitor's scores meet a donor's, so their size counts.
    """

    dataset: Dataset
    history: sparse.csr_array
    axes: Axes
    seed: int | str
    fold: int | str
    fingerprint: str
    kept: dict[Any, Any]
    warnings: dict[str, str] = field(default_factory=dict)
    unscored: list[int] = field(default_factory=list)
    latest: sparse.csr_array | None = None
    same_scale: bool = False

    def read(self, reader: Callable[..., T], file: TableFile, *arguments: Any) -> T:
        path = file.path.replace("{seed}", str(self.seed)).replace("{fold}", str(self.fold))
        if path != file.path:
            return reader(file.model_copy(update={"path": path}), *arguments)
        if (key := (reader, file.model_dump_json())) not in self.kept:
            self.kept[key] = reader(file, *arguments)
        return self.kept[key]

    def __str__(self) -> str:
        return f"seed {self.seed}, fold {self.fold}"


@dataclass(frozen=True, eq=False)
class GivenDonor:
    """A donor whose scores were read from a file."""

    scores: Scores

    def fit(self, warm: Warm, rng: Generator) -> Scores:
        return self.scores


@dataclass(frozen=True, eq=False)
class GivenScores:
    """Scores of one split's test items, in their order. There are none of validation items to calibrate on."""

    scores: sparse.csr_array
    missing: float = 0.0

    def fit(self, train: Training, rng: Generator) -> Transfer:
        def block(users: np.ndarray) -> np.ndarray:
            given = self.scores[users].tocoo()
            filled = np.full(given.shape, self.missing, np.float32)
            filled[given.coords] = given.data
            return filled

        return lambda cold: Scores.blockwise(self.scores.shape, block)


@dataclass(frozen=True)
class FactorsFile(External):
    """Your own model's user and item factors, trained on each split's warm data."""

    users: File
    items: File
    contaminated: bool = False

    def load(self, split: SplitView) -> tuple[Any, str]:
        users = split.read(read_factors, self.users, "user", split.dataset.user_ids)
        items = split.read(read_factors, self.items, "item", split.dataset.item_ids)
        if not self.contaminated:
            _check_split(items, items.index, split)
            _check_fingerprint(users, split, required=True)
        if users.vectors.shape[1] != items.vectors.shape[1]:
            raise InputError(
                f"{users.name} has {users.vectors.shape[1]} factors, and {items.name} has {items.vectors.shape[1]}."
            )
        left = _aligned(users, split.axes.users, "users", split)
        right = _aligned(items, split.axes.warm, "warm items", split)
        if len(users.columns) > 1 and sorted(users.columns) == sorted(items.columns):
            right = right[:, [items.columns.index(name) for name in users.columns]]
        return GivenDonor(Scores.product(left, right.T)), digest(users.digest, items.digest)


@dataclass(frozen=True)
class DonorScoresFile(External):
    """Your own model's scores of warm items, full or top-N, trained on each split's warm data."""

    path: File
    contaminated: bool = False
    has_factors: ClassVar[bool] = False

    def load(self, split: SplitView) -> tuple[Any, str]:
        table = split.read(read_scores, self.path, split.dataset)
        if not self.contaminated:
            _check_split(table, table.item, split)
        scores = table.among(split.axes.users, split.axes.warm)
        _check_cover(table.name, int(np.count_nonzero(np.diff(scores.indptr))), scores.shape[0], "users", split)
        if scores.nnz < scores.shape[0] * scores.shape[1]:
            # Missing pairs are zero, just below the lowest given score, wherever the user's scale starts.
            scores.data += (0.01 * np.ptp(scores.data) or 1) - scores.data.min()
        return GivenDonor(Scores.product(scores, sparse.eye_array(scores.shape[1]))), table.digest


@dataclass(frozen=True)
class ScoresFile(External):
    """Your own cold-start scores, as a competitor. Missing pairs tie below all given ones."""

    path: File
    needs_donor: ClassVar[bool] = False

    def load(self, split: SplitView) -> tuple[Any, str]:
        table = split.read(read_scores, self.path, split.dataset)
        _check_fingerprint(table, split, required=False)
        users = split.axes.users
        scores = table.among(users, split.axes.test)
        if not scores.nnz:
            raise InputError(f"{table.name} scores no test item of {split}. Was it made for another split?")
        split.unscored.append(unscored := scores.shape[1] - len(np.unique(scores.indices)))
        absent = np.count_nonzero(np.bincount(table.user, minlength=len(split.dataset.user_ids))[users] == 0)
        if absent or unscored > scores.shape[1] / 2:
            split.warnings[self.path.path] = (
                f"{table.name} has no score for {absent:,} of the {len(users):,} users and {unscored:,} of the "
                f"{scores.shape[1]:,} test items of {split}. Missing pairs rank last, which holds that entry back."
            )
        if split.same_scale:
            # Under all of these, and under any that a donor on their scale gives.
            missing = -1e6 * float(np.abs(scores.data).max() or 1)
            return GivenScores(scores.astype(np.float32), missing), table.digest
        # Only the order matters. Consecutive float32 values keep it exactly, however close the scores are.
        order = np.unique(scores.data, return_inverse=True)[1]
        scores.data = (order + np.float32(2**-100).view(np.int32)).astype(np.int32).view(np.float32)
        return GivenScores(scores), table.digest


def _check_split(table: ScoreTable | FactorTable, items: np.ndarray, split: SplitView) -> None:
    """Refuse a donor's file unless it comes from this split's warm items."""
    if len(cold := np.setdiff1d(items, split.axes.warm)):
        raise InputError(
            f"{table.name} holds {len(cold):,} items that are not warm in {split}, such as "
            f"{split.dataset.item_ids[cold[:3]].tolist()}. That is a leak: the model has seen them. Train it on what "
            "`coldray splits` writes with this study's settings, or accept the leak with `contaminated: true`."
        )
    _check_fingerprint(table, split, required=True)


def _check_fingerprint(table: ScoreTable | FactorTable, split: SplitView, *, required: bool) -> None:
    if others := sorted(table.fingerprints - {split.fingerprint}):
        raise InputError(
            f"{table.name} was made for another split: its fingerprint is {others[0]!r}, and that of {split} is "
            f"{split.fingerprint!r}. Check {{seed}} and {{fold}} in the path, or run `coldray splits` again "
            "with this study's settings."
        )
    if required and not table.fingerprints:
        raise InputError(
            f"{table.name} has no fingerprint, so it may come from any data. Put the split's {FINGERPRINT_FILE} "
            "beside it, or its text in a `fingerprint` column."
        )


def _aligned(table: FactorTable, wanted: np.ndarray, what: str, split: SplitView) -> np.ndarray:
    place = pd.Index(table.index).get_indexer(wanted)
    _check_cover(table.name, int((place >= 0).sum()), len(wanted), what, split)
    return np.where((place >= 0)[:, None], table.vectors[place], 0)


def _check_cover(name: str, covered: int, wanted: int, what: str, split: SplitView) -> None:
    message = f"{name} covers {covered:,} of the {wanted:,} {what} of {split}."
    if covered < wanted / 2:
        raise InputError(f"{message} Export the model for all of them.")
    if covered < wanted:
        split.warnings.setdefault(what, f"{message} The others score zero.")
