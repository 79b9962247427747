"""entmax, a softmax that gives exact zeros: Peters, Niculae and Martins, ACL 2019."""

from coldray.methods.neural.backend import Tensor, torch, with_derivative

_TOLERANCE, _MOST_ITERATIONS = 1e-4, 50
# So many numbers stay in a CPU's cache through all the iterations.
_BLOCK = 2**16


def entmax(logits: Tensor, alpha: float) -> Tensor:
    """max(0, (alpha - 1) x - t)^(1 / (alpha - 1)), with t such that each row sums to 1. For 1 < alpha ≤ 2."""
    blocks = logits.detach().split(len(logits) if logits.is_cuda else max(1, _BLOCK // logits.shape[1]))
    p = torch.cat([_solve((alpha - 1) * block, 1 / (alpha - 1)) for block in blocks])

    def backward(gradient: Tensor) -> Tensor:
        slope = _power(p, 2 - alpha)
        weighted = gradient * slope
        return weighted.addcmul_(slope, weighted.sum(1, keepdim=True) / slope.sum(1, keepdim=True), value=-1)

    return with_derivative(logits, p, backward)


def _solve(x: Tensor, power: float) -> Tensor:
    """Newton's method on t. The sum is convex in t, so from below the root it rises to it and never overshoots."""
    x = x - x.amax(1, keepdim=True)
    # Neither the largest entry nor, by Jensen's inequality, the mean can take more than the whole.
    t = (x.mean(1, keepdim=True) - x.shape[1] ** (-1 / power)).clamp(min=-1)
    excess = x.sub_(t).relu_()
    for _ in range(_MOST_ITERATIONS):
        slope = _power(excess, power - 1)
        p = excess if power == 1 else excess * slope
        total = p.sum(1, keepdim=True)
        if not total.max() > 1 + _TOLERANCE:
            break
        excess.sub_(((total - 1) / (power * slope.sum(1, keepdim=True))).relu_()).relu_()
    return p / total


def _power(values: Tensor, exponent: float) -> Tensor:
    """Of values from 0 up, where 0 stays 0."""
    return values.pow(exponent) if exponent else values.sign()
