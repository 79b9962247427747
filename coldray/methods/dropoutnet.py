"""DropoutNet, on scikit-learn's multilayer perceptron."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator
from scipy import sparse
from sklearn.neural_network import MLPRegressor

from coldray.core.content import Content, Matrix
from coldray.core.training import Grid, Training, Transfer
from coldray.methods.steps import Affine, ForUsers, Linear, Rectifier, once_per_content
from coldray.utils.constraints import Count, NonNegative, Share, Width


@dataclass(frozen=True)
class DropoutNet:
    """A network from (V dropped at random, content) to V, applied with V = 0 (Volkovs et al. 2017)."""

    hidden: Width = 128
    epochs: Count = 15
    dropout: Share = 0.5
    l2: NonNegative = 0.3
    grid: ClassVar[Grid] = {"l2": (0.003, 0.03, 0.3, 3.0)}

    def fit(self, train: Training, rng: Generator) -> Transfer:
        users, items = train.factors
        scale = items.std() or np.float32(1)
        targets = items / scale
        network = MLPRegressor(
            hidden_layer_sizes=(self.hidden,),
            alpha=self.l2,
            batch_size=min(256, len(items)),
            learning_rate_init=0.003,
            random_state=np.random.RandomState(rng.integers(2**32)),
        )
        # A small catalogue needs more passes to take as many steps.
        for _ in range(self.epochs * max(1, 2_000 // max(len(items), 256))):
            kept = rng.random((len(items), 1)) >= self.dropout
            inputs = _inputs(targets * kept / np.sqrt(items.shape[1]), train.warm.content)
            network.partial_fit(inputs, targets if items.shape[1] > 1 else targets[:, 0])

        (first, last), (first_bias, last_bias) = network.coefs_, network.intercepts_
        _, narrow, wide = np.split(first, np.cumsum([items.shape[1], train.warm.content.narrow.shape[1]]))
        layers = Linear(narrow, wide, first_bias), Rectifier(), Affine(scale * last, scale * last_bias)
        return once_per_content(*layers, ForUsers(users))


def _inputs(factors: np.ndarray, content: Content) -> Matrix:
    narrow = np.hstack([factors, content.narrow], dtype=np.float32)
    if not content.wide.shape[1]:
        return narrow
    return sparse.hstack([sparse.csr_array(narrow), content.wide], format="csr", dtype=np.float32)
