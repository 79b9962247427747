"""CLCRec: Wei, Wang, Li, Nie, Li, Li and Chua, ACM Multimedia 2021."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from coldray.core.training import Training
from coldray.methods.neural.backend import Tensor, functional, nn, tensor, torch
from coldray.methods.neural.base import Network, NeuralMethod
from coldray.methods.neural.inputs import first_weights, modalities, project
from coldray.methods.neural.layers import dot, rows, table, unit
from coldray.methods.neural.loop import Objective
from coldray.methods.neural.negatives import Sampler
from coldray.methods.neural.numpy_steps import layers, projection
from coldray.methods.steps import Rectifier, Step
from coldray.utils.constraints import NonNegative, Positive, Share, Width

_LEAK = 0.01


@dataclass(frozen=True, kw_only=True)
class Clcrec(NeuralMethod):
    """Contrastive learning between users, items and the items' content (Wei et al. 2021).

    It learns tables P of users and Q of items, and a network g of content. A cold item's score is P_u·g(f).
    """

    learning_rate: Positive = 0.01
    factors: Width = 64
    width: Width = 256
    negatives: Width = 128
    temperature: Positive = 2.0
    balance: Share = 0.5
    swap: Share = 0.4
    penalty: NonNegative = 1e-4
    needs_donor: ClassVar[bool] = False

    def loss(self, users: Tensor, items: Tensor, generated: Tensor, swapped: Tensor, had: Tensor) -> Tensor:
        """Rows of Q and g are each user's own item, and then the shared negatives, which count unless `had`."""
        pairs = len(users)

        def contrast(anchors: Tensor, candidates: Tensor) -> Tensor:
            own, others = dot(anchors, candidates[:pairs]), anchors @ candidates[pairs:].T
            logits = torch.column_stack([own, others.masked_fill(had, -np.inf)]) / self.temperature
            return -logits.log_softmax(1)[:, 0].mean()

        of_content = contrast(unit(items[:pairs]), unit(generated))
        of_users = contrast(users, torch.where(swapped, generated, items))
        lengths = items.norm(dim=1)
        item_length = (lengths[:pairs].mean() + lengths[pairs:].sum()) / (1 + len(items) - pairs)
        size = (users.norm(dim=1).mean() + item_length) / 2
        return self.balance * of_content + (1 - self.balance) * of_users + self.penalty * size

    def build(self, train: Training, sampler: Sampler, rng: Generator) -> Network:
        F = modalities(train.warm.content)
        net = nn.ModuleDict({"first": first_weights(F, self.width), "last": nn.Linear(self.width, self.factors)})
        net.P, net.Q = (table(count, self.factors, 0.02) for count in train.warm.weights.shape)
        net.bias = table(1, self.width, 0.0)

        def loss(users: np.ndarray, items: np.ndarray) -> Tensor:
            negatives = sampler.items(self.negatives)
            both, had = np.concatenate([items, negatives]), tensor(sampler.has(users, negatives))
            generated = net.last(functional.leaky_relu(project(F, both, net.first) + net.bias, _LEAK))
            swapped = torch.rand(len(both), 1) < self.swap
            return self.loss(rows(net.P, users), rows(net.Q, both), generated, swapped, had)

        def item_steps() -> list[Step]:
            return [projection(net.first, net.bias), Rectifier(_LEAK), *layers(net.last)]

        return Network(net, sampler.pairs(), [Objective(net, loss)], lambda: net.P, item_steps)
