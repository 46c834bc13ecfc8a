"""Where a model runs, in what precision, and how much it is given at once.

Importing this does not load torch.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import TYPE_CHECKING, TypeVar

from newsprism.models.errors import UsageError

if TYPE_CHECKING:
    import torch

ItemT = TypeVar("ItemT")
AnswerT = TypeVar("AnswerT")

_GPU_BATCH_FACTOR = 32  # a CPU's batch fits its cache, and a GPU's must hide its launch costs


def usable_device(name: str) -> torch.device:
    import torch

    try:
        device = torch.device(name)
    except RuntimeError as error:
        raise UsageError(f"device must be cpu, cuda or cuda:N, not {name!r}.") from error
    if device.type == "cuda":
        _check_gpu(device)
    return device


def _check_gpu(device: torch.device) -> None:
    """torch lists a card that it was not built for, and fails only at its first kernel."""
    import torch

    if not torch.cuda.is_available():
        raise UsageError("a GPU was asked for, and torch finds none on this machine.")
    if (device.index or 0) >= (count := torch.cuda.device_count()):
        raise UsageError(f"{device} was asked for, and torch finds only {count} on this machine.")
    try:
        torch.ones(1, device=device).add(1).item()
    except RuntimeError as error:
        if "no kernel image" not in str(error):
            raise
        major, minor = torch.cuda.get_device_capability(device)
        card = f"{torch.cuda.get_device_name(device)} (sm_{major}{minor})"
        raise UsageError(
            f"torch {torch.__version__} has no kernels for the {card}; "
            f"it was built for {', '.join(torch.cuda.get_arch_list())}.\n"
            "Install a build of torch that lists this card, or run on CPUs."
        ) from error


def backbone_type(device: torch.device) -> torch.dtype:
    """Pretrained transformers have activations that float16 barely holds."""
    import torch

    if device.type != "cuda":
        return torch.float32
    return torch.bfloat16 if torch.cuda.is_bf16_supported(False) else torch.float16


def tuning_type(device: torch.device) -> torch.dtype:
    """Under autocast, weights of another type would be cast anew at every step."""
    import torch

    mixed = device.type == "cpu" and torch.is_autocast_enabled("cpu")
    return torch.get_autocast_dtype("cpu") if mixed else backbone_type(device)


@contextmanager
def predicting(device: torch.device) -> Iterator[None]:
    """No gradients, and on a GPU half precision."""
    import torch

    with torch.inference_mode(), torch.autocast(device.type, torch.float16, device.type == "cuda"):
        yield


def steady_attention() -> AbstractContextManager[object]:
    """Without cuDNN's kernel, which plans anew for every shape. Ours seldom come twice."""
    from torch.nn.attention import SDPBackend, sdpa_kernel

    return sdpa_kernel(
        [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    )


def in_batches(
    run: Callable[[list[ItemT]], Sequence[AnswerT]],
    items: Sequence[ItemT],
    tokens: Callable[[ItemT], int],
    budget: int,
    device: torch.device | str,
) -> list[AnswerT]:
    """Each item's answer, in order. Items of like size run together, within a budget of tokens
    that counts padding. `budget` is a CPU's."""
    budget *= _GPU_BATCH_FACTOR if str(device).startswith("cuda") else 1
    batches: list[list[int]] = [[]]
    for size, index in sorted((tokens(item), index) for index, item in enumerate(items)):
        if batches[-1] and size * (len(batches[-1]) + 1) > budget:
            batches.append([])
        batches[-1].append(index)
    answers: dict[int, AnswerT] = {}
    for batch in filter(None, batches):
        answers.update(zip(batch, _halving(run, [items[at] for at in batch]), strict=True))
    return [answers[index] for index in range(len(items))]


def _halving(
    run: Callable[[list[ItemT]], Sequence[AnswerT]], batch: list[ItemT]
) -> Sequence[AnswerT]:
    if len(batch) == 1 or not (torch := sys.modules.get("torch")):
        return run(batch)
    with suppress(torch.OutOfMemoryError):
        return run(batch)
    # Outside the handler, whose traceback holds the failed batch's tensors.
    torch.cuda.empty_cache()
    half = len(batch) // 2
    return [*_halving(run, batch[:half]), *_halving(run, batch[half:])]
