"""Two gloo workers against one, for both models."""

from contextlib import ExitStack
from random import Random
from unittest.mock import patch

import pytest
import torch
from torch.testing import assert_close

from newsprism.runtime.training.learner import Learner
from newsprism.runtime.training.recipe import Schedule
from tests.backbones import write_encoder
from tests.fiction import mean_loss, tiny_commenter, tiny_profiler

CPU = torch.device("cpu")
BUILDERS = {"profiler": tiny_profiler, "commenter": tiny_commenter}


def without_noise():
    """Training with every random draw fixed, so that both sides compute the same function."""
    patches = ExitStack()
    patches.enter_context(patch("torch.randn_like", torch.ones_like))
    patches.enter_context(patch("torch.Tensor.exponential_", lambda self: self.fill_(1)))
    patches.enter_context(patch("torch.Tensor.multinomial", lambda p, _: p.argmax(1, True)))
    return patches


def gradients(model):
    return {name: parameter.grad.clone() for name, parameter in model.named_parameters()}


@pytest.fixture(scope="module")
def ranks(ray_address, tmp_path_factory):
    """The starting models, and what each of two Ray Train workers made of them."""
    from ray.train import RunConfig, ScalingConfig, get_context
    from ray.train.torch import TorchTrainer

    folder = tmp_path_factory.mktemp("ranks")
    models = {kind: build() for kind, build in BUILDERS.items()}
    backbone = {"name": write_encoder(tmp_path_factory.mktemp("encoder")), "layers": 2}
    models["tuned"] = tiny_profiler(backbone=backbone, tuning={"layers": 2, "dropout": 0})

    def worker():
        rank, found = get_context().get_world_rank(), {}
        torch.manual_seed(rank)
        for kind, (model, examples) in models.items():
            learner = Learner(model, Schedule(), CPU)
            own = examples[:1] if rank else examples[1:]

            with without_noise():
                found[kind, "loss"] = learner.backward(own)
                found[kind, "uneven"] = gradients(model)
                learner.backward(own, counted=rank == 0)
                found[kind, "idle"] = gradients(model)

            for step in range(4):
                learner.backward(own, counted=rank == 0 or step < 2)
                learner.update(0.5)
            found[kind, "weights"] = model.state_dict()
        torch.save(found, folder / f"{rank}.pt")

    TorchTrainer(
        worker,
        scaling_config=ScalingConfig(num_workers=2),
        run_config=RunConfig(storage_path=str(folder)),
    ).fit()
    return models, [torch.load(folder / f"{rank}.pt") for rank in range(2)]


@pytest.mark.parametrize("kind", [*BUILDERS, "tuned"])
@pytest.mark.parametrize(("case", "first"), [("uneven", 0), ("idle", 1)])
def test_two_workers_gradient_matches_one_workers(ranks, kind, case, first):
    models, found = ranks
    model, examples = models[kind]
    model.zero_grad()
    with without_noise():
        loss = mean_loss(model, examples[first:])
    loss.backward()
    for rank in found:
        assert_close(rank[kind, case], gradients(model), atol=1e-5, rtol=1e-4)
        assert first or rank[kind, "loss"] == pytest.approx(loss.item(), rel=1e-5)


@pytest.mark.parametrize("kind", [*BUILDERS, "tuned"])
def test_ranks_end_with_equal_weights(ranks, kind):
    models, (first, second) = ranks
    assert_close(first[kind, "weights"], second[kind, "weights"], atol=0, rtol=0)
    start = models[kind][0].state_dict()
    assert any(not value.equal(start[name]) for name, value in first[kind, "weights"].items())


@pytest.mark.parametrize("kind", BUILDERS)
def test_a_restored_learner_takes_the_same_next_step(kind, tmp_path):
    def step(learner):
        torch.manual_seed(1)
        learner.backward(examples)
        learner.update(0.5)

    (model, examples), (other, _) = BUILDERS[kind](), BUILDERS[kind]()
    original, restored = (Learner(m, Schedule(average=0.9), CPU) for m in (model, other))
    step(original)
    original.save(tmp_path / "state")
    restored.restore(tmp_path / "state")
    step(original)
    step(restored)
    assert_close(restored.snapshot().state_dict(), original.snapshot().state_dict())


@pytest.mark.parametrize("kind", BUILDERS)
@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_mixed_precision_gives_nearly_the_same_gradient(kind, precision):
    model, examples = BUILDERS[kind]()
    learner = Learner(model, Schedule(precision=precision), CPU)
    with without_noise():
        mean_loss(model, examples).backward()
        exact = gradients(model)
        # As in training, float16 lowers its loss scale until nothing overflows.
        for _ in range(16):
            learner.backward(examples)
            mixed = gradients(model)
            if all(gradient.isfinite().all() for gradient in mixed.values()):
                break
            learner.update(0.5)
    exact, mixed = (torch.cat([g.flatten() for g in own.values()]) for own in (exact, mixed))
    assert torch.cosine_similarity(exact, mixed, 0) > 0.95


def test_a_resumed_pass_goes_on_with_the_batches_that_it_had_not_taken():
    model, examples = tiny_profiler()
    learner = Learner(model, Schedule(batch_size=2), CPU)
    whole = list(learner.batches(examples * 2, Random(1)))
    resumed = learner.batches(examples * 2, Random(1))
    learner.skip(resumed, sum(map(len, whole[:2])))
    assert list(resumed) == whole[2:] != []
    learner.skip(resumed, 5)  # past the end, as with another number of workers
