"""Starts or joins a Ray, once a run has rows to read."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from newsprism.ray_jobs.score.capacity import Cluster, Engine
from newsprism.ray_jobs.score.progress import Progress
from newsprism.runtime.cluster import connect


@contextmanager
def open_ray(cluster: Cluster, progress: Progress) -> Iterator[Engine]:
    joined = "ray" in sys.modules and sys.modules["ray"].is_initialized()
    address = cluster.address or os.environ.get("RAY_ADDRESS") or "local"
    if not joined:
        progress.say(
            "Starting a local Ray." if address == "local" else f"Joining Ray at {address}."
        )
    with connect(cluster.address, workers=cluster.workers or 0):
        from newsprism.ray_jobs.score.engine import RayEngine

        yield RayEngine(cluster, progress, local=not joined and address == "local")
