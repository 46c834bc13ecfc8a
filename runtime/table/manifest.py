"""The numbered manifests that say what is committed.

Each lists one commit's changes, is created once by a conditional write, and is never deleted.
A snapshot of their sum keeps loading cheap; it can always be rebuilt.
"""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pydantic import TypeAdapter

from newsprism.models.errors import NewsprismError, UsageError
from newsprism.runtime import storage
from newsprism.runtime.table.folder import FORMAT_VERSION, OutputFolder, check_version

SNAPSHOT_EVERY = 16
RESTORE = "Restore it from a copy, or score into a new --output."


@dataclass(frozen=True, slots=True)
class Source:
    """An input object whose rows manifest `number` committed. --limit can leave it incomplete.

    `failed` counts the runs in a row in which some of its rows failed for a cause that may pass.
    All of its texts had arrived by the run `since`.
    """

    version: str
    recipe: str
    number: int
    complete: bool
    size: int | None = None
    failed: int = 0
    since: str = ""


@dataclass(frozen=True, slots=True)
class DataFile:
    """A Parquet file, sorted by source and position, with its row count for each source.

    `first` is at or before its first row: the first commit of the run that brought its rows,
    source and position. `commented` names the last `newsprism comment` that went through it.
    """

    rows: dict[str, int]
    first: tuple[int, str, int]
    size: int | None = None
    commented: str = ""


@dataclass
class Manifest:
    """One commit's changes, or the sum of all changes up to `number`.

    `unfinished` is the first commit of a run that has yet to make its last, or 0. Files whose
    names start with one of `abandoned` are from a commit that died.
    """

    format_version: int = FORMAT_VERSION
    number: int = 0
    summary: dict[str, Any] = field(default_factory=dict)
    recipes: dict[str, dict[str, Any]] = field(default_factory=dict)
    sources: dict[str, Source] = field(default_factory=dict)
    files: dict[str, DataFile] = field(default_factory=dict)
    removed_sources: list[str] = field(default_factory=list)
    removed_files: list[str] = field(default_factory=list)
    abandoned: list[str] = field(default_factory=list)
    unfinished: int = 0

    def rows_by_source(self, kind: str = "") -> Counter[str]:
        """Each source's rows in one table, or in both."""
        rows: Counter[str] = Counter()
        for path, file in self.files.items():
            if path.startswith(kind):
                rows.update(file.rows)
        return rows

    def kept_fields(self) -> list[str]:
        """The names that any committed source was scored with as --keep."""
        recipes = sorted({source.recipe for source in self.sources.values()})
        return list(dict.fromkeys(name for each in recipes for name in self.recipes[each]["keep"]))

    def apply(self, change: "Manifest") -> None:
        for name in change.removed_sources:
            self.sources.pop(name, None)
        for path in change.removed_files:
            self.files.pop(path, None)
        self.recipes |= change.recipes
        self.sources |= change.sources
        self.files |= change.files
        self.summary = change.summary or self.summary
        self.number, self.unfinished = change.number, change.unfinished
        self.format_version = FORMAT_VERSION


_JSON = TypeAdapter(Manifest)


def load(folder: OutputFolder) -> Manifest:
    """Everything that is committed now."""
    try:
        state = _read(folder.state("snapshot.json"))
    except (storage.NotFound, _Damaged):
        state = Manifest()
    for change in history(folder, after=state.number):
        state.apply(change)
    return state


def history(folder: OutputFolder, after: int = 0) -> Iterator[Manifest]:
    """Each commit's manifest, oldest first."""
    listed = folder.list_under(folder.state("manifests"))
    numbers = [int(match[1]) for obj in listed if (match := re.search(r"/(\d{8})\.json$", obj.url))]
    for number in range(after + 1, max(numbers, default=0) + 1):
        try:
            yield _read(_url(folder, number))
        except storage.NotFound as error:
            raise _Damaged(f"{_url(folder, number)} is missing. {RESTORE}") from error


def append(folder: OutputFolder, state: Manifest, change: Manifest) -> None:
    """Commit `change`, and apply it to `state`. Raises Overtaken if its number is taken."""
    try:
        storage.write_bytes(_url(folder, change.number), _sealed(change), if_absent=True)
    except storage.AlreadyExists as error:
        raise Overtaken.at(folder) from error
    state.apply(change)
    if state.number % SNAPSHOT_EVERY == 0:
        with suppress(storage.StorageError):  # the commit stands without it
            storage.write_bytes(folder.state("snapshot.json"), _sealed(state))


class Overtaken(NewsprismError):
    """Another run took the output over, so this one must not commit."""

    @classmethod
    def at(cls, folder: OutputFolder) -> "Overtaken":
        return cls(
            f"another run took over {folder.url}, so this one stopped.\n"
            "Run the command again when the other has ended."
        )


class _Damaged(UsageError):
    pass


def _url(folder: OutputFolder, number: int) -> str:
    return folder.state("manifests", f"{number:08}.json")


def _sealed(manifest: Manifest) -> bytes:
    body = _JSON.dump_json(manifest)[:-1]
    return body + _seal(body)


def _seal(body: bytes) -> bytes:
    """The last field of a manifest: a checksum of all that comes before it."""
    return f',"sha256":"{hashlib.sha256(body).hexdigest()}"}}'.encode()


def _read(url: str) -> Manifest:
    data = storage.read_bytes(url)
    try:
        fields = json.loads(data)
        version = int(fields["format_version"])
        manifest = _JSON.validate_python(fields) if version <= FORMAT_VERSION else Manifest()
    except (ValueError, KeyError, TypeError) as error:
        raise _Damaged(f"{url} is damaged. {RESTORE}") from error
    check_version(version, url)
    end = len(data) - len(_seal(b""))
    if (version > 1 or "sha256" in fields) and data[end:] != _seal(data[:end]):
        raise _Damaged(f"{url} was changed after it was written. {RESTORE}")
    return manifest
