"""Binds the deployments into the application that `newsprism serve` and a config file deploy."""

from collections.abc import Mapping
from typing import Any

from ray import serve

from newsprism.serve_deploy.config import ServeConfig
from newsprism.serve_deploy.ingress import Ingress
from newsprism.serve_deploy.metrics import Totals
from newsprism.serve_deploy.replicas import CommenterReplica, ProfilerReplica

_SHARED = {
    "health_check_period_s": 3,
    "graceful_shutdown_wait_loop_s": 0.5,
    "max_constructor_retry_count": 3,
    # The audit log has a line for each call already.
    "logging_config": {"enable_access_log": False},
}
_DEPLOYMENTS: dict[str, dict[str, Any]] = {
    # The ingress takes far more calls than the models will queue, so that it is the one to refuse.
    "ingress": {"ray_actor_options": {"num_cpus": 0.25}, "max_ongoing_requests": 1024},
    # Callers take turns in a replica but not in Serve's queue, so calls should wait in the replica.
    "profiler": {"max_ongoing_requests": 256, "max_queued_requests": 128},
    "commenter": {"max_ongoing_requests": 256, "max_queued_requests": 128},
    "metrics": {"ray_actor_options": {"num_cpus": 0}, "max_ongoing_requests": 100},
}


def build(args: ServeConfig) -> serve.Application:
    """The `import_path` of a Serve config file, which sets each deployment's scale."""
    return bind(args, {})


def bind(
    config: ServeConfig,
    options: Mapping[str, Mapping[str, Any]],
    address: tuple[str, int] | None = None,
) -> serve.Application:
    """`options` are Serve's, by deployment. With an `address`, the ingress listens there."""

    def deployment(name: str, code: type) -> serve.Deployment:
        chosen = {**_SHARED, **_DEPLOYMENTS[name], **options.get(name, {})}
        return serve.deployment(code, name=name, **chosen)

    settings = config.settings
    models = {
        "profiler": deployment("profiler", ProfilerReplica).bind(settings, config.profiler_batch)
    }
    if "comment" in settings.tasks:
        commenter = deployment("commenter", CommenterReplica)
        models["commenter"] = commenter.bind(settings, config.commenter_batch)
    alone = options.get("ingress", {}).get("num_replicas") == 1
    totals = None if alone else deployment("metrics", Totals).bind()
    return deployment("ingress", Ingress).bind(config, models, totals, address)
