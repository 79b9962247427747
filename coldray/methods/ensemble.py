"""A stack of kernel ridge regression, the donor's scores and the grouped scores."""

from dataclasses import dataclass

from numpy.random import Generator

from coldray.core.training import Method, Size, Training, Transfer
from coldray.methods.baselines import GroupedMostPopular, GroupedMostPopularPersonal
from coldray.methods.kernel_ridge import KernelRidge
from coldray.methods.neighbours import KnnScoreAvg
from coldray.methods.stacker import Signals, stack


@dataclass(frozen=True)
class Ensemble:
    """Logistic regression on `kernel_ridge`, `knn_score_avg` and the two grouped scores."""

    def fit(self, train: Training, rng: Generator) -> Transfer:
        def fit_members(train: Training) -> Signals:
            members: list[Method] = [KernelRidge(), KnnScoreAvg(), GroupedMostPopular(), GroupedMostPopularPersonal()]
            transfers = [method.fit(train, rng) for method in members]
            return lambda cold: [transfer(cold) for transfer in transfers]

        return stack(train, fit_members, rng)

    def memory(self, size: Size) -> int:
        return KernelRidge().memory(size)
