"""Each loss against its formula, written out pair by pair in NumPy."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit, logsumexp

from coldray.donors import DONORS
from coldray.donors.lightgcn import adjacency
from coldray.methods import METHODS
from coldray.methods.neural.entmax import entmax
from coldray.methods.neural.layers import Sparse

torch = pytest.importorskip("torch", reason='needs the extra neural: pip install ".[neural]"')
PAIRS, SHARED, WIDTH = 5, 3, 4


def normal(*shapes):
    rng = np.random.default_rng(0)
    return [rng.normal(size=shape) for shape in shapes]


def softplus(x):
    return np.log1p(np.exp(x))


def unit(x):
    return x / np.linalg.norm(x, axis=-1, keepdims=True)


def check(loss, arguments, expected):
    assert loss(*map(torch.tensor, arguments)).item() == pytest.approx(expected, rel=1e-4)


def bisected(x, alpha):
    def p(t):
        return np.maximum((alpha - 1) * x - t, 0) ** (1 / (alpha - 1))

    low, high = (alpha - 1) * x.max() - 1, (alpha - 1) * x.max()
    for _ in range(60):
        low, high = (middle, high) if p(middle := (low + high) / 2).sum() > 1 else (low, middle)
    return p(low)


def test_heater():
    users, items, g, v = arguments = normal((PAIRS, WIDTH), *[(PAIRS + SHARED, WIDTH)] * 3)
    errors = [[(u @ items[i] - 1) ** 2, *((u @ j) ** 2 for j in items[PAIRS:])] for i, u in enumerate(users)]
    expected = np.mean(errors) + 0.3 * np.mean(np.linalg.norm(g - v, axis=1) ** 2)
    check(METHODS["heater"](negatives=SHARED, alpha=0.3).loss, arguments, expected)


def test_aldi():
    users, g, teacher_users, v = arguments = normal(*[(PAIRS, WIDTH), (2, PAIRS, WIDTH)] * 2)

    def soft(a, b):
        return -expit(b) * np.log(expit(a)) - expit(-b) * np.log(expit(-a))

    def of_pair(k):
        (si, sj), (ti, tj) = g[:, k] @ users[k], v[:, k] @ teacher_users[k]
        identity = soft(*(np.mean([x[0, k] @ (x[0, k] - j) for j in x[1]]) for x in (g, v)))
        return softplus(sj - si) + 0.7 * soft(si - sj, ti - tj) + 0.2 * identity + 0.4 * (abs(si - ti) + abs(sj - tj))

    check(METHODS["aldi"](alpha=0.7, beta=0.2, gamma=0.4).loss, arguments, np.mean([of_pair(k) for k in range(PAIRS)]))


def test_gar():
    scores, error = normal((3, PAIRS), (PAIRS, WIDTH))
    (real, generated, negative), gar = scores, METHODS["gar"](alpha=0.3, beta=0.2)
    check(gar.recommender_loss, [scores], -np.log(expit(real - 0.8 * generated - 0.2 * negative)).mean())
    check(
        gar.generator_loss, [scores[:2], error], -0.7 * np.log(expit(generated - real)).mean() + 0.3 * abs(error).mean()
    )


def test_clcrec():
    p, q, g, swapped, had = normal((PAIRS, WIDTH), *[(PAIRS + SHARED, WIDTH)] * 2, (PAIRS + SHARED, 1), (PAIRS, SHARED))
    swapped, had = swapped > 0, had > 0.5
    assert swapped.any() and had.any() and not swapped.all()

    def of_pair(i):
        slots = [i, *(PAIRS + k for k in range(SHARED) if not had[i, k])]
        of_content = np.array([unit(q[i]) @ unit(g[k]) for k in slots]) / 0.7
        of_user = np.array([p[i] @ (g[k] if swapped[k] else q[k]) for k in slots]) / 0.7
        size = np.linalg.norm(p[i]) + np.linalg.norm([q[i], *q[PAIRS:]], axis=1).mean()
        return 0.3 * (logsumexp(of_content) - of_content[0]) + 0.7 * (logsumexp(of_user) - of_user[0]) + 0.1 * size / 2

    method = METHODS["clcrec"](temperature=0.7, balance=0.3, penalty=0.1)
    check(method.loss, [p, q, g, swapped, had], np.mean([of_pair(i) for i in range(PAIRS)]))


def test_two_tower():
    users, items, had = normal((PAIRS, WIDTH), (PAIRS, WIDTH), (PAIRS, PAIRS))
    had, popularity = (had > 0.3) | np.eye(PAIRS, dtype=bool), np.arange(1.0, PAIRS + 1)
    z = users @ items.T / 0.4 - np.log(popularity / popularity.sum())
    expected = np.mean([logsumexp([z[i, i], *z[i, ~had[i]]]) - z[i, i] for i in range(PAIRS)])
    check(METHODS["two_tower"](temperature=0.4, correction=1).loss, [users, items, popularity, had], expected)


@pytest.mark.parametrize("alpha", [1, 1.5, 2])
def test_semco(alpha):
    users, items = arguments = normal((PAIRS, WIDTH), (PAIRS, WIDTH))

    def of_pair(i):
        z = items @ users[i] / 1.3
        if alpha == 1:
            return logsumexp(z) - z[i]
        p = bisected(z / 1.3, alpha)
        return p @ z - z[i] + (1 - (p**alpha).sum()) / (alpha * (alpha - 1))

    check(METHODS["semco"](alpha=alpha, temperature=1.3).loss, arguments, np.mean([of_pair(i) for i in range(PAIRS)]))


def test_lightgcn():
    (u, i, j), start = arguments = normal(*[(3, PAIRS, WIDTH)] * 2)
    of_pairs = [softplus(u[k] @ j[k] - u[k] @ i[k]) + 0.1 * (start[:, k] ** 2).sum() for k in range(PAIRS)]
    check(DONORS["lightgcn"](regularization=0.2).loss, arguments, np.mean(of_pairs))


def test_lightgcn_averages_the_powers_of_the_normalised_graph():
    r, (start,) = np.array([[1.0, 1, 0], [0, 1, 0]]), normal((5, WIDTH))
    links = np.block([[np.zeros((2, 2)), r], [r.T, np.zeros((3, 3))]])
    step = links / np.sqrt(np.outer(*[[2, 1, 1, 2, np.inf]] * 2))
    graph = Sparse(adjacency(sparse.csr_array(r)))
    found = DONORS["lightgcn"](layers=2).propagate(graph, torch.tensor(start, dtype=torch.float32))
    np.testing.assert_allclose(found, (start + step @ start + step @ step @ start) / 3, atol=1e-6)


def test_a_sparse_product_has_the_value_and_the_gradient_of_a_dense_one():
    matrix, right, outer = normal((6, 9), (9, WIDTH), (6, WIDTH))
    matrix[matrix < 0.5] = matrix[-1] = matrix[:, -1] = 0
    learnt = torch.tensor(right, dtype=torch.float32, requires_grad=True)
    product = Sparse(sparse.csr_array(matrix)) @ learnt
    (product * torch.tensor(outer)).sum().backward()
    np.testing.assert_allclose(product.detach(), matrix @ right, atol=1e-5)
    np.testing.assert_allclose(learnt.grad, matrix.T @ outer, atol=1e-5)


@pytest.mark.parametrize("alpha", [1.1, 1.5, 2])
@pytest.mark.parametrize("spread", [0, 0.005, 1, 100])
def test_entmax_agrees_with_a_bisection(alpha, spread):
    x = spread * normal((40, 2_000))[0]
    found, expected = entmax(torch.tensor(x, dtype=torch.float32), alpha), np.array([bisected(row, alpha) for row in x])
    assert np.abs(found.numpy() - expected).sum(axis=1).max() < 5e-4


@pytest.mark.parametrize("alpha", [1.3, 1.5, 2])
def test_the_gradient_of_entmax_agrees_with_differences_of_the_bisection(alpha):
    x, outer = normal(12, 12)
    learnt = torch.tensor(x[None], requires_grad=True)
    (entmax(learnt, alpha) * torch.tensor(outer)).sum().backward()
    expected = [(bisected(x + h, alpha) - bisected(x - h, alpha)) @ outer / 2e-6 for h in 1e-6 * np.eye(12)]
    np.testing.assert_allclose(learnt.grad[0], expected, atol=1e-3)
