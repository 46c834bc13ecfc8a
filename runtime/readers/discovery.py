"""From the inputs that a user names to the objects that are to be read."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from newsprism.models.errors import UsageError
from newsprism.models.text.cleaning import replace_surrogates
from newsprism.runtime import storage
from newsprism.runtime.readers.records import listed
from newsprism.runtime.storage import StoredObject
from newsprism.runtime.storage.urls import Url, split_glob

KNOWN_TYPES = (
    ".jsonl, .json, .csv, .tsv, .parquet, .arrow, .xlsx, .txt, .html or .warc, "
    "also with .gz, .zst, .bz2 or .xz"
)

_SUFFIXES = {
    "jsonl": "jsonl ndjson jsonlines ldjson jl",
    "json": "json",
    "csv": "csv psv",
    "tsv": "tsv tab",
    "parquet": "parquet parq pq",
    "arrow": "arrow arrows feather",
    "xlsx": "xlsx xlsm",
    "txt": "txt",
    "html": "html htm xhtml",
    "warc": "warc wet",
}
_TYPES = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_COMPRESSED = re.compile(r"\.(?:gz|gzip|zst|zstd|bz2|xz)\Z")
_SUFFIX = re.compile(r"\.(\d*[a-z][a-z\d]*~?)\Z")
_MARKER = re.compile(
    r"thumbs\.db|desktop\.ini|.*_\$folder\$|~\$.*|dataset_(?:info|dict)\.json"
    r"|readme|licen[cs]e|copying|notice|changelog|makefile|dockerfile|manifest|\w+sums|success|done",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Found:
    """The objects to read, and those of a type that cannot be read; each sorted by URL."""

    objects: list[StoredObject]
    unknown: list[StoredObject]


def file_type(url: str) -> str | None:
    """A key of _SUFFIXES; "unnamed" with no suffix, so that the content decides; or None."""
    match = _SUFFIX.search(_COMPRESSED.sub("", url.rpartition("/")[2].lower()))
    return _TYPES.get(match[1]) if match else "unnamed"


def find_objects(inputs: Iterable[Url] | Url, *, exclude: Iterable[Url] = ()) -> Found:
    """Every object under these files, folders, prefixes and globs, each once.

    Hidden files and markers such as `_SUCCESS` are left out unless they are named, and so are
    the folders in `exclude`, such as the run's own output. Raises UsageError if an input matches
    nothing, or if there are files and none is of a known type.
    """
    inputs = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    excluded = tuple(storage.normalize(folder) + "/" for folder in exclude)
    found = distinct(sorted(obj for given in inputs for obj in visible_objects(given, excluded)))
    require_known_type(found)
    unknown = [replace(o, url=replace_surrogates(o.url)) for o in found if not is_readable(o)]
    return Found(sorted(filter(is_readable, found)), sorted(unknown))


def distinct(objects: Iterable[StoredObject]) -> list[StoredObject]:
    """Each file once. Of a file and the links to it, the first with a name that can be read."""
    unique: dict[str, StoredObject] = {}
    for obj in objects:
        target = obj.url if storage.is_s3(obj.url) else os.path.realpath(obj.url)
        if target not in unique or not is_readable(unique[target]):
            unique[target] = obj
    return list(unique.values())


def require_known_type(objects: list[StoredObject]) -> None:
    if objects and not any(map(is_readable, objects)):
        raise UsageError(
            f"no input file is of a known type (found: {listed([o.url for o in objects], 5, 200)})."
            f"\nA file's name must end in {KNOWN_TYPES}."
        )


def visible_objects(given: Url, excluded: tuple[str, ...] = ()) -> list[StoredObject]:
    """What one input stands for, without hidden files. Raises UsageError if it is absent."""
    url = storage.normalize(given)
    objects = storage.list_objects(url)
    literal = all(obj.url == url or obj.url.startswith(f"{url}/") for obj in objects)
    root, pattern = (url, []) if literal else split_glob(url)
    # Hugging Face saves a state.json beside each dataset_info.json.
    infos = (obj.url for obj in objects if obj.url.endswith("/dataset_info.json"))
    states = {info.removesuffix("dataset_info.json") + "state.json" for info in infos}
    outside = [obj for obj in objects if not obj.url.startswith(excluded)]
    if outside:
        shown = (obj for obj in outside if not _is_hidden(obj.url[len(root) :], pattern))
        return [obj for obj in shown if obj.url not in states]
    if objects:
        raise UsageError(f"no input matches {given}: it holds only the output.")
    remedy = "Check the path."
    if storage.is_s3(url) and not split_glob(url)[1]:
        remedy = f"A prefix is taken as a folder; for keys that only start so, write '{url}*'."
    raise UsageError(f"no input matches {given}: no file was found there.\n{remedy}")


def is_readable(obj: StoredObject) -> bool:
    # A name that is not UTF-8 could not be stored with the results.
    return file_type(obj.url) is not None and replace_surrogates(obj.url) == obj.url


def _is_hidden(path: str, pattern: list[str]) -> bool:
    """Whether a path below an input is bookkeeping, by the conventions of Unix and Hadoop."""
    *folders, name = path.split("/")
    asked = {part[:1] for part in pattern}
    marks = tuple(mark for mark in "._" if mark not in asked)
    return (
        any(folder.startswith(marks) for folder in folders)
        or (name.startswith(marks) and (name[0] == "." or file_type(name) in (None, "unnamed")))
        or _MARKER.fullmatch(name) is not None
    )
