"""Finds labelled data on disk or S3 and reads it as rows. It needs no Ray."""

import re
import tarfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from newsprism.models.errors import UsageError
from newsprism.models.profiler.corpus import newsdiscourse_row
from newsprism.ray_jobs.ingest import read_json_rows
from newsprism.runtime import storage
from newsprism.runtime.storage import StoredObject

_JSON_LINES = re.compile(r"\.(jsonl|ndjson)(\.gz|\.zst)?$", re.IGNORECASE)
_ARCHIVE = re.compile(r"\.(tar|tar\.gz|tgz)$", re.IGNORECASE)
_SPLIT = re.compile(r"(?:^|/)(train|validation|test)[/.]")


@dataclass(frozen=True)
class Part:
    """A JSON Lines file, a NewsDiscourse article with its labels, or one split of an archive."""

    file: StoredObject
    labels: StoredObject | None = None
    split: str | None = None

    def rows(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each row, after the words that say where it is."""
        if self.split:
            yield from self._archived()
        elif self.labels:
            text, labels = (storage.read_bytes(obj.url) for obj in (self.file, self.labels))
            yield _annotated(self.file.url, text, labels)
        else:
            for line, row in read_json_rows(self.file):
                yield f"{self.file.url} line {line}", row

    def _archived(self) -> Iterator[tuple[str, dict[str, Any]]]:
        files = {}
        try:
            with storage.open_object(self.file) as stream, tarfile.open(fileobj=stream) as archive:
                for member in archive:
                    wanted = member.isfile() and _split_of(member.name) == self.split
                    if wanted and "/." not in member.name and (file := archive.extractfile(member)):
                        files[member.name] = file.read()
        except (tarfile.TarError, EOFError) as error:
            raise UsageError(f"{self.file.url} is a damaged archive: {error}") from error
        for name in sorted(files):
            if name.endswith(".txt") and (labels := files.get(f"{name[:-4]}.ann")):
                yield _annotated(f"{name} in {self.file.url}", files[name], labels)


def find_parts(location: str, split: str, *, whole: bool) -> list[Part]:
    """The data at `location` for one split.

    A folder or archive is divided by the names train, validation and test. One that is not
    divided, or a single file, is taken if `whole`, and else gives nothing.
    """
    root = storage.normalize(location)
    objects = {obj.url: obj for obj in storage.list_objects(root)}
    if root in objects and _ARCHIVE.search(root):
        return [Part(objects[root], split=split)]
    parts = [
        Part(obj, objects.get(f"{url[:-4]}.ann"))
        for url, obj in objects.items()
        if _JSON_LINES.search(url) or (url.endswith(".txt") and f"{url[:-4]}.ann" in objects)
    ]
    if not parts:
        raise UsageError(
            f"no labelled data at {location}: expected .jsonl files, or NewsDiscourse's .txt "
            "and .ann files."
        )
    splits = [_split_of(part.file.url.removeprefix(root)) for part in parts]
    if root in objects or not any(splits) or any(mark in root for mark in "*?["):
        return parts if whole else []
    return [part for part, own in zip(parts, splits, strict=True) if own == split]


def read_rows(parts: Sequence[Part]) -> Iterator[tuple[str, dict[str, Any]]]:
    for part in parts:
        yield from part.rows()


def _split_of(path: str) -> str | None:
    match = _SPLIT.search(path)
    return match[1] if match else None


def _annotated(where: str, text: bytes, labels: bytes) -> tuple[str, dict[str, Any]]:
    try:
        return where, newsdiscourse_row(text.decode("utf-8-sig"), labels.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise UsageError(f"{where} is not UTF-8: {error}") from error
