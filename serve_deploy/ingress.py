"""The deployment that runs the FastAPI application."""

from dataclasses import replace

import ray
from fastapi import FastAPI
from ray import serve
from ray.serve.handle import DeploymentHandle

from newsprism.models.errors import UsageError
from newsprism.runtime.model_folders import local_folder
from newsprism.runtime.process import settle
from newsprism.serve_deploy.api.app import create_app
from newsprism.serve_deploy.backend import Backend, ask
from newsprism.serve_deploy.config import ServeConfig
from newsprism.serve_deploy.listener import Listener
from newsprism.serve_deploy.metrics import Reporter, Totals
from newsprism.serve_deploy.quota.keys import open_store
from newsprism.serve_deploy.quota.sqlite_store import SqliteStore


@serve.ingress()
class Ingress:
    def __init__(
        self,
        config: ServeConfig,
        models: dict[str, DeploymentHandle],
        totals: DeploymentHandle | None,
        address: tuple[str, int] | None = None,
    ) -> None:
        store = open_store()
        nodes = sum(node["Alive"] for node in ray.nodes())
        if config.require_keys and isinstance(store, SqliteStore) and nodes > 1:
            raise UsageError(
                f"this cluster has {nodes} nodes, and each would keep keys and quotas of its own. "
                "Set NEWSPRISM_REDIS_URL on every node."
            )
        if planner := config.settings.models.get("planner"):  # the ingress reads its topics
            settings = replace(config.settings, planner=local_folder(planner))
            config = config.model_copy(update={"settings": settings})
        application = serve.get_replica_context().app_name
        if totals:
            reporter = Reporter(totals.add.remote, lambda: ask(totals.render))
        else:
            reporter = Reporter((own := Totals()).add, own.render)
        backend = Backend(config, models, lambda: _running_replicas(application), reporter)
        self._app = create_app(config, backend, store, reporter)
        if address:
            self._listener = Listener(self._app, address, config.limits.max_open_calls)
        settle()

    def __serve_build_asgi_app__(self) -> FastAPI:
        return self._app

    async def drain(self) -> None:
        await self._listener.close()


def _running_replicas(application: str) -> dict[str, int]:
    deployments = serve.status().applications[application].deployments
    return {
        name: sum(count for state, count in found.replica_states.items() if state == "RUNNING")
        for name, found in deployments.items()
    }
