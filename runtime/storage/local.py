"""Storage in a local or mounted folder."""

import errno
import io
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from stat import S_ISREG
from typing import Any, BinaryIO

from newsprism.runtime.storage.objects import (
    AlreadyExists,
    Forbidden,
    NotFound,
    ObjectChanged,
    StorageError,
    StoredObject,
)
from newsprism.runtime.storage.urls import matches

_UNFINISHED = ".newsprism-unfinished"
_ABSENT = (FileNotFoundError, NotADirectoryError)
_NO_LINKS = (errno.EPERM, errno.ENOTSUP, errno.ENOSYS)
_BAD_PATH = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EISDIR, errno.ENOTDIR, errno.EEXIST)


@contextmanager
def explained(action: str, url: str) -> Iterator[None]:
    """Turn the operating system's errors into ones that name the path and the remedy."""
    try:
        yield
    except OSError as error:
        message = f"cannot {action} {url}: {error.strerror or error}."
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            remedy = "The disk is full. Free some space and run the command again."
            raise StorageError(f"{message}\n{remedy}") from error
        if error.errno in _BAD_PATH:
            raise Forbidden(f"{message} Check the path and its permissions.") from error
        raise StorageError(message) from error


def _describe(url: str, status: os.stat_result) -> StoredObject:
    return StoredObject(url, status.st_size, f"{status.st_size}-{status.st_mtime_ns}")


def stat(url: str) -> StoredObject | None:
    with explained("read", url), suppress(*_ABSENT):
        status = Path(url).stat()
        if S_ISREG(status.st_mode):
            return _describe(url, status)
    return None


def list_under(url: str, pattern: list[str]) -> Iterator[StoredObject]:
    """Files under a folder that match `pattern`. Links are followed, but never in a circle."""
    pending: list[tuple[str, list[str], frozenset[str]]] = [(url, [], frozenset())]
    while pending:
        folder, above, visited = pending.pop()
        if (real := os.path.realpath(folder)) in visited:
            continue
        with explained("list", folder), suppress(*_ABSENT), os.scandir(folder) as entries:
            for entry in entries:
                names = [*above, entry.name]
                if entry.is_dir():
                    if matches(pattern, names, partly=True) and entry.name != "lost+found":
                        pending.append((entry.path, names, visited | {real}))
                elif (
                    matches(pattern, names)
                    and not entry.name.endswith(_UNFINISHED)
                    and (found := stat(entry.path))
                ):
                    yield found


class Reader(io.RawIOBase):
    """A file that is checked, after every read, to be still the version that was listed."""

    def __init__(self, obj: StoredObject) -> None:
        self._obj = obj
        self._file: io.FileIO | None = None
        with explained("read", obj.url):
            try:
                self._file = io.FileIO(obj.url)
            except _ABSENT as error:
                raise ObjectChanged.of(obj) from error

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        assert self._file
        return self._file.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        assert self._file
        with explained("read", self._obj.url):
            count = self._file.readinto(buffer)
            if _describe(self._obj.url, os.fstat(self._file.fileno())) != self._obj:
                raise ObjectChanged.of(self._obj)
        return count or 0

    def close(self) -> None:
        if self._file:
            self._file.close()
        super().close()


def read(url: str) -> bytes:
    with explained("read", url):
        try:
            return Path(url).read_bytes()
        except _ABSENT as error:
            raise NotFound(f"{url} does not exist.") from error


def write(url: str, source: BinaryIO, if_absent: bool) -> None:
    path = Path(url)
    draft = path.with_name(f".{uuid.uuid4().hex}{_UNFINISHED}")
    with explained("write", url):
        _make_folder(path.parent)
        try:
            _create(draft, source)
            if if_absent:
                _publish_once(draft, path)
            else:
                draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        _sync(path.parent)


def _create(path: Path, source: BinaryIO) -> None:
    with path.open("xb") as file:
        shutil.copyfileobj(source, file)
        file.flush()
        os.fsync(file.fileno())


def _publish_once(draft: Path, path: Path) -> None:
    """A hard link is both exclusive and atomic. A mount without links gets exclusive alone."""
    try:
        try:
            os.link(draft, path)
        except OSError as error:
            if error.errno not in _NO_LINKS:
                raise
            path.touch(exist_ok=False)
            draft.replace(path)
    except FileExistsError as error:
        # NFS may repeat a link call whose answer was lost, and then report our own file.
        if draft.stat().st_nlink < 2:
            raise AlreadyExists(f"{path} already exists.") from error


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        _sync(folder.parent)


def _sync(folder: Path) -> None:
    """Make a folder's entries survive a power cut, where the file system can."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def delete(urls: list[str]) -> None:
    for url in urls:
        with explained("delete", url):
            Path(url).unlink(missing_ok=True)
