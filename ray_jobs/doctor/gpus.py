"""Whether torch can use the GPUs that Ray hands out."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial

from newsprism.models.errors import NewsprismError
from newsprism.models.settings import Settings
from newsprism.ray_jobs.doctor.findings import FailedCheck, Finding, conclude, listed
from newsprism.ray_jobs.doctor.nodes import Node, ask
from newsprism.runtime.terminal import counted


def check_gpus(nodes: Sequence[Node], settings: Settings, timeout: float) -> list[Finding]:
    named = (settings.profiler, *[settings.commenter] * ("comment" in settings.tasks))
    return compare_gpus(nodes, ask(nodes, partial(_devices, named), timeout))


def compare_gpus(
    nodes: Sequence[Node], seen: Mapping[str, list[str] | FailedCheck]
) -> list[Finding]:
    """GPUs that Ray leaves out are no failure: they may be someone else's."""
    answers, usable, spare = dict(seen), Counter[str](), []
    for node in nodes:
        if isinstance(devices := seen[node.name], FailedCheck):
            continue
        usable.update(devices[: int(node.gpus)])
        if len(devices) > node.gpus:
            spare.append(node.name)
        elif len(devices) < node.gpus:
            answers[node.name] = FailedCheck(
                f"Ray has {counted(node.gpus, 'GPU')}, and torch finds {len(devices)}.",
                "Use a CUDA build of torch that the NVIDIA driver supports, or correct --num-gpus.",
            )
    passed = ", ".join(f"{count} x {name}" for name, count in usable.items()) or "none"
    passed += (
        f"; torch finds more than Ray on {listed(spare)}" if spare else "; Ray and torch agree"
    )
    return conclude("gpus", answers, passed)


def _devices(named: Sequence[str]) -> list[str]:
    """Ray hides no device from a task that asks for none. Each must run the bundled models."""
    import torch

    from newsprism.models.gpu_trial import try_models

    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    for device in (f"cuda:{index}" for index in range(count)):
        for model, failure in try_models(device, named).items():
            if failure:
                raise NewsprismError(f"the {model} failed on {device}: {failure}")
    return [torch.cuda.get_device_name(index) for index in range(count)]
