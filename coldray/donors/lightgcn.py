"""LightGCN: He, Deng, Wang, Li, Zhang and Wang, SIGIR 2020."""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field
from scipy import sparse

from coldray.core.needs import Needs
from coldray.core.scores import Scores
from coldray.core.training import Grid, Size, Warm
from coldray.methods.neural.backend import Tensor, array, functional, nn, running
from coldray.methods.neural.layers import Sparse, dot, rows, table
from coldray.methods.neural.loop import Objective, Problem, Trainable
from coldray.methods.neural.negatives import Sampler
from coldray.utils.constraints import Count, NonNegative, Positive, Width


@dataclass(frozen=True, kw_only=True)
class LightGcn(Trainable):
    """Factors smoothed over the graph of interactions, and trained by BPR (He et al. 2020).

    [U; V] is the mean of E, ÂE, ..., Â^layers E, where Â is the normalised adjacency matrix and only E is learnt.
    """

    steps: Count = 500
    epochs: NonNegative = 10.0
    batch: Count = 8_192
    learning_rate: Positive = 0.03
    factors: Width = 64
    layers: Annotated[int, Field(ge=0, le=16)] = 2
    regularization: NonNegative = 1e-4

    grid: ClassVar[Grid] = {"regularization": (1e-6, 1e-5, 1e-4, 1e-3, 1e-2)}

    def draft(self) -> Self:
        return replace(self, steps=max(1, self.steps // 4), epochs=self.epochs / 4)

    def propagate(self, graph: Sparse, start: Tensor) -> Tensor:
        total = layer = start
        for _ in range(self.layers):
            layer = graph @ layer
            total = total + layer
        return total / (self.layers + 1)

    def loss(self, smoothed: Tensor, start: Tensor) -> Tensor:
        """BPR, and a penalty on E. Both are (3, pairs, factors): each pair's user, its item and its negative."""
        users, items, negatives = smoothed
        penalty = start.square().sum() / len(users)
        return functional.softplus(dot(users, negatives - items)).mean() + self.regularization / 2 * penalty

    def fit(self, warm: Warm, rng: Generator) -> Scores:
        R = warm.interactions
        with running(int(rng.integers(2**63))):
            sampler, graph = Sampler(R, self.batch, rng), Sparse(adjacency(R))
            net = nn.ParameterDict({"E": table(sum(R.shape), self.factors, 0.1)})

            def loss(users: np.ndarray, items: np.ndarray) -> Tensor:
                nodes = np.concatenate([users, warm.users + items, warm.users + sampler.negatives(users)])
                smoothed, start = (rows(E, nodes).unflatten(0, (3, -1)) for E in (self.propagate(graph, net.E), net.E))
                return self.loss(smoothed, start)

            self.train(Problem(net, sampler.pairs(), [Objective(net, loss)]), R.nnz)
            factors = array(self.propagate(graph, net.E))
        return Scores.product(factors[: warm.users], factors[warm.users :].T)

    def needs(self, size: Size) -> Needs:
        nodes = size.users + size.warm + 3 * min(self.batch, size.interactions)
        return self.needs_for(rows=nodes * max(self.factors, 64) // 128, pairs=2 * size.interactions)


def adjacency(interactions: sparse.csr_array) -> sparse.csr_array:
    """D^(-1/2) A D^(-1/2), over the users and then the items."""
    links = sparse.block_array([[None, interactions], [interactions.T, None]], format="csr")
    scale = sparse.diags_array(np.maximum(links.sum(axis=1), 1) ** -0.5)
    return sparse.csr_array(scale @ links @ scale)
