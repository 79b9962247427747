"""How much each feature should count, learnt once per trial, and the methods that are fitted on content so weighed."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from coldray.core.content import Content
from coldray.core.fitting import Chosen, fit_on
from coldray.core.training import FeatureWeights, Known, Method, Training, Transfer, Validation, Warm
from coldray.core.traits import Traits
from coldray.methods.kernel.feature_kernel import learn_kernel
from coldray.methods.kernel.kernel_ridge import KernelRidge
from coldray.methods.steps import chain
from coldray.metrics.objective import validation_value
from coldray.utils.default_metric import DEFAULT_METRIC
from coldray.utils.immutable import read_only
from coldray.utils.measures import ArrayKey

# It rises whenever the weights change, so that stored cells which took them are computed again.
WEIGHTS_VERSION = 2
# The likelihood sees only popular items, so its shares are pulled a little towards being equal.
_PULL = 0.75
# A feature goes if its share is below this much of the largest. The first is the usual cut.
_CUTS = (0.05, 0.1, 0.2)
# Another choice must beat the usual one by this much on the validation items.
_MARGIN = 1.01
_NEAR_ONE = 2
_JUDGE = KernelRidge().draft()
_MOST_ITEMS, _MOST_USERS = 500, 2_000


def shares_heading(features: Sequence[str]) -> ArrayKey:
    """Under which a cell keeps the shares that it was given."""
    return ArrayKey.of("features", "share", {"feature": features})


def with_feature_weights(known: Known, rng: Generator) -> Known:
    return replace(known, feature_weights=learn_feature_weights(known, rng))


def learn_feature_weights(known: Known, rng: Generator) -> FeatureWeights | None:
    """Shares under which the warm interactions are most likely, with the weak features cut as validation advises.

    Equal shares are a candidate too, so that the weights do no harm. One feature has nothing to be weighed against.
    """
    warm = known.warm
    if len(warm.content.blocks) == 1:
        return None
    likely = learn_kernel(known.final or warm, rng, powers=(2,), steps=16, rate=0.5).shares[0, :-1].astype(np.float64)
    choices = [np.where(likely >= cut * likely.max(), likely**_PULL, 0) for cut in _CUTS] + [np.ones(len(likely))]
    distinct = dict.fromkeys(tuple(choice / choice.sum()) for choice in choices)
    candidates = [_with_shares(np.array(shares), warm.content) for shares in distinct]
    if known.validation is None:
        return candidates[0]
    validation = known.validation.at_most(_MOST_ITEMS)
    validation = replace(validation, users=validation.users[:: math.ceil(len(validation.users) / _MOST_USERS)])
    values = np.array([_value(weights, warm, validation, copy.deepcopy(rng)) for weights in candidates])
    values[0] *= _MARGIN
    return candidates[int(np.nan_to_num(values).argmax())]


def _with_shares(shares: np.ndarray, content: Content) -> FeatureWeights:
    """The scales bring the features to one size first, and keep the sum of that over those that stay."""
    squares = ((block.values * block.values).sum(axis=1) for block in content.blocks)
    sizes = np.array([rows[rows > 0].mean() if rows.any() else 1 for rows in squares])
    scales = np.sqrt(shares * np.count_nonzero(shares) / sizes)
    # Every cell would copy a large catalogue's vectors to scale them. A common factor near 1 does little harm.
    large = [scale for scale, block in zip(scales, content.blocks, strict=True) if block.values.dtype == np.float32]
    return FeatureWeights(shares, scales / large[0] if large and 1 / _NEAR_ONE <= large[0] <= _NEAR_ONE else scales)


def _value(weights: FeatureWeights, warm: Warm, validation: Validation, rng: Generator) -> float:
    scale = Weighing(weights)
    fitted = fit_on(_JUDGE, Training(replace(warm, content=scale(warm.content))), rng)
    return validation_value(fitted(scale(validation.content)), validation, DEFAULT_METRIC)


@dataclass(frozen=True)
class Weighed:
    """`method`, given content that is weighed by the trial's feature weights."""

    method: Method

    @property
    def refits(self) -> bool:
        return Traits.of(self.method).refits

    def fit(self, train: Training, rng: Generator) -> Transfer:
        if (weights := train.feature_weights) is None:
            return self.method.fit(train, rng)
        scale = Weighing(weights)
        fitted = fit_on(self.method, train.with_content(scale), rng)
        return Chosen(chain(scale, fitted.transfer), fitted.params, fitted.before and chain(scale, fitted.before))


@dataclass(frozen=True, eq=False)
class Weighing:
    """The step that scales each feature of some content by its weight, and drops the features without a share."""

    weights: FeatureWeights

    def __call__(self, content: Content) -> Content:
        scales = map(float, self.weights.scales)
        kept = ((block, scale) for block, scale in zip(content.blocks, scales, strict=True) if scale)
        blocks = tuple(block if scale == 1 else replace(block, values=block.values * scale) for block, scale in kept)
        return read_only(Content(blocks, content.categories)).with_cache_of(content)
