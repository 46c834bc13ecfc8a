"""Compares an output's files with its manifests, before anything in it is changed."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from newsprism.models.errors import UsageError
from newsprism.runtime import storage
from newsprism.runtime.table import manifest
from newsprism.runtime.table.folder import OutputFolder
from newsprism.runtime.table.manifest import DataFile, Manifest
from newsprism.runtime.table.staging import THREADS

# A commit announces itself here before it writes a file.
_INTENT = re.compile(r"(\d{8})-\w+-(\w{8})/")


@dataclass(frozen=True)
class Audit:
    missing: set[str]
    damaged: set[str]
    litter: list[str]  # provably superseded, or from a commit that died
    intents: dict[str, str]  # what such commits left in the staging area, and their files' prefix
    measured: dict[str, DataFile]  # files of format 1, with their sizes

    @property
    def lost(self) -> set[str]:
        return self.missing | self.damaged

    def require_whole(self, folder: OutputFolder) -> None:
        if self.lost:
            raise UsageError(
                f"{folder.at(min(self.lost))} is missing or damaged.\n"
                "Restore it, or run `newsprism score` again to redo its rows."
            )


def audit(folder: OutputFolder, state: Manifest) -> Audit:
    """Raises UsageError for a file that looks like ours, and that nothing accounts for."""
    present, root = folder.data_files(), folder.state("staging")
    intents = {
        obj.url: f"{match[1]}-{match[2]}"
        for obj in folder.list_under(root)
        if (match := _INTENT.match(obj.url.removeprefix(f"{root}/")))
    }
    litter = sorted(present.keys() - state.files.keys())
    _require_proof(folder, state, litter, set(intents.values()))
    held = {path: file for path, file in state.files.items() if path in present}
    unmeasured = [path for path, file in held.items() if file.size is None]
    with ThreadPoolExecutor(THREADS) as pool:
        whole = pool.map(_ends_as_parquet, (present[path] for path in unmeasured))
        measured = {
            path: replace(held[path], size=present[path].size)
            for path, is_whole in zip(unmeasured, whole, strict=True)
            if is_whole
        }
    damaged = {path for path, file in (held | measured).items() if file.size != present[path].size}
    return Audit(state.files.keys() - present.keys(), damaged, litter, intents, measured)


def _require_proof(folder: OutputFolder, state: Manifest, paths: list[str], dead: set[str]) -> None:
    names = {path: path.rpartition("/")[2] for path in paths}
    if not (unproven := {path for path in paths if not names[path].startswith(tuple(dead))}):
        return
    oldest = min(int(names[path][:8]) for path in unproven)
    for change in manifest.history(folder, after=max(0, oldest - 1)):
        unproven.difference_update(change.removed_files)
        unproven -= {path for path in unproven if names[path].startswith(tuple(change.abandoned))}
    if unproven:
        path = min(unproven)
        raise UsageError(
            f"no manifest names {folder.at(path)}, so manifest {int(names[path][:8])} is lost "
            f"or edited; the last is {state.number}. Nothing was changed.\n{manifest.RESTORE}"
        )


def _ends_as_parquet(obj: storage.StoredObject) -> bool:
    with storage.open_object(obj) as stream:
        stream.seek(-min(4, obj.size), os.SEEK_END)
        return obj.size > 4 and stream.read(4) == b"PAR1"
