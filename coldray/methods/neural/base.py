"""What makes a network a method: stopping on validation items, refitting on all data, and scoring."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from numpy.random import Generator

from coldray.core.fitting import Chosen
from coldray.core.needs import Needs
from coldray.core.training import Size, Training, Transfer, Validation
from coldray.errors import Unsupported
from coldray.methods.neural.backend import Tensor, array, running, torch
from coldray.methods.neural.loop import Problem, Trainable
from coldray.methods.neural.negatives import Sampler
from coldray.methods.steps import ForUsers, Step, once_per_content
from coldray.metrics.objective import validation_value

_STOPPING_METRIC = "ndcg@20"


@dataclass(frozen=True, eq=False)
class Network(Problem):
    """`users()` gives the users' vectors, and `items()` the NumPy steps from content to the items' vectors."""

    users: Callable[[], Tensor]
    items: Callable[[], list[Step]]

    def transfer(self) -> Transfer:
        """The inner products of the two, at the weights as they now are."""
        with torch.no_grad():
            users = ForUsers(array(self.users()))
            return once_per_content(*self.items(), users)


@dataclass(frozen=True, kw_only=True)
class NeuralMethod(Trainable, ABC):
    """A method that has only to `build` its model."""

    refits: ClassVar[bool] = True

    @abstractmethod
    def build(self, train: Training, sampler: Sampler, rng: Generator) -> Network:
        """An untrained model of the warm items."""

    def fit(self, train: Training, rng: Generator) -> Transfer:
        if (validation := train.validation_if_any) is None:
            return self._fit(train.final or train, rng)[0]
        transfer, share = self._fit(train, rng, validation)
        return Chosen(self._fit(train.final, rng, share=share)[0], before=transfer) if train.final else transfer

    def needs(self, size: Size) -> Needs:
        needs = self.needs_for(rows=size.users + 4 * size.warm + size.cold, pairs=size.interactions)
        # A batch's users may be scored on all its items.
        return needs.with_more_memory(48 * min(self.batch, size.interactions) ** 2)

    def _fit(
        self, train: Training, rng: Generator, validation: Validation | None = None, share: float = 1.0
    ) -> tuple[Transfer, float]:
        """A transfer, and the share of the budget behind it: the best on `validation`, or else the one given."""
        interactions = train.warm.interactions
        if min(interactions.nnz, interactions.shape[1]) < 2:
            raise Unsupported("needs at least two warm items, and two interactions with them")
        with running(int(rng.integers(2**63))):
            model = self.build(train, Sampler(interactions, max(self.batch, 2), rng), rng)
            if validation is None:
                self.train(model, interactions.nnz, share)
                return model.transfer(), share

            def value() -> float:
                return validation_value(model.transfer()(validation.content), validation, _STOPPING_METRIC)

            share = self.train_while_gaining(model, interactions.nnz, value)
            return model.transfer(), share
