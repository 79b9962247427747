"""A two-tower model with content on the item side, after Yi et al., RecSys 2019."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from coldray.core.training import Training
from coldray.methods.neural.backend import Tensor, functional, nn, tensor, torch
from coldray.methods.neural.base import Network, NeuralMethod
from coldray.methods.neural.inputs import first_weights, modalities, project
from coldray.methods.neural.layers import rows, table, unit
from coldray.methods.neural.loop import Objective
from coldray.methods.neural.negatives import Sampler
from coldray.methods.neural.numpy_steps import layers, projection, unit_rows
from coldray.methods.steps import Step
from coldray.utils.constraints import Count, NonNegative, Positive, Share, Width


@dataclass(frozen=True, kw_only=True)
class TwoTower(NeuralMethod):
    """A table of users and a network of content, with a softmax over each batch's items (Yi et al. 2019).

    The score is the cosine of P_u and MLP(f).
    """

    steps: Count = 800
    learning_rate: Positive = 0.01
    factors: Width = 64
    width: Width = 256
    dropout: Share = 0.2
    temperature: Positive = 0.15
    correction: NonNegative = 1.0
    needs_donor: ClassVar[bool] = False

    def loss(self, users: Tensor, items: Tensor, popularity: Tensor, had: Tensor) -> Tensor:
        """Each user is to pick their pair's item among those of the batch, less the others that they `had`.

        Batches hold items in proportion to their `popularity`, which `correction` makes up for.
        """
        logits = users / self.temperature @ items.T - self.correction * popularity.log()
        others = had.clone().fill_diagonal_(False)
        return functional.cross_entropy(logits.masked_fill(others, -np.inf), torch.arange(len(users)))

    def build(self, train: Training, sampler: Sampler, rng: Generator) -> Network:
        F, popularity = modalities(train.warm.content), tensor(train.warm.popularity)
        last = nn.Sequential(nn.ReLU(), nn.Dropout(self.dropout), nn.Linear(self.width, self.factors))
        net = nn.ModuleDict({"first": first_weights(F, self.width), "last": last})
        net.P, net.bias = table(train.warm.users, self.factors, 0.02), table(1, self.width, 0.0)

        def loss(users: np.ndarray, items: np.ndarray) -> Tensor:
            encoded, had = unit(net.last(project(F, items, net.first) + net.bias)), tensor(sampler.has(users, items))
            return self.loss(unit(rows(net.P, users)), encoded, rows(popularity, items), had)

        def item_steps() -> list[Step]:
            return [projection(net.first, net.bias), *layers(net.last), unit_rows]

        return Network(net, sampler.pairs(), [Objective(net, loss)], lambda: unit(net.P), item_steps)
