"""Heater: Zhu, Sefati, Saadatpanah and Caverlee, SIGIR 2020."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from coldray.core.training import Grid, Training
from coldray.methods.neural.backend import Tensor, nn, tensor, torch
from coldray.methods.neural.base import Network, NeuralMethod
from coldray.methods.neural.inputs import COMPONENTS_GRID, Condenser, standardised
from coldray.methods.neural.layers import dot, linear, rows, tower
from coldray.methods.neural.loop import Objective
from coldray.methods.neural.negatives import Sampler
from coldray.methods.neural.numpy_steps import Experts, layers
from coldray.methods.steps import Step
from coldray.utils.constraints import Count, NonNegative, Positive, Share, Width

# The uniform items that a batch's users share as negatives.
_SHARED = 256


@dataclass(frozen=True, kw_only=True)
class Heater(NeuralMethod):
    """A mixture of experts from content to V, which stands in for V at random (Zhu et al. 2020).

    g(f) = tanh(Σ_k a_k tanh(W_k f + b_k)), with the gate a = tanh(A f + b). The score is T_u(U_u)·T_v(x), where x is
    g(f_i) for a share `swap` of the items in training and V_i for the rest. A cold item has only g.
    """

    batch: Count = 512
    weight_decay: NonNegative = 1e-4
    width: Width = 200
    components: Width = 48
    experts: Width = 5
    swap: Share = 0.5
    negatives: Positive = 5.0
    alpha: NonNegative = 0.1

    grid: ClassVar[Grid] = COMPONENTS_GRID
    version: ClassVar[int] = 2

    def loss(self, users: Tensor, items: Tensor, generated: Tensor, factors: Tensor) -> Tensor:
        """Squared error to 1 for a pair and to 0 for each of its `negatives`, plus alpha ‖g - V‖².

        The items are each user's own, and then the negatives that all share.
        """
        own, others = items[: len(users)], items[len(users) :]
        of_pairs, of_others = (dot(users, own) - 1).square().mean(), (users @ others.T).square().mean()
        error = (of_pairs + self.negatives * of_others) / (1 + self.negatives)
        return error + self.alpha * (generated - factors).square().sum(1).mean()

    def build(self, train: Training, sampler: Sampler, rng: Generator) -> Network:
        U, V = standardised(train.factors[0]), standardised(train.factors[1], clip=1)
        condense = Condenser.of(train.warm.content, self.components, int(rng.integers(2**32)))
        F, d = tensor(condense(train.warm.content)), V.shape[1]
        net = nn.ModuleDict({"user": tower(d, self.width), "item": tower(d, self.width)})
        net.experts, net.gate = linear(F.shape[1], self.experts * d), linear(F.shape[1], self.experts)

        def generate(features: Tensor) -> Tensor:
            opinions = net.experts(features).tanh().unflatten(1, (self.experts, d))
            return (net.gate(features).tanh()[:, :, None] * opinions).sum(1).tanh()

        def loss(users: np.ndarray, items: np.ndarray) -> Tensor:
            both = np.concatenate([items, sampler.items(_SHARED)])
            generated, factors = generate(rows(F, both)), rows(V, both)
            mixed = net.item(torch.where(torch.rand(len(both), 1) < self.swap, generated, factors))
            return self.loss(net.user(rows(U, users)), mixed, generated, factors)

        def item_steps() -> list[Step]:
            return [condense, Experts(*layers(net.experts, net.gate)), *layers(net.item)]

        return Network(net, sampler.pairs(), [Objective(net, loss)], lambda: net.user(U), item_steps)
