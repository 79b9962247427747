"""A trained network's item side as NumPy steps, so that it is saved as plain weights and served without torch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from coldray.core.content import Content
from coldray.methods.neural.backend import Module, Tensor, array, nn
from coldray.methods.neural.inputs import modalities
from coldray.methods.steps import Affine, Rectifier, Step


def layers(*modules: Module) -> list[Step]:
    """What these modules compute at rest, one after another."""
    return [step for module in modules for step in _steps(module)]


def _steps(module: Module) -> list[Step]:
    if isinstance(module, nn.Sequential):
        return layers(*module)
    if isinstance(module, nn.Linear):
        return [Affine(array(module.weight.T), array(module.bias))]
    if isinstance(module, nn.BatchNorm1d):
        scale = module.weight / (module.running_var + module.eps).sqrt()
        return [Affine(array(scale), array(module.bias - scale * module.running_mean))]
    without_weights: dict[type, list[Step]] = {nn.Tanh: [tanh], nn.ReLU: [Rectifier()], nn.Dropout: []}
    return without_weights[type(module)]


def tanh(vectors: np.ndarray) -> np.ndarray:
    return np.tanh(vectors)


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


@dataclass(frozen=True, eq=False)
class OverModalities:
    """The sum of what each of the `branches` makes of its modality of the content, plus a `bias`."""

    branches: tuple[Step, ...]
    bias: np.ndarray | float = 0.0

    def __call__(self, cold: Content) -> np.ndarray:
        return np.sum([step(part) for step, part in zip(self.branches, modalities(cold), strict=True)], 0) + self.bias


def projection(first: Sequence[Tensor], bias: Tensor) -> OverModalities:
    """`project`, plus a bias."""
    return OverModalities(tuple(Affine(array(one)) for one in first), array(bias))


@dataclass(frozen=True, eq=False)
class Experts:
    """Heater's g. `opinions` gives those of all the experts side by side, and `gate` a weight for each."""

    opinions: Step
    gate: Step

    def __call__(self, features: np.ndarray) -> np.ndarray:
        gate = np.tanh(self.gate(features))
        return np.tanh((gate[:, :, None] * np.tanh(self.opinions(features)).reshape(*gate.shape, -1)).sum(1))
