"""Joins a Ray cluster, or starts a local Ray that stays on this machine."""

import logging
import math
import os
import secrets
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout, suppress
from functools import cache
from pathlib import Path
from typing import Any, TextIO, cast

from newsprism.models.errors import NewsprismError
from newsprism.runtime.home import newsprism_home

# Ray's helper actors and read tasks each reserve a CPU that they hardly use. Without spare
# logical CPUs, a pool with one actor per core never gets scheduled.
_SPARE_CPUS = 2
_CGROUPS, _OWN_CGROUP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_TEMPORARY_BYTES = 16 << 20


def cores() -> int:
    """The cores that this process may run on, within its container's CPU limit."""
    affinity = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = [*_limits("", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min([affinity or 1, *(math.ceil(quota / period) for quota, period in quotas)])


def memory_bytes() -> int:
    """This machine's memory, within its container's limit."""
    limits = [*_limits("", "memory.max"), *_limits("memory", "memory.limit_in_bytes")]
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *(n for (n,) in limits)])


def _limits(controller: str, *names: str) -> Iterator[list[int]]:
    """The numbers in these files, for this process's cgroup and each above it that sets a limit.

    Version 1 of cgroups has a folder for each controller, and version 2 has none.
    """
    groups = {Path("/")}
    with suppress(OSError):
        for _, controllers, path in (
            line.split(":", 2) for line in _OWN_CGROUP.read_text().splitlines()
        ):
            if controller in controllers.split(","):
                groups |= {Path(path), *Path(path).parents}
    for group in groups:
        folder = _CGROUPS / controller / group.relative_to("/")
        with suppress(OSError, ValueError):  # absent, or "max"
            numbers = [int(n) for name in names for n in (folder / name).read_text().split()]
            if min(numbers) > 0:
                yield numbers


@contextmanager
def connect(address: str | None = None, *, workers: int = 0, **options: Any) -> Iterator[None]:
    """Run the block on Ray: the caller's own session, the cluster at `address`, or a local one.

    Inside `ray job submit`, RAY_ADDRESS stands in for `address`. A local Ray has room for
    `workers` one-CPU workers, and `options` go to `ray.init`.
    """
    address = address or os.environ.get("RAY_ADDRESS")
    if is_connected():
        yield
    elif address and address != "local":
        with _session(address=address, **options):
            yield
    else:
        with _local_session(max(workers, cores()) + _SPARE_CPUS, options):
            yield


def is_connected() -> bool:
    return "ray" in sys.modules and sys.modules["ray"].is_initialized()


def is_private() -> bool:
    """Whether the connected Ray listens on loopback, so that no other machine can join it."""
    import ray

    host = (ray.get_runtime_context().gcs_address or "").rpartition(":")[0]
    return host.startswith("127.") or host in ("localhost", "[::1]")


def beside_driver() -> dict[str, Any]:
    """Options that keep a helper actor on this node, so that it outlives the loss of any other.

    Soft node affinity would not do: Ray moves such an actor off a head that has no CPUs.
    """
    import ray

    here = ray.get_runtime_context().get_node_id()
    return {"num_cpus": 0, "label_selector": {"ray.io/node-id": here}}


def off_the_head() -> dict[str, str]:
    """A label selector that keeps work which reserves no CPU off the nodes that offer none."""
    import ray

    bare = [n["NodeID"] for n in ray.nodes() if n["Alive"] and not n["Resources"].get("CPU")]
    return {"ray.io/node-id": f"!in({','.join(bare)})"} if bare else {}


@contextmanager
def _session(**options: Any) -> Iterator[None]:
    import ray

    on_term = signal.getsignal(signal.SIGTERM)
    with redirect_stdout(cast(TextIO, _OwnOutput(sys.stdout))):
        try:
            ray.init(**{"logging_level": logging.ERROR, "log_to_driver": False, **options})
        except Exception as error:  # Ray's time-outs include a bare Exception and a RuntimeError
            raise NewsprismError(_not_started(options["address"], error)) from error
        if callable(on_term) and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_term)  # Ray has put its own in place
        try:
            yield
        finally:
            ray.shutdown()


def _not_started(address: str, error: Exception) -> str:
    cause = str(error).strip().partition("\n")[0] or type(error).__name__  # a log may follow
    if address != "local":
        return f"could not reach Ray at {address}: {cause}"
    return (
        f"Ray did not start on this machine: {cause}\n"
        "If the machine is busy or short of memory, run the command again when it is not."
    )


class _OwnOutput:
    """Standard output belongs to a command's results, and Ray's threads print notices there."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        from_ray = threading.current_thread().name.startswith("ray_")
        return getattr(sys.stderr if from_ray else self._stream, name)


@contextmanager
def _local_session(cpus: int, options: Mapping[str, Any]) -> Iterator[None]:
    settings = {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # loopback on Linux too; read on import
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "disabled",
        "RAY_worker_niceness": "0",
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "NEWSPRISM_HOME": str(newsprism_home()),
        **_token(),
    }
    _require_temporary_space()
    with _private_home() as home, _environment({**settings, "HOME": home}):
        local = {"address": "local", "num_cpus": cpus, "include_dashboard": False}
        with _session(**{**local, **options}):
            yield


def _require_temporary_space() -> None:
    folder = os.environ.get("RAY_TMPDIR") or os.environ.get("TMPDIR") or "/tmp"
    if Path(folder).is_dir() and shutil.disk_usage(folder).free < _TEMPORARY_BYTES:
        raise NewsprismError(
            f"the temporary folder {folder} is full, so Ray cannot start.\n"
            "Free some space there, or set TMPDIR to another folder."
        )


@cache
def _token() -> dict[str, str]:
    """The user's Ray token, or a random one. Ray keeps the first that a process loads."""
    if os.environ.keys() & {"RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"}:
        return {}
    saved = Path("~/.ray/auth_token").expanduser()
    if saved.is_file():
        return {"RAY_AUTH_TOKEN_PATH": str(saved)}
    return {"RAY_AUTH_TOKEN": secrets.token_hex(32)}


@contextmanager
def _private_home() -> Iterator[str]:
    """A mirror of the user's home, plus the file without which Ray probes cloud metadata."""
    marker = "ray_bootstrap_config.yaml"
    with tempfile.TemporaryDirectory(prefix="newsprism-home-") as mirror:
        Path(mirror, marker).write_text("{}")
        with suppress(OSError, RuntimeError):  # a container's home may be missing or read-only
            (Path.home() / ".cache").mkdir(exist_ok=True)
        with suppress(OSError, RuntimeError):
            for entry in Path.home().iterdir():
                if entry.name not in (marker, ".ray"):
                    Path(mirror, entry.name).symlink_to(entry)
        yield mirror


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
