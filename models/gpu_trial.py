"""Runs each bundled model once on a device, for `newsprism doctor`."""

from collections.abc import Container
from typing import Any

from newsprism.models import catalog
from newsprism.models.analyzer import LocalAnalyzer
from newsprism.models.article import Article
from newsprism.models.devices import usable_device
from newsprism.models.settings import Settings

_ARTICLES = (
    Article(
        title="Ferry returns",
        body="The Marlow ferry resumed on Monday after a month of repairs. Fares may rise in May.",
    ),
    Article(
        title="渡轮复航", body="湖城渡轮经过一个月的检修，于周一恢复运营。票价可能在五月上调。"
    ),
)


def try_models(device: str, pretrained: Container[str] = ()) -> dict[str, str | None]:
    """For each model, such as "profiler fast", why it failed, or None if it ran.

    A model that needs a backbone, and so perhaps a download, runs only if `pretrained` has its
    name. A card that torch has no kernels for raises UsageError, which names it.
    """
    usable_device(device)
    return {
        f"{kind} {name}": _failure(device, kind, name)
        for kind in ("profiler", "commenter")
        for name in sorted(catalog.bundled_models(kind))
        if name in pretrained
        or not any(catalog.backbone(f, kind) for f in catalog.locate(kind, name))
    }


def _failure(device: str, kind: str, name: str) -> str | None:
    task = "profile" if kind == "profiler" else "comment"
    options: dict[str, Any] = {"tasks": task, kind: name}
    try:
        LocalAnalyzer(Settings(**options), device).analyze(_ARTICLES)
    except Exception as error:  # CUDA's libraries have no error class in common
        return (str(error).strip() or repr(error)).splitlines()[0]
    return None
