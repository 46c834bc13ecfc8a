"""The numbered manifests that say what is committed.

Each lists one run's changes, is created once by a conditional write, and is never deleted.
A snapshot of their sum keeps loading cheap; it can always be rebuilt.
"""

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


@dataclass(frozen=True, slots=True)
class Source:
    """An input object whose rows manifest `number` committed. --limit can leave it incomplete."""

    version: str
    recipe: str
    number: int
    complete: bool


@dataclass(frozen=True, slots=True)
class DataFile:
    """A Parquet file, sorted by source and position, with its row count for each source.

    `first` is at or before its first row: the number that committed it, source and position.
    """

    rows: dict[str, int]
    first: tuple[int, str, int]


@dataclass
class Manifest:
    """One run's changes, or the sum of all changes up to `number`."""

    format_version: int = FORMAT_VERSION
    number: int = 0
    summary: dict[str, Any] = field(default_factory=dict)
    recipes: dict[str, dict[str, Any]] = field(default_factory=dict)
    sources: dict[str, Source] = field(default_factory=dict)
    files: dict[str, DataFile] = field(default_factory=dict)
    removed_sources: list[str] = field(default_factory=list)
    removed_files: list[str] = field(default_factory=list)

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
            del self.sources[name]
        for path in change.removed_files:
            del self.files[path]
        self.recipes |= change.recipes
        self.sources |= change.sources
        self.files |= change.files
        self.number, self.summary = change.number, change.summary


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
    """Each run's manifest, oldest first."""
    listed = folder.list_under(folder.state("manifests"))
    numbers = [int(match[1]) for obj in listed if (match := re.search(r"/(\d{8})\.json$", obj.url))]
    for number in range(after + 1, max(numbers, default=0) + 1):
        try:
            yield _read(_url(folder, number))
        except storage.NotFound as error:
            raise _Damaged(f"{_url(folder, number)} is missing. {_RESTORE}") from error


def append(folder: OutputFolder, state: Manifest, change: Manifest) -> None:
    """Commit `change`, and apply it to `state`. Raises Overtaken if its number is taken."""
    try:
        storage.write_bytes(_url(folder, change.number), _JSON.dump_json(change), if_absent=True)
    except storage.AlreadyExists as error:
        raise Overtaken.at(folder) from error
    state.apply(change)
    if state.number % SNAPSHOT_EVERY == 0:
        with suppress(storage.StorageError):  # the commit stands without it
            storage.write_bytes(folder.state("snapshot.json"), _JSON.dump_json(state))


class Overtaken(NewsprismError):
    """Another run took the output over, so this one must not commit."""

    @classmethod
    def at(cls, folder: OutputFolder) -> "Overtaken":
        return cls(
            f"another run took over {folder.url}, so this one committed nothing.\n"
            "Run the command again when the other has ended."
        )


class _Damaged(UsageError):
    pass


_RESTORE = "Restore it from a copy, or score into a new --output."


def _url(folder: OutputFolder, number: int) -> str:
    return folder.state("manifests", f"{number:08}.json")


def _read(url: str) -> Manifest:
    data = storage.read_bytes(url)
    try:
        fields = json.loads(data)
        version = int(fields["format_version"])
        manifest = _JSON.validate_python(fields) if version <= FORMAT_VERSION else Manifest()
    except (ValueError, KeyError, TypeError) as error:
        raise _Damaged(f"{url} is damaged. {_RESTORE}") from error
    check_version(version, url)
    return manifest
