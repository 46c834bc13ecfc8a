"""One DDP step through Ray Train, with a worker on each node."""

import math
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from newsprism.ray_jobs.doctor.findings import FailedCheck, Finding
from newsprism.ray_jobs.doctor.nodes import DRIVER, Node, ask, silent
from newsprism.runtime.terminal import counted

_NETWORK = (
    "Open all ports between the nodes. If a host name resolves to loopback or the wrong network,\n"
    "set GLOO_SOCKET_IFNAME and NCCL_SOCKET_IFNAME on every node."
)


@dataclass(frozen=True)
class Placement:
    """The node of each rank."""

    nodes: tuple[Node, ...]
    gpu: bool

    @classmethod
    def over(cls, nodes: Sequence[Node]) -> "Placement":
        """On the GPU nodes if they can hold two ranks. A lone node takes two if it has room."""
        with_gpus = [node for node in nodes if min(node.cpus, node.gpus) >= 1]
        gpu = sum(int(min(node.cpus, node.gpus)) for node in with_gpus) >= 2
        chosen = with_gpus if gpu else [node for node in nodes if node.cpus >= 1]
        return cls(tuple(chosen) * (2 if len(chosen) == 1 and chosen[0].cpus >= 2 else 1), gpu)

    @property
    def backend(self) -> str:
        return "nccl" if self.gpu else "gloo"


def check_ddp(nodes: Sequence[Node], timeout: float) -> list[Finding]:
    import ray

    layout = Placement.over(nodes)
    if not layout.nodes:
        return [Finding("ddp", "no node has a whole CPU.", "Give a node --num-cpus 1 or more.")]
    # A thread cannot be stopped. A task can, and Ray Train's workers end with it.
    here = Node(ray.get_runtime_context().get_node_id(), DRIVER, 0, 0)
    ranks = ask([here], partial(_fit, layout), timeout)[DRIVER]
    if isinstance(ranks, FailedCheck):
        need = "CPU and GPU" if layout.gpu else "CPU"
        room = f"Each node needs a free {need}: see `ray status`.\n" * (ranks == silent(timeout))
        return [
            Finding("ddp", f"the {layout.backend} step failed: {ranks.problem}", room + _NETWORK)
        ]
    return [judge(layout, ranks)]


def judge(layout: Placement, ranks: Sequence[tuple[str, float]]) -> Finding:
    """`ranks` has each one's node id and gradient. Alone, rank r would have the gradient r + 1."""
    hosts, mean = {host for host, _ in ranks}, (len(layout.nodes) + 1) / 2
    step = f"{counted(len(ranks), 'worker')} on {counted(len(hosts), 'node')}"
    if hosts != {node.id for node in layout.nodes}:
        return Finding("ddp", f"Ray put {step}, not one on each.", "Install one Ray everywhere.")
    gradients = sorted({gradient for _, gradient in ranks})
    if len(gradients) > 1 or not math.isclose(gradients[0], mean, rel_tol=1e-4):
        problem = f"{step} got the gradients {gradients}, and not all {mean:g}."
        return Finding("ddp", problem, "Install one release of torch, and of NCCL, on every node.")
    return Finding("ddp", f"{step} took a {layout.backend} step, with equal gradients")


def _fit(layout: Placement) -> Any:
    import ray.train
    from ray.train.torch import TorchConfig, TorchTrainer
    from ray.train.v2.api.config import FailureConfig, ScalingConfig

    scaling = ScalingConfig(
        num_workers=len(layout.nodes),
        use_gpu=layout.gpu,
        resources_per_worker={"CPU": 1, "GPU": int(layout.gpu)},
        label_selector=[{"ray.io/node-id": node.id} for node in layout.nodes],
    )
    # No checkpoint is saved, so the nodes need not share this folder.
    with tempfile.TemporaryDirectory() as folder:
        trainer = TorchTrainer(
            _step,
            torch_config=TorchConfig(backend=layout.backend),
            scaling_config=scaling,
            run_config=ray.train.RunConfig(
                storage_path=folder,
                failure_config=FailureConfig(0, controller_failure_limit=0),
            ),
        )
        result: Any = trainer.fit()
    return result.return_value


def _step() -> Any:
    import ray.train.torch
    import torch
    from torch import distributed

    layer = torch.nn.Linear(1, 1, bias=False)
    model = ray.train.torch.prepare_model(layer)
    own = torch.full((1,), distributed.get_rank() + 1.0, device=ray.train.torch.get_device())
    model(own).backward()
    assert layer.weight.grad is not None
    answer = (ray.get_runtime_context().get_node_id(), layer.weight.grad.item())
    ranks: list[Any] = [None] * distributed.get_world_size()
    distributed.all_gather_object(ranks, answer)
    return ranks
