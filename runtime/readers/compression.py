"""An object's bytes, unpacked if its first ones say so, within limits."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

from newsprism.runtime import storage
from newsprism.runtime.readers.records import DamagedObject

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CHUNK_BYTES = 1 << 16

# News shrinks about 4 times. Past the free allowance, these ratios mark a compression bomb.
FREE_BYTES, MAX_BYTES_PER_BYTE = 1 << 30, 500
FREE_ROWS, MAX_ROWS_PER_BYTE = 1_000_000, 10
_CHECKED_AHEAD_BYTES = 16 << 20

_CODECS: dict[bytes, Callable[[BinaryIO], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY|\x17rE)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": zstd.open,
}


@contextmanager
def open_content(obj: storage.StoredObject) -> Iterator[BinaryIO]:
    """The object's content. It is seekable only if the object is not compressed."""
    with storage.open_object(obj) as stored:
        start = stored.read(8)
        stored.seek(0)
        codec = next((codec for magic, codec in _CODECS.items() if re.match(magic, start)), None)
        if codec is None:
            yield stored
            return
        with codec(stored) as unpacked:
            # bz2 and lzma would take a corrupt later member for trailing junk, and end in silence.
            unpacked._buffer.raw._trailing_error = ()
            yield io.BufferedReader(_Checked(obj.url, stored, unpacked), CHUNK_BYTES)


def refuse_bomb(url: str, stored: int, size: int = 0, rows: int = 0) -> None:
    too_many_rows = rows > max(FREE_ROWS, MAX_ROWS_PER_BYTE * stored)
    if too_many_rows or size > max(FREE_BYTES, MAX_BYTES_PER_BYTE * stored):
        amount = f"{rows:,} rows" if too_many_rows else f"{size:,} bytes"
        raise DamagedObject(
            f"{url} looks like a compression bomb: {stored:,} bytes expand to {amount}.\n"
            "If it is genuine, decompress it first."
        )


def refuse_bomb_ahead(obj: storage.StoredObject) -> None:
    """Unpack a small object before it is read, so that no work is spent on a bomb's rows."""
    if obj.size <= _CHECKED_AHEAD_BYTES:
        # The reading reports corruption, after the rows that come before it.
        with suppress(_Corrupt), open_content(obj) as stream:
            while stream.read(CHUNK_BYTES):
                pass


class _Corrupt(DamagedObject):
    pass


class _Checked(io.RawIOBase):
    def __init__(self, url: str, stored: BinaryIO, unpacked: BinaryIO) -> None:
        self._url, self._stored, self._unpacked = url, stored, unpacked
        self._bytes = self._rows = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            chunk = self._unpacked.read(min(len(buffer), CHUNK_BYTES))
        except (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
            cause = "is cut off" if isinstance(error, EOFError) else f"cannot be read ({error})"
            raise _Corrupt.of(self._url, f"its compressed data {cause}") from error
        self._bytes += len(chunk)
        if self._bytes > MAX_ROWS_PER_BYTE * self._stored.tell():  # which news never reaches
            self._rows += max(map(chunk.count, (b"\n", b"\r", b"},")))
            refuse_bomb(self._url, self._stored.tell(), self._bytes, self._rows)
        buffer[: len(chunk)] = chunk
        return len(chunk)
