"""ALDI: Huang, Wang, Huang, Qian, Li and Chen, SIGIR 2023."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from coldray.core.training import Grid, Training
from coldray.methods.neural.backend import Tensor, functional, nn, tensor
from coldray.methods.neural.base import Network, NeuralMethod
from coldray.methods.neural.inputs import COMPONENTS_GRID, Condenser, standardised
from coldray.methods.neural.layers import dot, rows, tower
from coldray.methods.neural.loop import Objective
from coldray.methods.neural.negatives import Sampler
from coldray.methods.neural.numpy_steps import layers
from coldray.methods.steps import Step
from coldray.utils.constraints import Count, NonNegative, Width


@dataclass(frozen=True, kw_only=True)
class Aldi(NeuralMethod):
    """A student on content, aligned with the donor's rankings, identities and scores (Huang et al. 2023).

    The student's score is s = T_u(U_u)·T_v(f_i), and the teacher's is t = U_u·V_i.
    """

    batch: Count = 512
    weight_decay: NonNegative = 1e-4
    width: Width = 200
    components: Width = 48
    alpha: NonNegative = 0.9
    beta: NonNegative = 0.05
    gamma: NonNegative = 0.1

    grid: ClassVar[Grid] = COMPONENTS_GRID
    version: ClassVar[int] = 2

    def loss(self, users: Tensor, items: Tensor, teacher_users: Tensor, teacher_items: Tensor) -> Tensor:
        """BPR, plus the three alignments. Items are (2, pairs, width): each pair's own, then its negative."""
        s, t = dot(users, items), dot(teacher_users, teacher_items)
        ranking = _cross_entropy(s[0] - s[1], t[0] - t[1])
        identity = _cross_entropy(_distinctness(items), _distinctness(teacher_items))
        rating = (s - t).abs().sum(0)
        bpr = functional.softplus(s[1] - s[0])
        return (bpr + self.alpha * ranking + self.beta * identity + self.gamma * rating).mean()

    def build(self, train: Training, sampler: Sampler, rng: Generator) -> Network:
        (U, V), inputs = map(tensor, train.factors), standardised(train.factors[0])
        condense = Condenser.of(train.warm.content, self.components, int(rng.integers(2**32)))
        F = tensor(condense(train.warm.content))
        net = nn.ModuleDict({"user": tower(U.shape[1], self.width), "item": tower(F.shape[1], self.width)})

        def loss(users: np.ndarray, items: np.ndarray) -> Tensor:
            both = np.concatenate([items, sampler.negatives(users)])
            generated, factors = (side.unflatten(0, (2, -1)) for side in (net.item(rows(F, both)), rows(V, both)))
            return self.loss(net.user(rows(inputs, users)), generated, rows(U, users), factors)

        def item_steps() -> list[Step]:
            return [condense, *layers(net.item)]

        return Network(net, sampler.pairs_by_user(), [Objective(net, loss)], lambda: net.user(inputs), item_steps)


def _cross_entropy(logit: Tensor, teachers: Tensor) -> Tensor:
    return functional.softplus(logit) - teachers.sigmoid() * logit


def _distinctness(items: Tensor) -> Tensor:
    """How much nearer each pair's item is to itself than to the batch's negatives."""
    return dot(items[0], items[0] - items[1].mean(0))
