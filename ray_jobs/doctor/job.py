"""One run of `newsprism doctor`: every check, in order."""

import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from newsprism.models.errors import NewsprismError, UsageError
from newsprism.models.settings import Settings
from newsprism.ray_jobs.doctor.ddp import check_ddp
from newsprism.ray_jobs.doctor.findings import Finding
from newsprism.ray_jobs.doctor.gpus import check_gpus
from newsprism.ray_jobs.doctor.nodes import working_nodes
from newsprism.ray_jobs.doctor.software import check_models, check_release
from newsprism.ray_jobs.doctor.stores import check_storage
from newsprism.runtime import storage
from newsprism.runtime.cluster import connect
from newsprism.runtime.terminal import counted

_CONNECT_SECONDS = 90
_REACH_RAY = (
    "Use `ray job submit -- newsprism doctor`, or on one of the cluster's nodes\n"
    "--address HOST:PORT with the head's port (6379) and the cluster's RAY_AUTH_TOKEN."
)


def examine(
    address: str | None,
    urls: Sequence[str],
    settings: Settings,
    timeout: float,
    show: Callable[[Finding], None],
    abort: Callable[[Finding], None],
) -> None:
    """Show each finding as it comes. Each check has `timeout` seconds.

    Nothing can interrupt Ray's connecting, so if that hangs another thread calls `abort`.
    """
    if "://" in (address or ""):
        raise UsageError(f"--address cannot be a URL, as {address} is.\n{_REACH_RAY}")
    urls = list(dict.fromkeys(map(storage.normalize, urls)))
    patience = min(timeout, _CONNECT_SECONDS)
    stuck = Finding("ray", f"no answer from Ray in {patience:g} s.", _REACH_RAY)
    alarm = threading.Timer(patience, abort, [stuck])
    with ExitStack() as stack:
        alarm.start()
        try:
            stack.enter_context(connect(address))
        except NewsprismError as error:
            show(Finding("ray", str(error).splitlines()[0], _REACH_RAY))
            return
        finally:
            alarm.cancel()
        _check(urls, settings, timeout, show)


def _check(
    urls: Sequence[str], settings: Settings, timeout: float, show: Callable[[Finding], None]
) -> None:
    import ray

    nodes = working_nodes(ray.nodes())
    if not nodes:
        remedy = "Start a worker node. Under an autoscaler, set minReplicas to 1 for the check."
        show(Finding("ray", "no node has a CPU.", remedy))
        return
    cpus, gpus = sum(node.cpus for node in nodes), sum(node.gpus for node in nodes)
    size = f"{counted(len(nodes), 'node')} with {counted(cpus, 'CPU')} and {counted(gpus, 'GPU')}"
    show(Finding("ray", f"{size}, on Ray {ray.__version__}"))

    def report(findings: list[Finding]) -> None:
        for finding in findings:
            show(finding)

    report(check_release(nodes, timeout))
    for url in urls:
        report(check_storage(url, nodes, timeout))
    report(check_models(settings, nodes, timeout))
    report(check_gpus(nodes, settings, timeout))
    report(check_ddp(nodes, timeout))
