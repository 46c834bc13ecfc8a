"""How much a model is given at once."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from newsprism.models.devices import in_batches, usable_device
from newsprism.models.errors import UsageError
from newsprism.models.gpu_trial import try_models

CPU = torch.device("cpu")


def batches_of(sizes, budget, device=CPU, most=None):
    """The batches that ran, where one of over `most` items runs out of memory."""
    ran = []

    def run(batch):
        if most is not None and len(batch) > most:
            raise torch.OutOfMemoryError
        ran.append(batch)
        return [-size for size in batch]

    assert in_batches(run, sizes, int, budget, device) == [-size for size in sizes]
    return ran


def test_like_sizes_run_together_and_an_oversized_item_runs_alone():
    assert batches_of([5, 1, 30, 2, 5, 3], 10) == [[1, 2, 3], [5, 5], [30]]


@given(st.lists(st.integers(1, 40)), st.integers(1, 100))
def test_no_batch_passes_the_budget_with_its_padding(sizes, budget):
    ran = batches_of(sizes, budget)
    assert sum(map(len, ran)) == len(sizes)
    assert all(len(batch) == 1 or max(batch) * len(batch) <= budget for batch in ran)


def test_a_gpu_takes_larger_batches():
    assert len(batches_of([5] * 8, 10, torch.device("cuda"))) == 1


def test_a_batch_that_runs_out_of_memory_is_halved_until_it_fits():
    assert batches_of([7, 6, 5, 4, 3, 2, 1], 100, most=2) == [[1], [2, 3], [4, 5], [6, 7]]


def test_one_item_that_does_not_fit_is_an_error():
    with pytest.raises(torch.OutOfMemoryError):
        batches_of([1, 2], 100, most=0)


def test_a_card_without_kernels_is_named(monkeypatch):
    def launch(*args, **kwargs):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    card = {"is_available": True, "device_count": 1, "get_device_name": "Tesla K80"}
    card |= {"get_device_capability": (3, 7), "get_arch_list": ["sm_80", "sm_90"]}
    for name, answer in card.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    monkeypatch.setattr(torch, "ones", launch)
    with pytest.raises(UsageError, match=r"no kernels for the Tesla K80 \(sm_37\).*sm_80, sm_90"):
        try_models("cuda:0")
    with pytest.raises(UsageError, match=r"cuda:1 was asked for.*only 1"):
        usable_device("cuda:1")


def test_a_trial_runs_each_model_and_gives_the_cause_of_a_failure(monkeypatch, tmp_path):
    monkeypatch.setenv("NEWSPRISM_BACKBONES", str(tmp_path))
    failures = try_models("cpu", ["accurate"])
    assert "is not a folder" in failures.pop("profiler accurate")
    assert failures == {"profiler fast": None, "commenter fast": None}
