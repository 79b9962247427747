"""GAR: Chen, Wang, Huang, Huang, Xu, Lin, He and Li, SIGIR 2022."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from coldray.core.training import Training
from coldray.methods.neural.backend import Tensor, functional, nn, tensor, torch
from coldray.methods.neural.base import Network, NeuralMethod
from coldray.methods.neural.inputs import Condenser, standardised
from coldray.methods.neural.layers import dot, rows, tower
from coldray.methods.neural.loop import Objective
from coldray.methods.neural.negatives import Sampler
from coldray.methods.neural.numpy_steps import layers
from coldray.methods.steps import Step
from coldray.utils.constraints import Count, NonNegative, Share, Width


@dataclass(frozen=True, kw_only=True)
class Gar(NeuralMethod):
    """A generator of V from content, trained against a recommender that prefers the real V (Chen et al. 2022).

    The generator is g = T_g(f). The recommender's score is s(x) = T_u(U_u)·T_v(x), and a cold item has x = g.
    Over the share `warm_start` of the budget, alpha and beta fall from 1, where neither side is the other's adversary.
    """

    steps: Count = 500
    batch: Count = 512
    weight_decay: NonNegative = 1e-3
    width: Width = 200
    components: Width = 300
    alpha: Share = 0.05
    beta: Share = 0.1
    warm_start: Share = 1.0

    def recommender_loss(self, scores: Tensor) -> Tensor:
        """A pair's real item is to beat a mix of its imitation and a negative. `scores` is (3, pairs)."""
        real, generated, negative = scores
        return functional.softplus((1 - self.beta) * generated + self.beta * negative - real).mean()

    def generator_loss(self, scores: Tensor, error: Tensor) -> Tensor:
        """The imitation is to beat the real item, and to keep its `error`, g - V, small. `scores` is (2, pairs)."""
        real, generated = scores
        return (1 - self.alpha) * functional.softplus(real - generated).mean() + self.alpha * error.abs().mean()

    def build(self, train: Training, sampler: Sampler, rng: Generator) -> Network:
        condense = Condenser.of(train.warm.content, self.components, int(rng.integers(2**32)))
        (U, V), F = map(standardised, train.factors), tensor(condense(train.warm.content))
        d = V.shape[1]
        generator = tower(F.shape[1], self.width, dropout=0.1, outputs=d)
        user, item = (nn.Sequential(nn.BatchNorm1d(d), tower(d, self.width, dropout=0.5)) for _ in range(2))
        recommender = nn.ModuleList([user, item])

        steps = max(1, self.warm_start * self.budget(train.warm.weights.nnz))
        easing = (max(0, 1 - step / steps) for step in itertools.count(1))
        eased = (replace(self, alpha=_towards_1(self.alpha, e), beta=_towards_1(self.beta, e)) for e in easing)
        of_recommender, of_generator = itertools.tee(eased)

        def scores(users: np.ndarray, *candidates: Tensor) -> Tensor:
            return dot(user(rows(U, users)), item(torch.cat(candidates)).unflatten(0, (len(candidates), -1)))

        def recommend(users: np.ndarray, items: np.ndarray) -> Tensor:
            generated, negatives = generator(rows(F, items)), sampler.negatives(users)
            return next(of_recommender).recommender_loss(
                scores(users, rows(V, items), generated.detach(), rows(V, negatives))
            )

        def imitate(users: np.ndarray, items: np.ndarray) -> Tensor:
            real, generated = rows(V, items), generator(rows(F, items))
            return next(of_generator).generator_loss(scores(users, real, generated), generated - real)

        def item_steps() -> list[Step]:
            return [condense, *layers(generator, item)]

        net = nn.ModuleList([recommender, generator])
        objectives = [Objective(recommender, recommend), Objective(generator, imitate)]
        return Network(net, sampler.pairs_by_user(), objectives, lambda: user(U), item_steps)


def _towards_1(value: float, share: float) -> float:
    return value + share * (1 - value)
