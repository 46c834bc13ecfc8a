"""An object's bytes in chunks, decompressed if its first bytes say so, within limits."""

import gzip
import zlib
from collections.abc import Generator, Iterator
from typing import BinaryIO

import zstandard

from newsprism.runtime import storage
from newsprism.runtime.readers.records import DamagedObject

CHUNK_BYTES = 1 << 16

# News shrinks about 4 times. Past the free allowance, these ratios mark a compression bomb.
FREE_BYTES, MAX_BYTES_PER_BYTE = 1 << 30, 500
FREE_ROWS, MAX_ROWS_PER_BYTE = 1_000_000, 10
_CHECKED_AHEAD_BYTES = 16 << 20

_GZIP = b"\x1f\x8b"
_ZSTD = b"\x28\xb5\x2f\xfd"
_ZSTD_SKIPPABLE = b"\x2a\x4d\x18"
# The decompressor has no limit on its output, which can be 32,768 times its input.
_ZSTD_FEED_BYTES = 128


class _Bomb(DamagedObject):
    pass


def refuse_bomb(obj: storage.StoredObject) -> None:
    """Unpack a small object ahead of its reading, so that no work is spent on a bomb's rows."""
    if obj.size > _CHECKED_AHEAD_BYTES:
        return
    try:
        for _ in Unpacked(obj):
            pass
    except _Bomb:
        raise
    except DamagedObject:
        return  # the reading reports it, after the rows that come before it


class Unpacked:
    """One pass over an object's content, from a stored offset on (0 if it is compressed)."""

    def __init__(self, obj: storage.StoredObject, start: int = 0) -> None:
        self.compressed = False
        self._obj = obj
        self._start = start
        self._stored = self._bytes = self._rows = 0

    def __iter__(self) -> Generator[bytes, None, None]:
        with storage.open_object(self._obj) as stream:
            magic = b"" if self._start else stream.read(4)
            stream.seek(self._start)
            if magic.startswith(_GZIP):
                yield from self._checked("gzip", _gunzip(stream), stream)
            elif magic == _ZSTD or (magic[1:] == _ZSTD_SKIPPABLE and magic[0] >> 4 == 5):
                yield from self._checked("zstd", _unzstd(stream), stream)
            else:
                yield from iter(lambda: stream.read(CHUNK_BYTES), b"")

    def count_rows(self, rows: int) -> None:
        """Count rows toward the limit. Lines and JSON objects are counted unasked."""
        self._rows += rows
        if self.compressed and (
            self._bytes > max(FREE_BYTES, MAX_BYTES_PER_BYTE * self._stored)
            or self._rows > max(FREE_ROWS, MAX_ROWS_PER_BYTE * self._stored)
        ):
            raise _Bomb(
                f"{self._obj.url} looks like a compression bomb: {self._stored:,} bytes expand to "
                f"{self._bytes:,} bytes and {self._rows:,} rows.\n"
                "If it is genuine, decompress it first."
            )

    def _checked(self, codec: str, chunks: Iterator[bytes], stream: BinaryIO) -> Iterator[bytes]:
        self.compressed = True
        try:
            for chunk in chunks:
                self._stored = stream.tell()
                self._bytes += len(chunk)
                self.count_rows(max(map(chunk.count, (b"\n", b"\r", b"},"))))
                yield chunk
        except (EOFError, gzip.BadGzipFile, zlib.error, zstandard.ZstdError) as error:
            cause = "is cut off" if isinstance(error, EOFError) else f"cannot be read ({error})"
            raise DamagedObject(
                f"{self._obj.url} is damaged: its {codec} data {cause}.\n"
                "Let its upload finish, or replace it."
            ) from error


def _gunzip(stream: BinaryIO) -> Iterator[bytes]:
    with gzip.GzipFile(fileobj=stream) as file:
        yield from iter(lambda: file.read(CHUNK_BYTES), b"")


def _unzstd(stream: BinaryIO) -> Iterator[bytes]:
    """Frame by frame, because the library's stream reader takes a cut-off frame for the end."""
    decompressor = zstandard.ZstdDecompressor()
    frame: zstandard.ZstdDecompressionObj | None = None
    while data := stream.read(_ZSTD_FEED_BYTES):
        while data:
            frame = frame or decompressor.decompressobj()
            output, data = frame.decompress(data), b""
            for start in range(0, len(output), CHUNK_BYTES):
                yield output[start : start + CHUNK_BYTES]
            if frame.eof:
                data, frame = frame.unused_data, None
    if frame is not None:
        raise EOFError
