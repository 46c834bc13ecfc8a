"""From a model's name or path to its folder and its identity, without loading torch."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from newsprism.models.article import LANGUAGES, content_digest
from newsprism.models.errors import UsageError
from newsprism.models.settings import LLM, Settings

FORMAT_VERSION = 2
CONFIG_FILE = "config.json"
CARD_FILE = "README.md"
_BUNDLED = Path(__file__).parent / "weights"


def bundled_models(kind: str) -> dict[str, Path]:
    """These names win over a folder in the working directory, which `./fast` names."""
    return {path.name.removeprefix(f"{kind}-"): path for path in _BUNDLED.glob(f"{kind}-*")}


def locate(kind: str, name: str) -> list[Path]:
    """The model folders behind `name`: a bundled model, a folder, or a folder of folders.

    A model may be for one language, so a folder may hold one model folder for each. A model
    folder holds those that it kept from `--init` in `en/` or `zh/`.
    """
    bundled = bundled_models(kind)
    root = bundled.get(name) or Path(name).expanduser()
    configs = list(root.glob(CONFIG_FILE)) or sorted(root.glob(f"*/{CONFIG_FILE}"))
    if not configs:
        raise UsageError(
            f"no {kind} at {name!r}: it is neither a bundled model ({', '.join(sorted(bundled))}) "
            f"nor a folder with a {CONFIG_FILE}."
        )
    folders = [config.parent for config in configs]
    languages = [language(folder, kind) for folder in folders]
    if len(folders) > 1 and (None in languages or len(set(languages)) < len(languages)):
        raise UsageError(
            f"{name} holds two {kind}s for one language; name one, such as {folders[0]}."
        )
    kept = [
        folder / lang
        for folder, own in zip(folders, languages, strict=True)
        for lang in LANGUAGES
        if own and lang not in languages and (folder / lang / CONFIG_FILE).exists()
    ]
    return folders + kept


def locate_for(kind: str, name: str, lang: str | None) -> Path:
    """The one model folder behind `name` that reads `lang`. None means every language."""
    folders = locate(kind, name)
    for folder in folders:
        if language(folder, kind) in (None, lang) or (lang is None and len(folders) == 1):
            return folder
    if lang is None:
        raise UsageError(f"{name} has a {kind} for each language; choose one with --lang.")
    raise UsageError(f"{name} has no {kind} for the language {lang}.")


def language(folder: Path, kind: str) -> str | None:
    """The one language that a model reads, or None if it reads them all."""
    model = read_config(folder, kind).get("model")
    return model.get("lang") if isinstance(model, dict) else None


def read_config(folder: Path, kind: str) -> dict[str, Any]:
    """A model folder's config, once it is known to be of this kind and of a readable version."""
    try:
        config = json.loads((folder / CONFIG_FILE).read_text(encoding="utf-8"))
        found, version = config["kind"], int(config["format_version"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UsageError(f"{folder} is not a Newsprism model folder: {error!r}") from error
    if found != kind:
        raise UsageError(f"{folder} holds a {found}, not a {kind}.")
    if version > FORMAT_VERSION:
        raise UsageError(
            f"{folder} has model format {version}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade newsprism."
        )
    return config


def backbone(folder: Path, kind: str) -> dict[str, Any] | None:
    """The name and revision of the pretrained model that this one needs, if it needs one."""
    model = read_config(folder, kind).get("model")
    return model.get("backbone") if isinstance(model, dict) else None


def stand_ins(folders: Sequence[Path]) -> list[Path]:
    """The `fast` commenters that take the languages which a `fluent` one lacks."""
    own = {language(folder, "commenter") for folder in folders}
    if None in own or not any(backbone(folder, "commenter") for folder in folders):
        return []
    return [f for f in locate("commenter", "fast") if language(f, "commenter") not in own]


def model_id(kind: str, name: str) -> str:
    """`name@hash`. It follows the content: moving a folder or editing its card keeps it."""
    folders = locate(kind, name)
    digest = hashlib.sha256()
    for folder in folders + (stand_ins(folders) if kind == "commenter" else []):
        for path in sorted(folder.iterdir()):
            if path.suffix in (".json", ".safetensors") and not path.name.startswith("."):
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
    return f"{read_config(folders[0], kind)['name']}@{digest.hexdigest()[:12]}"


def model_ids(settings: Settings) -> dict[str, str | None]:
    """The `models` field of results made with these settings."""
    ids = {kind: model_id(kind, name) for kind, name in settings.models.items()}
    if "planner" in ids:
        ids["commenter"] = commenter_id(settings, settings.commenter)
    return {kind: ids.get(kind) for kind in ("profiler", "commenter", "guard")}


def commenter_id(settings: Settings, name: str) -> str:
    """Its hash covers the planner too, which decides what is written about."""
    planner = model_id("planner", settings.planner)
    if name == LLM:
        model = settings.llm_model
        return (
            f"{LLM}:{Path(model).name if Path(model).is_absolute() else model}@"
            + (content_digest(planner)[:12])
        )
    shown, _, digest = model_id("commenter", name).rpartition("@")
    return f"{shown}@{content_digest(digest, planner)[:12]}"
