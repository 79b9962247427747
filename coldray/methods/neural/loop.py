"""The one training loop: batches, Adam, a cosine schedule, and early stopping."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from coldray.core.needs import Needs
from coldray.methods.neural.backend import Module, Tensor, torch
from coldray.utils.constraints import Count, NonNegative, Positive

_CHECKS, _FEWEST_STEPS_TO_A_CHECK = 15, 20
# Checks in a row without a gain, after which training ends.
_PATIENCE = 5
# A loss this many times the first has diverged, though it is finite.
_BLOWN_UP = 1e6
_TORCH_BYTES = 500 * 2**20


@dataclass(frozen=True, eq=False)
class Objective:
    """A `loss` of a batch's users and items, and the `part` of the network that learns from it."""

    part: Module
    loss: Callable[[np.ndarray, np.ndarray], Tensor]


@dataclass(frozen=True, eq=False)
class Problem:
    """Each of the `batches` takes a step on each objective in turn. The rest of the network is then at rest."""

    network: Module
    batches: Iterator[tuple[np.ndarray, np.ndarray]]
    objectives: Sequence[Objective]


@dataclass(frozen=True, kw_only=True)
class Trainable:
    """How a network is trained. Its budget is `steps` batches of `batch` pairs, or `epochs` passes if that is more."""

    steps: Count = 1_000
    epochs: NonNegative = 1.0
    batch: Count = 1_024
    learning_rate: Positive = 0.003
    weight_decay: NonNegative = 0.0
    extra: ClassVar[str] = "neural"

    def budget(self, pairs: int) -> int:
        return max(self.steps, math.ceil(self.epochs * pairs / self.batch))

    def needs_for(self, rows: int, pairs: int) -> Needs:
        """Of a network with a few hundred numbers, their gradients and Adam's moments for each of so many rows."""
        return Needs(optional_gpus=0.25, memory=_TORCH_BYTES + 6_000 * rows + 64 * pairs)

    def train(self, problem: Problem, pairs: int, share: float = 1.0) -> None:
        """Train on so many pairs, for a share of the budget. The schedule is that of the whole budget."""
        last = max(1, round(share * self.budget(pairs)))
        for step in self._descend(problem, self.budget(pairs)):
            if step == last:
                return

    def train_while_gaining(self, problem: Problem, pairs: int, value: Callable[[], float]) -> float:
        """Train, and end in the state with the best `value`. Returns the share of the budget that led to it."""
        budget = self.budget(pairs)
        # Little data can be overfitted early, so it is checked after every pass.
        interval = max(1, min(budget // _CHECKS, max(pairs // self.batch, _FEWEST_STEPS_TO_A_CHECK)))
        best_value, best_step, best_state = -math.inf, 0, None
        for step in self._descend(problem, budget):
            if step % interval and step < budget:
                continue
            if (found := value()) > best_value or best_state is None:
                best_value, best_step, best_state = found, step, copy.deepcopy(problem.network.state_dict())
            elif step - best_step >= _PATIENCE * interval:
                break
        problem.network.load_state_dict(best_state)
        return best_step / budget

    def _descend(self, problem: Problem, budget: int) -> Iterator[int]:
        """The number of steps taken, after each. The network is then at rest: no dropout, and frozen statistics."""
        parameters = [list(objective.part.parameters()) for objective in problem.objectives]
        optimisers = [torch.optim.Adam(own, weight_decay=self.weight_decay, fused=True) for own in parameters]
        first_losses: dict[Objective, float] = {}
        problem.network.eval()
        for step, batch in zip(range(budget), problem.batches, strict=False):
            for objective, own, optimiser in zip(problem.objectives, parameters, optimisers, strict=True):
                objective.part.train()
                loss = objective.loss(*batch)
                objective.part.eval()
                size = abs(loss.item())
                if not size < _BLOWN_UP * (1 + first_losses.setdefault(objective, size)):
                    raise FloatingPointError(
                        f"the loss diverged: it is {size:.3g} at step {step + 1}. "
                        f"Set learning_rate below {self.learning_rate:g} in its params"
                    )
                optimiser.zero_grad()
                loss.backward(inputs=own)
                optimiser.param_groups[0]["lr"] = self.learning_rate * (1 + math.cos(math.pi * step / budget)) / 2
                optimiser.step()
            yield step + 1
