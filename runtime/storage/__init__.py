"""Files and S3 objects behind one set of functions, addressed by plain URL strings.

Passing S3 errors are retried. Everything else raises a StorageError that names its cause.
S3 is configured as every AWS client is; boto3 is imported on the first s3:// URL.
"""

import io
import os
import uuid
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import BinaryIO

from newsprism.runtime.storage import local
from newsprism.runtime.storage.objects import (
    AccessError,
    AlreadyExists,
    Forbidden,
    NotFound,
    ObjectChanged,
    StorageError,
    StoredObject,
)
from newsprism.runtime.storage.urls import Url, is_s3, join, normalize, split_glob

__all__ = [
    "AccessError",
    "AlreadyExists",
    "Forbidden",
    "NotFound",
    "ObjectChanged",
    "StorageError",
    "StoredObject",
    "delete",
    "download_folder",
    "is_s3",
    "join",
    "list_objects",
    "normalize",
    "open_object",
    "read_bytes",
    "require_conditional_writes",
    "stat",
    "upload_folder",
    "write_bytes",
]

_BUFFER_BYTES = 1 << 18


def _backend(url: str) -> ModuleType:
    if not is_s3(url):
        return local
    from newsprism.runtime.storage import s3

    return s3


def stat(url: Url) -> StoredObject | None:
    """The object at exactly this URL, or None. A folder is not an object."""
    url = normalize(url)
    return _backend(url).stat(url)


def list_objects(url: Url) -> list[StoredObject]:
    """The objects that a file, folder, prefix or glob stands for, sorted; [] if there are none.

    Folders are listed to any depth, and a prefix is a folder: `news` does not match `news-old`.
    A name that exists is taken as it is, even if it holds `*`, `?` or `[`.
    """
    url = normalize(url)
    backend = _backend(url)
    exact = backend.stat(url)
    if exact and exact.size:
        return [exact]
    # Some tools mark an S3 folder with an empty object of the same name.
    found = sorted(backend.list_under(url, [])) or ([exact] if exact else [])
    folder, pattern = split_glob(url)
    if found or not pattern:
        return found
    return sorted(backend.list_under(folder, pattern))


def open_object(obj: StoredObject) -> BinaryIO:
    """A seekable stream of exactly this version. Reading any other raises ObjectChanged."""
    return io.BufferedReader(_backend(obj.url).Reader(obj), _BUFFER_BYTES)


def read_bytes(url: Url) -> bytes:
    """The whole of what is stored at `url` now. Raises NotFound."""
    url = normalize(url)
    return _backend(url).read(url)


def write_bytes(url: Url, data: bytes, *, if_absent: bool = False) -> None:
    """Store all of `data` or none of it, durably, creating folders as needed.

    With `if_absent`, exactly one of several writers succeeds and the rest get AlreadyExists.
    """
    url = normalize(url)
    _backend(url).write(url, io.BytesIO(data), if_absent)


def require_conditional_writes(folder: Url) -> None:
    """Refuse a store on which `if_absent` overwrites, by trying it on a hidden object."""
    if not is_s3(folder):
        return
    probe = join(folder, f".probe-{uuid.uuid4().hex}")
    write_bytes(probe, b"1", if_absent=True)
    try:
        write_bytes(probe, b"2", if_absent=True)
    except AlreadyExists:
        return
    finally:
        delete(probe)
    raise AccessError(
        f"cannot write to {folder}: the store ignores If-None-Match, so two runs could overwrite "
        "each other's results.\nUpgrade the store, or write to Amazon S3 or a folder."
    )


def delete(urls: Iterable[Url]) -> None:
    """Delete these objects. One that is already gone is no error."""
    if isinstance(urls, str | os.PathLike):
        urls = [urls]
    groups: dict[ModuleType, list[str]] = {}
    for url in map(normalize, urls):
        groups.setdefault(_backend(url), []).append(url)
    for backend, group in groups.items():
        backend.delete(group)


def download_folder(url: Url, folder: Url, objects: Iterable[StoredObject] | None = None) -> None:
    """Copy what is under `url`, or just these `objects` from its listing, to a local folder."""
    _copy_folder(normalize(url), normalize(folder), objects)


def upload_folder(folder: Url, url: Url) -> None:
    """Copy a local folder's files to `url`, replacing those of the same name."""
    _copy_folder(normalize(folder), normalize(url), None)


def _copy_folder(source: str, target: str, objects: Iterable[StoredObject] | None) -> None:
    objects = sorted(_backend(source).list_under(source, []) if objects is None else objects)
    if not objects:
        raise NotFound(f"there are no files under {source}.")
    # The smallest go last, so that a config or an index appears after what it describes.
    for obj in sorted(objects, key=lambda obj: -obj.size):
        name = obj.url.removeprefix(source)
        if ".." in Path(name).parts:
            raise AccessError(f"cannot copy {obj.url}: its name leads out of the folder.")
        with open_object(obj) as stream:
            _backend(target).write(join(target, name), stream, False)
