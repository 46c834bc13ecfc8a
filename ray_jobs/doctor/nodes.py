"""The nodes that take work, and a way to run a probe on each without waiting for ever."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from newsprism.models.errors import NewsprismError
from newsprism.ray_jobs.doctor.findings import FailedCheck

T = TypeVar("T")

DRIVER = "the driver"
_SEE_LOGS = "Check that the node has this release and enough memory, and see Ray's logs there."


@dataclass(frozen=True)
class Node:
    id: str
    name: str
    cpus: float
    gpus: float


def working_nodes(table: Iterable[Mapping[str, Any]]) -> list[Node]:
    """The live nodes of `ray.nodes()` that have CPUs. Nodes of one host also show their ids."""
    rows = [row for row in table if row["Alive"] and row["Resources"].get("CPU")]
    hosts = Counter(row["NodeManagerHostname"] for row in rows)
    nodes = []
    for row in rows:
        host, resources = row["NodeManagerHostname"], row["Resources"]
        name = host if hosts[host] == 1 else f"{host}/{row['NodeID'][:8]}"
        nodes.append(Node(row["NodeID"], name, resources["CPU"], resources.get("GPU", 0)))
    return sorted(nodes, key=lambda node: node.name)


def ask(
    nodes: Sequence[Node], probe: Callable[[], T], timeout: float
) -> dict[str, T | FailedCheck]:
    """Each node's answer, by name. A probe reserves nothing, so a full cluster answers too."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    task: Any = ray.remote(num_cpus=0, max_retries=0)(attempt)
    asked = {
        node.name: task.options(
            scheduling_strategy=NodeAffinitySchedulingStrategy(node.id, soft=False)
        ).remote(probe)
        for node in nodes
    }
    ready, late = ray.wait(list(asked.values()), num_returns=len(asked), timeout=timeout)
    for answer in late:
        ray.cancel(answer, force=True)
    answers: dict[str, T | FailedCheck] = {}
    for name, answer in asked.items():
        try:
            answers[name] = ray.get(answer, timeout=timeout) if answer in ready else silent(timeout)
        except ray.exceptions.RayError as error:
            answers[name] = FailedCheck(_last_line(error), _SEE_LOGS)
    return answers


def ask_here(probe: Callable[[], T], timeout: float) -> T | FailedCheck:
    """The driver's own answer. A probe that hangs is left behind in its thread."""
    answers: list[T | FailedCheck] = []
    thread = threading.Thread(target=lambda: answers.append(attempt(probe)), daemon=True)
    thread.start()
    thread.join(timeout)
    return answers[0] if answers else silent(timeout)


def attempt(probe: Callable[[], T]) -> T | FailedCheck:
    try:
        return probe()
    except NewsprismError as error:
        return FailedCheck.of(error, "Every node needs the same files, variables and credentials.")
    except Exception as error:
        return FailedCheck(f"{type(error).__name__}: {_last_line(error)}", _SEE_LOGS)


def silent(timeout: float) -> FailedCheck:
    return FailedCheck(
        f"no answer in {timeout:g} s.",
        "Check the load, and that the nodes reach each other and the storage; or raise --timeout.",
    )


def _last_line(error: BaseException) -> str:
    return (str(error).strip() or repr(error)).splitlines()[-1]
