"""SEMCo: Meehan and Pauwels, SIGIR 2026."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from numpy.random import Generator
from pydantic import Field

from coldray.core.training import Training
from coldray.methods.neural.backend import Tensor, array, functional, nn, torch
from coldray.methods.neural.base import Network, NeuralMethod
from coldray.methods.neural.entmax import entmax
from coldray.methods.neural.inputs import first_weights, modalities, operand
from coldray.methods.neural.layers import Sparse, dot, rows, table, unit
from coldray.methods.neural.loop import Objective
from coldray.methods.neural.negatives import Sampler
from coldray.methods.neural.numpy_steps import OverModalities, layers, unit_rows
from coldray.methods.steps import Affine, Rectifier, Step, chain
from coldray.utils.constraints import Count, Positive, Width


@dataclass(frozen=True, kw_only=True)
class Semco(NeuralMethod):
    """A network of content alone, with a user the sum of their items and a sparse loss (Meehan and Pauwels 2026).

    The score is the cosine of y(f) and Σ_k R_uk y(f_k). `alpha` 2 is sparsemax, and 1 is the softmax.
    """

    steps: Count = 250
    batch: Count = 2_048
    factors: Width = 64
    width: Width = 192
    alpha: Annotated[float, Field(ge=1, le=2)] = 2.0
    temperature: Positive = 12.0
    needs_donor: ClassVar[bool] = False

    def loss(self, users: Tensor, items: Tensor) -> Tensor:
        """Each user is to pick their pair's item among those of the batch."""
        a, scaled = self.alpha, users / self.temperature
        if a == 1:
            return functional.cross_entropy(scaled @ items.T, torch.arange(len(users)))
        # The authors' code divides by the temperature a second time here, and their values of it assume that.
        p = entmax(scaled / self.temperature @ items.T, a)
        entropy = (1 - p.pow(a).sum(1)) / (a * (a - 1))
        return (dot(scaled, p @ items - items) + entropy).mean()

    def build(self, train: Training, sampler: Sampler, rng: Generator) -> Network:
        R, parts = train.warm.interactions, modalities(train.warm.content)
        F, histories = [operand(part) for part in parts], Sparse(R)
        # At a momentum of 1 the statistics kept are those of the last pass, which is always over all warm items.
        norms = nn.ModuleList(nn.BatchNorm1d(self.width, momentum=1.0) for _ in parts)
        net = nn.ModuleDict({"first": first_weights(parts, self.width), "norms": norms})
        net.last, net.mix = nn.Linear(self.width, self.factors), table(len(parts), 1, 0.0)

        def encode() -> Tensor:
            hidden = [norm(f @ weight).relu_() for f, weight, norm in zip(F, net.first, norms, strict=True)]
            # The last layer is linear, so mixing after it is the same, and cheaper.
            return unit(sum(share * net.last(one) for share, one in zip(net.mix.softmax(0), hidden, strict=True)))

        def loss(users: np.ndarray, items: np.ndarray) -> Tensor:
            y = encode()
            return self.loss(unit(Sparse(R[users]) @ y), rows(y, items))

        def all_users() -> Tensor:
            # This pass also brings the statistics up to the last step's weights.
            norms.train()
            y = encode()
            norms.eval()
            return unit(histories @ y)

        def item_steps() -> list[Step]:
            branches = tuple(
                chain(Affine(array(first)), *layers(norm), Rectifier(), *layers(net.last), Affine(array(share)))
                for first, norm, share in zip(net.first, norms, net.mix.softmax(0), strict=True)
            )
            return [OverModalities(branches), unit_rows]

        return Network(net, sampler.pairs(), [Objective(net, loss)], all_users, item_steps)
