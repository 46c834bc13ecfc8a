"""Runs the application on a Ray of its own, on this machine."""

import asyncio
import errno
import logging
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from newsprism.models import catalog
from newsprism.models.errors import NewsprismError, UsageError
from newsprism.models.settings import Settings
from newsprism.runtime.cluster import connect
from newsprism.runtime.model_folders import localize
from newsprism.serve_deploy.config import ServeConfig

# Serve's defaults suit large machines. On a few cores, its polling, its own metrics and its
# hand-offs through threads and the object store take time from the models.
_TUNING = {
    "RAY_SERVE_CONTROL_LOOP_INTERVAL_S": "0.5",
    "RAY_SERVE_METRICS_EXPORT_INTERVAL_MS": "5000",
    "RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP": "0",
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",
    "RAY_SERVE_USE_GRPC_BY_DEFAULT": "1",
    "RAY_SERVE_REPLICA_GRPC_MAX_MESSAGE_LENGTH": str(2**31 - 1),
    "no_grpc_proxy": "127.0.0.1,localhost",
    "RAY_SERVE_LOG_TO_STDERR": "0",
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
}


@dataclass(frozen=True)
class Scale:
    """Each model runs on one to `workers` replicas, and sheds them `idle_s` after the load."""

    workers: int
    gpus_per_worker: float = 0
    ingress_replicas: int = 1
    idle_s: float = 60

    def options(self, settings: Settings) -> dict[str, dict[str, Any]]:
        model = {
            "ray_actor_options": {"num_cpus": 1, "num_gpus": self.gpus_per_worker},
            "autoscaling_config": {
                "min_replicas": 1,
                "max_replicas": self.workers,
                "target_ongoing_requests": 2,
                "metrics_interval_s": 1,
                "look_back_period_s": 4,
                "upscale_delay_s": 2,
                "downscale_delay_s": self.idle_s,
            },
        }
        # A second replica would only double the calls that are open at the endpoint.
        commenter = {"num_replicas": 1} if settings.calls_endpoint else model
        ingress = {"num_replicas": self.ingress_replicas}
        return {"profiler": model, "commenter": commenter, "ingress": ingress}


@dataclass(frozen=True)
class Server:
    url: str
    logs: Path

    def wait(self) -> None:
        """Block until interrupted. Serve replaces its replicas, but nothing replaces Ray itself."""
        import ray

        while any(node["Alive"] for node in ray.nodes()):
            time.sleep(5)
        raise NewsprismError(f"Ray has stopped; start the server again. Logs: {self.logs.parent}")


@contextmanager
def serving(config: ServeConfig, scale: Scale, host: str, port: int) -> Iterator[Server]:
    """Serve for the length of the block, which starts once the models are loaded.

    A KeyboardInterrupt in the block lets the calls in progress finish.
    """
    catalog.model_ids(localize(config.settings))  # a wrong name fails here, before Ray starts
    address, port = _free_address(host, port)
    os.environ.update({**_TUNING, **os.environ})  # Serve reads these on import, in every process
    with connect("local", workers=2 * scale.workers + scale.ingress_replicas):
        import ray
        from ray import serve

        from newsprism.serve_deploy.application import bind

        writes_here = "comment" in config.settings.tasks and not config.settings.calls_endpoint
        _check_gpus(scale.gpus_per_worker * (1 + writes_here))
        _free_address(host, port)  # again, since Ray took a while
        logging.getLogger("ray.serve").addFilter(lambda record: record.levelno >= logging.ERROR)
        context = ray.get_runtime_context()
        logs = Path(context.get_temp_dir(), context.get_session_name(), "logs", "serve")
        try:
            serve.start(proxy_location="Disabled", logging_config={"enable_access_log": False})
            application = bind(config, scale.options(config.settings), (address, port))
            ingress = serve.run(application, name="newsprism")
        except (RuntimeError, TimeoutError, ray.exceptions.RayError) as error:
            raise NewsprismError(f"the server did not start: {error}\nLogs: {logs}") from error
        try:
            yield Server(
                f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}", logs
            )
        except KeyboardInterrupt:
            # In a thread, since with Ray gone this would wait for ever.
            draining = threading.Thread(target=asyncio.run, args=[_drain(ingress)], daemon=True)
            draining.start()
            draining.join(config.limits.timeout_s)
            raise


async def _drain(ingress: Any) -> None:
    """Serve's own shutdown would cut off the calls in progress, which it cannot see."""
    await ingress.broadcast("drain").results_async(return_exceptions=True)


def _free_address(host: str, port: int) -> tuple[str, int]:
    """The ingress binds with SO_REUSEPORT, so a second server would share the first one's calls."""
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        with socket.socket(family) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind(address)
            return probe.getsockname()[:2]
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise UsageError(f"port {port} is in use. Choose another with --port.") from error
        raise UsageError(
            f"cannot listen on {host}:{port}: {error}. Check --host and --port."
        ) from error


def _check_gpus(needed: float) -> None:
    import ray

    if needed > (found := ray.cluster_resources().get("GPU", 0)):
        raise UsageError(
            f"one replica of each model needs {needed:g} GPUs in all, and this machine has "
            f"{found:g}. Lower --gpus-per-worker; a fraction lets replicas share a GPU."
        )
