"""Puts the bundled models' pretrained backbones in a folder for NEWSPRISM_BACKBONES.

    python backbones.py list [NAME@COMMIT ...] | python backbones.py fetch FOLDER
    NEWSPRISM_BACKBONES=FOLDER python backbones.py check

`fetch` runs where newsprism is not installed, so each step has its own imports.
"""

import argparse
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

_PIN = re.compile(r"(\w[\w.-]*/\w[\w.-]*)@([0-9a-f]{40})")
# A hub repository may hold its weights several times over, for other frameworks.
_FILES = ["*.json", "*.model", "*.safetensors", "*.txt", "*.jinja", "README.md", "LICENSE*"]


def bundled() -> Iterator[tuple[str, Path]]:
    """The kind and folder of each model in the package."""
    from newsprism.models import catalog
    from newsprism.models.settings import KINDS

    for kind in KINDS:
        for name in sorted(catalog.bundled_models(kind)):
            for folder in catalog.locate(kind, name):
                yield kind, folder


def needed() -> list[str]:
    from newsprism.models import catalog

    backbones = (catalog.backbone(folder, kind) for kind, folder in bundled())
    return [f"{each['name']}@{each.get('revision')}" for each in backbones if each]


def commits(pins: Iterable[str]) -> dict[str, str]:
    """Each backbone's commit, by name. The folder has room for one commit of each."""
    found: dict[str, str] = {}
    for pin in sorted(pins):
        if not (match := _PIN.fullmatch(pin)):
            sys.exit(f"error: {pin} is not OWNER/MODEL@COMMIT, with a commit of 40 hex digits.")
        name, commit = match.groups()
        if found.setdefault(name, commit) != commit:
            sys.exit(f"error: {name} is needed at both {found[name]} and {commit}.")
    return found


def fetch(pins: Iterable[str], folder: Path) -> None:
    from huggingface_hub import snapshot_download

    folder.mkdir(parents=True, exist_ok=True)
    for name, commit in commits(pins).items():
        target = folder / name
        snapshot_download(
            name, revision=commit, local_dir=target, allow_patterns=_FILES, ignore_patterns="*/*"
        )
        shutil.rmtree(target / ".cache", ignore_errors=True)
        for path in target.iterdir():
            path.chmod(0o644)  # the image's user is not the one who downloads


def check() -> None:
    from newsprism.runtime.model_folders import check_backbones

    for kind, folder in bundled():
        check_backbones(kind, [folder])


def main() -> None:
    parser = argparse.ArgumentParser(description="The bundled models' backbones.")
    steps = parser.add_subparsers(dest="step", required=True)
    steps.add_parser("list", help="print NAME@COMMIT for each").add_argument("extra", nargs="*")
    steps.add_parser("fetch", help="download those on standard input").add_argument("folder")
    steps.add_parser("check", help="load each one as the models do")
    arguments = parser.parse_args()
    if arguments.step == "list":
        for name, commit in commits([*needed(), *arguments.extra]).items():
            print(f"{name}@{commit}")
    elif arguments.step == "fetch":
        fetch(sys.stdin.read().split(), Path(arguments.folder))
    else:
        check()


if __name__ == "__main__":
    main()
