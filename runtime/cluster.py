"""Joins a Ray cluster, or starts a local Ray that stays on this machine."""

import logging
import os
import secrets
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from newsprism.models.errors import NewsprismError
from newsprism.runtime.home import newsprism_home

# Ray's helper actors and read tasks each reserve a CPU that they hardly use. Without spare
# logical CPUs, a pool with one actor per core never gets scheduled.
_SPARE_CPUS = 2


def cores() -> int:
    """The cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def connect(address: str | None = None, *, workers: int = 0, **options: Any) -> Iterator[None]:
    """Run the block on Ray: the caller's own session, the cluster at `address`, or a local one.

    Inside `ray job submit`, RAY_ADDRESS stands in for `address`. A local Ray has room for
    `workers` one-CPU workers, and `options` go to `ray.init`.
    """
    address = address or os.environ.get("RAY_ADDRESS")
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        yield
    elif address and address != "local":
        with _session(address=address, **options):
            yield
    else:
        with _local_session(max(workers, cores()) + _SPARE_CPUS, options):
            yield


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


@contextmanager
def _session(**options: Any) -> Iterator[None]:
    import ray

    with _notices_on_stderr():
        try:
            ray.init(**{"logging_level": logging.ERROR, "log_to_driver": False, **options})
        except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
            message = f"could not reach Ray at {options['address']}: {error}"
            raise NewsprismError(message) from error
        try:
            yield
        finally:
            ray.shutdown()


@contextmanager
def _notices_on_stderr() -> Iterator[None]:
    """Ray prints its nodes' notices on standard output, which belongs to a command's results."""
    # There is no public switch. If this name goes, they are merely printed there again.
    worker: Any = sys.modules.get("ray._private.worker")
    with ExitStack() as stack:
        if printer := getattr(worker, "print_to_stdstream", None):
            worker.print_to_stdstream = lambda data, **how: printer(data | {"is_err": True}, **how)
            stack.callback(setattr, worker, "print_to_stdstream", printer)
        yield


@contextmanager
def _local_session(cpus: int, options: Mapping[str, Any]) -> Iterator[None]:
    settings = {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # bind to loopback, on Linux too
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "disabled",
        "RAY_worker_niceness": "0",
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "NEWSPRISM_HOME": str(newsprism_home()),
        **_token(),
    }
    with _private_home() as home, _environment({**settings, "HOME": home}):
        from ray._private import ray_constants

        # Ray reads the loopback variable on import, which the caller may have done already.
        ray_constants.ENABLE_RAY_CLUSTER = False
        try:
            local = {"address": "local", "num_cpus": cpus, "include_dashboard": False}
            with _session(**{**local, **options}):
                yield
        finally:
            ray_constants.ENABLE_RAY_CLUSTER = sys.platform == "linux"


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
