"""The output folder: where each thing in it lives, and which files are ours."""

import json
import re
from dataclasses import dataclass
from typing import Literal, Self

from newsprism.models.errors import UsageError
from newsprism.runtime import storage
from newsprism.runtime.storage.urls import Url

FORMAT_VERSION = 2

TableKind = Literal["articles", "rejects"]
TABLE_KINDS: tuple[TableKind, ...] = ("articles", "rejects")

_STATE = "_newsprism"
_DATA_FILE = re.compile(r"(?:articles|rejects)/run_date=[\d-]{10}/\d{8}-[\w-]+\.parquet")


@dataclass(frozen=True)
class OutputFolder:
    """`url` is normalized. Paths in manifests and receipts are relative to it."""

    url: str

    @classmethod
    def named(cls, given: Url) -> Self:
        return cls(storage.normalize(given))

    def at(self, path: str) -> str:
        return storage.join(self.url, path)

    def state(self, *names: str) -> str:
        return storage.join(self.url, _STATE, *names)

    def relative(self, url: str) -> str:
        return url.removeprefix(f"{self.url}/")

    def list_under(self, url: str) -> list[storage.StoredObject]:
        return [obj for obj in storage.list_objects(url) if obj.url.startswith(f"{url}/")]

    def owns(self, url: str) -> bool:
        """Whether this is one of the things that Newsprism writes here."""
        inside = url.startswith(f"{self.url}/")
        return inside and self.relative(url).partition("/")[0] in (
            *TABLE_KINDS,
            _STATE,
            "report.html",
        )

    def exists(self) -> bool:
        """Whether a run has ever started here. A format that is too new is refused."""
        return self.version() > 0

    def version(self) -> int:
        url = self.state("format.json")
        try:
            data = storage.read_bytes(url)
        except storage.NotFound:
            return 0
        try:
            version = int(json.loads(data)["format_version"])
        except (ValueError, KeyError, TypeError) as error:
            raise UsageError(f"{url} is damaged ({error!r}). Restore it from a copy.") from error
        check_version(version, self.url)
        return version

    def mark(self) -> None:
        """Say that this is an output of today's format, which older releases must leave alone."""
        marker = json.dumps({"format_version": FORMAT_VERSION})
        storage.write_bytes(self.state("format.json"), marker.encode())

    def vacant(self) -> bool:
        """True if a new output can be made here, and False if there is one. Otherwise raises."""
        if self.exists():
            return False
        if (found := storage.stat(self.url)) and (found.size or not storage.is_s3(self.url)):
            raise UsageError(f"{self.url} is a file. --output takes a folder.")
        if self.data_files():
            raise UsageError(
                f"{self.url} holds results, but not the {_STATE} folder that describes them.\n"
                "Restore that folder, or choose another --output."
            )
        return True

    def data_files(self) -> dict[str, storage.StoredObject]:
        """What a plain Parquet reader would see, by path."""
        files = {}
        for obj in (obj for kind in TABLE_KINDS for obj in self.list_under(self.at(kind))):
            path = self.relative(obj.url)
            if _DATA_FILE.fullmatch(path):
                files[path] = obj
            elif obj.size and not any(name[:1] in "._" for name in path.split("/")):
                raise UsageError(
                    f"{obj.url} was not written by Newsprism, and would be read as results.\n"
                    "Move it, or choose another --output."
                )
        return files


def kind_of(path: str) -> TableKind:
    return "rejects" if path.startswith("rejects") else "articles"


def check_version(version: int, url: str) -> None:
    if version > FORMAT_VERSION:
        raise UsageError(
            f"{url} has output format {version}, and this release knows up to {FORMAT_VERSION}. "
            "Upgrade newsprism."
        )
