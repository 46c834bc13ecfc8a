"""Model folders on S3, copied once to this machine, since models load from local files."""

import fcntl
import hashlib
import shutil
from collections.abc import Container, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from newsprism.models import catalog, hub
from newsprism.models.commenter.planner.topics import check_topics
from newsprism.models.errors import UsageError
from newsprism.models.settings import KINDS, LLM, Settings
from newsprism.runtime import storage
from newsprism.runtime.home import newsprism_home
from newsprism.runtime.storage.local import explained

_BARELY: dict[str, Any] = {"num_hidden_layers": 1, "dtype": "auto"}  # no weight is converted


def local_folder(name_or_url: str) -> str:
    """A local copy of an s3:// folder; a model's name or a local path is returned as it is.

    The copy is named for its objects' versions, so a changed model is fetched again, and a
    folder that another process is reading never changes.
    """
    if not storage.is_s3(name_or_url):
        return name_or_url
    url = storage.normalize(name_or_url)
    inside = (obj for obj in storage.list_objects(url) if obj.url.startswith(f"{url}/"))
    # Training leaves LANG.checkpoints beside each model of a folder that holds several.
    objects = [obj for obj in inside if ".checkpoints/" not in obj.url.removeprefix(url)]
    if not objects:
        raise UsageError(f"no model at {url}: it is not a folder with files in it.")
    listing = [(obj.url, obj.size, obj.version) for obj in objects]
    folder = newsprism_home() / "models" / hashlib.sha256(repr(listing).encode()).hexdigest()[:24]
    if folder.is_dir():
        return str(folder)
    with explained("write", str(folder)):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with folder.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # the system frees it if this process dies
            if not folder.is_dir():
                draft = folder.with_suffix(".partial")
                shutil.rmtree(draft, ignore_errors=True)
                storage.download_folder(url, draft, objects)
                draft.rename(folder)
    return str(folder)


def check_backbones(kind: str, folders: Iterable[Path]) -> None:
    """Fetch these models' pretrained backbones, or fail, before any worker needs them."""
    for folder in folders:
        if backbone := catalog.backbone(folder, kind):
            name, revision = backbone["name"], backbone.get("revision")
            hub.load_pretrained(name, revision, causal=kind == "commenter", **_BARELY)


def require_backbones(settings: Settings, kinds: Container[str] = KINDS) -> None:
    """Fail, naming the option that does without it, if a needed backbone cannot be had here."""
    if "commenter" in kinds and "comment" in settings.tasks and settings.commenter == LLM:
        _require_llm(settings)
    if "planner" in (models := localize(settings).models):
        check_topics(replace(settings, planner=models["planner"]), ())
    for kind, name in models.items():
        if kind in kinds:
            folders = catalog.locate(kind, name)
            try:
                check_backbones(kind, folders)
            except UsageError as error:
                raise UsageError(f"{error}\nTo go on without it, pass --{kind} fast.") from error


def _require_llm(settings: Settings) -> None:
    if settings.llm_url:
        from newsprism.models.commenter.writers.llm.endpoint import Endpoint

        Endpoint(settings).check()
    else:
        hub.load_pretrained(settings.llm_model, causal=True, **_BARELY)


def localize(settings: Settings) -> Settings:
    """The same settings, with each model that the tasks need on this machine's disk."""
    folders: dict[str, Any] = {kind: local_folder(name) for kind, name in settings.models.items()}
    return replace(settings, **folders)


def make_settings(**given: Any) -> Settings:
    """`Settings.from_options`, for files on S3 too."""

    def read(name: str) -> bytes:
        try:
            return storage.read_bytes(storage.normalize(name))
        except storage.NotFound as error:
            raise FileNotFoundError(name) from error

    return Settings.from_options(read, **given)
