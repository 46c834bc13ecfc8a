"""`newsprism serve`: the HTTP service on this machine."""

import signal
import sys
from contextlib import closing, suppress
from typing import Annotated, Any

from typer import Option

from newsprism.cli import options
from newsprism.models.errors import UsageError
from newsprism.models.settings import Settings
from newsprism.serve_deploy.quota.keys import open_store

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def _cap(text: str) -> Any:
    return Option(metavar="N", help=text, rich_help_panel="Caps on calls")


def _scale(text: str, least: int) -> Any:
    return Option(min=least, help=text, rich_help_panel="Scale")


@options.with_settings("comments", "seed")
def serve(
    settings: Settings,
    host: Annotated[str, Option(help="Address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free port.")] = 8000,
    keys: Annotated[bool, Option(help="Require a key, and hold it to its quota.")] = True,
    workers: Annotated[
        int | None, _scale("Most replicas of a model; by default the cores, memory allowing.", 1)
    ] = None,
    gpus_per_worker: Annotated[float, _scale("GPUs for each model replica.", 0)] = 0,
    ingress_replicas: Annotated[int, _scale("Replicas of the HTTP application.", 1)] = 1,
    idle_seconds: Annotated[float, _scale("How long spare replicas stay.", 0)] = 60,
    max_articles: Annotated[int | None, _cap("Articles; 64 by default.")] = None,
    max_characters: Annotated[int | None, _cap("For each article; 100,000 by default.")] = None,
    max_comments: Annotated[int | None, _cap("For each article; 10 by default.")] = None,
    max_body_bytes: Annotated[int | None, _cap("2 MiB by default.")] = None,
    max_open_calls: Annotated[int | None, _cap("Of one key at once; 64 by default.")] = None,
) -> None:
    """Serve both models over HTTP, with a page to try them, until Ctrl-C."""
    from pydantic import ValidationError

    from newsprism.runtime.model_folders import require_backbones
    from newsprism.runtime.scoring.loading import Models
    from newsprism.serve_deploy.config import Batching, Limits, ServeConfig
    from newsprism.serve_deploy.local import Scale, serving

    caps = {
        "max_articles": max_articles,
        "max_characters": max_characters,
        "max_comments": max_comments,
        "max_body_bytes": max_body_bytes,
        "max_open_calls": max_open_calls,
    }
    try:
        limits = Limits.model_validate({name: cap for name, cap in caps.items() if cap is not None})
    except ValidationError as invalid:
        error = invalid.errors()[0]
        flag = "--" + str(error["loc"][0]).replace("_", "-")
        raise UsageError(error["msg"].replace("Input", flag) + ".") from None
    config = ServeConfig(settings=settings, limits=limits, require_keys=keys)
    if gpus_per_worker:
        config = config.model_copy(update={"commenter_batch": Batching(max_articles=8)})
    workers = workers or Models.from_settings(settings).local_workers()
    scale = Scale(workers, gpus_per_worker, ingress_replicas, idle_seconds)
    advice = _key_advice() if keys else "No key is needed: anyone who can connect has no quota."

    with suppress(KeyboardInterrupt):
        require_backbones(settings)
        _stop_on_signals()
        print("Starting Ray and loading the models...", file=sys.stderr)
        with serving(config, scale, host, port) as server:
            print(
                f"Newsprism is ready at {server.url}\n"
                f"Try it there in a browser; the API reference is at {server.url}/docs\n{advice}",
                flush=True,
            )
            print(f"Logs: {server.logs}", file=sys.stderr)
            server.wait()


def _key_advice() -> str:
    with closing(open_store()) as store:
        store.check()
    return f"Make a key with: newsprism keys create NAME   (keys are kept in {store.location})"


def _stop_on_signals() -> None:
    def stop(*_: object) -> None:
        # A second signal ends this process at once, and Ray's processes end with it.
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        print("Stopping, once calls in progress are answered.", file=sys.stderr)
        raise KeyboardInterrupt

    for number in _STOP_SIGNALS:
        signal.signal(number, stop)
