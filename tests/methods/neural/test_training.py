"""The training loop, and what every neural method gets from it."""

from dataclasses import dataclass, replace
from itertools import islice, repeat

import numpy as np
import pytest
from scipy import sparse

from coldray.core.content import Block, Content
from coldray.core.fitting import fit_method
from coldray.core.training import Training, Warm
from coldray.donors import DONORS
from coldray.methods import METHODS
from coldray.methods.neural.backend import running
from coldray.methods.neural.inputs import Condenser
from coldray.methods.neural.layers import Sparse
from coldray.methods.neural.loop import Objective, Problem, Trainable
from coldray.methods.neural.negatives import Sampler
from coldray.methods.steps import chain
from coldray.utils.seeds import stream
from coldray.utils.threads import one_thread, threads
from tests.support import NEURAL, plan_of, planted_genres, quick, small, split_of

torch = pytest.importorskip("torch", reason='needs the extra neural: pip install ".[neural]"')
NAMES = [name for name in NEURAL if name in METHODS]


@pytest.fixture(scope="module")
def case(tables):
    known, task = split_of(plan_of(tables, features={"genres": "tags", "title": "text", "price": "number"}))
    with one_thread():
        scores = DONORS["als"](factors=8, iterations=4).fit(known.warm, stream(0))
    return known, scores, task.query.content


def scores_of(method, train, cold, seed=0):
    with one_thread():
        return method.fit(train, stream(seed))(cold).block(slice(None))


def test_every_neural_method_and_the_donor_find_planted_structure():
    budget = {"steps": 60, "batch": 128, "learning_rate": 0.02}
    methods = [{"name": name, "params": NEURAL[name] | budget} for name in NAMES]
    donors = [
        {"name": "lightgcn", "params": {"factors": 8, "steps": 60, "epochs": 0, "batch": 512, "learning_rate": 0.05}}
    ]
    results = quick(planted_genres(), methods=[*methods, "linmap"], donors=donors, split={"kind": "holdout"})
    auc = results.summary("auc").set_index("method")["mean"][[*NAMES, "linmap"]]
    assert auc.min() > 0.8, auc.to_dict()


@pytest.mark.parametrize("name", NAMES)
def test_an_item_scores_the_same_alone_and_among_others(case, name):
    known, donor, cold = case
    with one_thread():
        transfer = small(name).fit(Training(known.warm, donor), stream(0))
        among, alone = (transfer(items).block(slice(None)) for items in (cold, cold.take(slice(4, 5))))
    np.testing.assert_allclose(alone[:, 0], among[:, 4], atol=1e-5 * np.abs(among).max())


@pytest.mark.parametrize("name", NAMES)
def test_the_numpy_steps_compute_what_the_trained_network_does(case, name, monkeypatch):
    (known, donor, _), items, given = case, np.arange(60), []
    method = replace(small(name), steps=10, learning_rate=0.03, **{"swap": 1} if name == "heater" else {})
    with one_thread(), running():
        model = method.build(Training(known.warm, donor), Sampler(known.warm.interactions, 64, stream(0)), stream(0))
        method.train(model, 1)
        loss = "recommender_loss" if name == "gar" else "loss"
        monkeypatch.setattr(type(method), loss, lambda self, *arguments: given.extend(arguments))
        with torch.no_grad():
            user, found = model.users()[0].numpy(), chain(*model.items())(known.warm.content.take(items))
            model.objectives[0].loss(np.zeros_like(items), items)
    # What torch made of these items' content is among the arguments of the loss. GAR's has only scores.
    if name == "gar":
        expected, found = given[0][1].numpy(), found @ user
    else:
        expected = given[2 if name == "clcrec" else 1].flatten(end_dim=-2)[: len(items)].numpy()
    np.testing.assert_allclose(found, expected, atol=1e-5 * np.abs(expected).max())
    assert expected.std(axis=0).max() > 1e-3 * np.abs(expected).max()


def test_a_fit_follows_its_rng_alone_and_leaves_torch_as_it_was(case):
    known, donor, cold = case
    train, method = Training(known.warm, donor, known.validation), small("gar")
    first = scores_of(method, train, cold)
    torch.rand(1)
    state, count = torch.get_rng_state(), torch.get_num_threads()
    np.testing.assert_array_equal(scores_of(method, train, cold), first)
    assert not np.allclose(scores_of(method, train, cold, seed=1), first)
    assert torch.equal(torch.get_rng_state(), state) and torch.get_num_threads() == count


@pytest.mark.parametrize("count", [1, 2])
def test_torch_gets_as_many_threads_as_blas(count):
    with threads(count), running():
        assert torch.get_num_threads() == count


def test_a_loss_that_diverges_fails_its_cells_with_advice_and_the_others_are_kept(tables):
    wild = {"name": "clcrec", "params": NEURAL["clcrec"] | {"learning_rate": 1e9}}
    cells = quick(tables, methods=[wild, "linmap"], split={"kind": "holdout"}).cells().set_index("method")
    assert cells["status"][["clcrec", "linmap"]].tolist() == ["failed", "ok"]
    assert "the loss diverged" in cells["reason"]["clcrec"] and "learning_rate below 1e+09" in cells["reason"]["clcrec"]


def climbing():
    """A problem whose one weight rises at every step."""
    net = torch.nn.ParameterList([torch.zeros(())])
    return Problem(net, repeat((None, None)), [Objective(net, lambda users, items: -net[0])]), net[0]


def test_training_stops_once_it_gains_no_more_and_returns_to_its_best_state():
    (problem, weight), seen = climbing(), []

    def best_at_the_third_check():
        seen.append(weight.item())
        return -abs(len(seen) - 3)

    trainable = Trainable(steps=150)
    share = trainable.train_while_gaining(problem, 100, best_at_the_third_check)
    assert (len(seen), share, weight.item()) == (8, 30 / 150, seen[2]) and seen[2] < seen[-1]
    again, its_weight = climbing()
    trainable.train(again, 100, share)
    assert its_weight.item() == seen[2]


def test_the_budget_is_the_steps_or_the_epochs_whichever_is_more():
    trainable = Trainable(steps=50, epochs=2, batch=100)
    assert (trainable.budget(10), trainable.budget(10_000)) == (50, 200)


def test_a_refit_trains_on_all_data_for_as_long_as_validation_chose(case, monkeypatch):
    known, _, cold = case
    final = Warm(known.warm.weights[:, :90], known.warm.content.take(slice(90)))
    values, steps = iter([0.1, 0.3, *[0.2] * 5]), []

    @dataclass(frozen=True)
    class Counting(METHODS["two_tower"]):
        def build(self, train, sampler, rng):
            model = super().build(train, sampler, rng)
            return replace(model, batches=(steps.append(train.warm) or batch for batch in model.batches))

    monkeypatch.setattr("coldray.methods.neural.base.validation_value", lambda *arguments: next(values))
    fitted = fit_method(Counting(**NEURAL["two_tower"] | {"steps": 30}), replace(known, final=final), None, stream(0))
    assert not np.allclose(fitted(cold).block(slice(None)), fitted.rehearse(cold).block(slice(None)))
    assert steps == [known.warm] * 14 + [final] * 4

    steps.clear()
    fit_method(
        Counting(**NEURAL["two_tower"] | {"steps": 30}), replace(known, final=final, validation=None), None, stream(0)
    )
    assert steps == [final] * 30


@pytest.mark.parametrize("name", NAMES)
def test_a_tiny_catalogue_with_empty_rows_and_constant_content_gives_finite_scores(name):
    weights = sparse.csr_array(np.array([[1, 1, 1], [0, 0, 0], [1, 0, 0]], np.float32))
    words = sparse.csr_array(([1.0, 1.0], ([0, 1], [7, 7])), shape=(3, 300))
    content = Content((Block("a", "vector", np.ones((3, 1))), Block("b", "text", words)))
    warm = Warm(weights, content)
    donor = small("lightgcn").fit(warm, stream(0))
    assert np.isfinite(scores_of(small(name), Training(warm, donor), content)).all()


def test_an_svd_adds_no_noise_beyond_the_rank_of_the_warm_content():
    rng = np.random.default_rng(0)
    content = Content((Block("words", "text", sparse.csr_array(rng.random((3, 300))[np.arange(30) % 3])),))
    assert Condenser.of(content, 20, 0)(content).shape == (30, 3)


def test_batches_are_real_pairs_and_negatives_are_not(case):
    r = case[0].warm.interactions
    sampler = Sampler(r, 100, stream(0))
    users, items = np.hstack(list(islice(sampler.pairs(), r.nnz // 100)))
    assert len(set(zip(users, items, strict=True))) == r.nnz // 100 * 100 and r[users, items].all()
    assert r[users, sampler.negatives(users)].mean() < 0.002
    np.testing.assert_array_equal(sampler.has(users[:50], items[:50]), r.toarray()[np.ix_(users[:50], items[:50])] > 0)
    evenly, theirs = np.hstack(list(islice(sampler.pairs_by_user(), 100)))
    assert r[evenly, theirs].all() and abs(np.corrcoef(np.bincount(evenly), r.sum(axis=1))[0, 1]) < 0.2


@pytest.mark.parametrize("name", NAMES)
def test_every_tensor_of_a_step_is_on_the_device_that_it_began_on(case, name, monkeypatch):
    """The meta device refuses a tensor from the CPU as a GPU does. Autograd runs outside the device's context."""
    # A meta tensor has no value by which a loop could end early.
    monkeypatch.setattr(torch.Tensor, "__bool__", lambda tensor: tensor.is_meta or bool(tensor.item()))
    known, scores, _ = case
    wide = Block("words", "text", sparse.random_array((len(known.warm.content), 300), density=0.05, rng=0).tocsr())
    warm = replace(known.warm, content=Content((*known.warm.content.blocks, wide)))
    with torch.device("meta"):
        problem = small(name).build(Training(warm, scores), Sampler(warm.interactions, 16, stream(0)), stream(0))
        batch = next(problem.batches)
        losses = [objective.loss(*batch) for objective in problem.objectives]
    with OneDevice():
        sum(losses).backward()
    assert {one.grad.device.type for one in problem.network.parameters() if one.grad is not None} == {"meta"}


def test_the_backward_pass_of_a_sparse_product_stays_on_its_device():
    """This is all that `lightgcn` adds."""
    with torch.device("meta"):
        dense = torch.zeros(3, 2, requires_grad=True)
        product = Sparse(sparse.eye_array(3).tocsr()) @ dense
    with OneDevice():
        product.sum().backward()
    assert dense.grad.device.type == "meta"


class OneDevice(torch.utils._python_dispatch.TorchDispatchMode):
    """Refuses an operation on tensors of two devices, which some of the meta device's own would let pass."""

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        tensors = [one for one in arguments if isinstance(one, torch.Tensor) and one.ndim]
        assert len({one.device for one in tensors}) < 2, operation
        return operation(*arguments, **options or {})
