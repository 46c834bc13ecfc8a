"""A text object as a stream in which ASCII bytes mean ASCII, whatever it was saved as."""

import codecs
import re
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from functools import cached_property

from newsprism.runtime.readers.compression import Unpacked
from newsprism.runtime.readers.cursor import Cursor, Row
from newsprism.runtime.readers.encodings import guess_encoding, marked_encoding
from newsprism.runtime.readers.pieces import Piece
from newsprism.runtime.readers.records import BadRow
from newsprism.runtime.storage import StoredObject

HEAD_BYTES = 1 << 18

# These are decoded row by row. The others reuse ASCII's bytes, so they are converted first.
_ASCII_SAFE = (None, "utf-8", "cp1252", "mac-roman")
_UNDECODABLE = "\uffff"
_FIRST_LINE_ENDS_IN_CR = re.compile(rb"[^\r\n]*\r+[^\r\n]")


def _mark_undecodable(error: UnicodeError) -> tuple[str | bytes, int]:
    assert isinstance(error, UnicodeDecodeError)
    if error.encoding == "gb18030" and error.object[error.start] == 0x80:
        return "€", error.start + 1  # as Chinese Windows writes it
    try:
        return codecs.lookup_error("surrogatepass")(error)
    except UnicodeError:
        return _UNDECODABLE, error.end


codecs.register_error("newsprism-mark", _mark_undecodable)


class TextSource:
    """Reads an object's start at once, since that decides how any piece of it is read.

    `head` is that start, converted like the rest, and `complete` says that there is no more.
    """

    def __init__(self, obj: StoredObject, *, utf8_expected: bool) -> None:
        self.obj = obj
        self._utf8_expected = utf8_expected
        self._pass = Unpacked(obj)
        content = bytearray()
        with closing(iter(self._pass)) as chunks:
            while len(content) < HEAD_BYTES and (chunk := next(chunks, None)):
                content += chunk
        self.content = bytes(content)
        self.compressed = self._pass.compressed
        self.complete = len(content) < HEAD_BYTES
        self._encoding: str | None
        self._encoding, self._mark_bytes = marked_encoding(self.content) or (
            guess_encoding([self.content], utf8_expected=utf8_expected),
            0,
        )
        self._cr_ends_lines = False
        head = b"".join(text for _, text in self._convert(iter([self.content]), 0))
        self._cr_ends_lines = _FIRST_LINE_ENDS_IN_CR.match(head) is not None and (
            b"\r\n" not in head
        )
        self.head = head.replace(b"\r", b"\n") if self._cr_ends_lines else head

    @contextmanager
    def open(self, piece: Piece) -> Iterator[Cursor]:
        if self.complete and not piece.start:
            yield Cursor([(0, self.head)], piece.lead, piece.line)
            return
        self._pass = Unpacked(self.obj, piece.start)
        with closing(iter(self._pass)) as chunks:
            yield Cursor(self._convert(chunks, piece.start), piece.lead, piece.line)

    def count_row(self) -> None:
        """Count a row that has no line of its own toward the limit on compression bombs."""
        self._pass.count_rows(1)

    def encoding_of(self, row: Row) -> str:
        """The encoding that decodes a row. Raises BadRow if it is too large or if none does."""
        if row.oversized:
            raise BadRow.too_large()
        try:
            row.data.decode("utf-8", "surrogatepass")
        except UnicodeDecodeError:
            try:
                row.data.decode(self._fallback, "surrogatepass")
            except UnicodeDecodeError:
                name = (self._encoding or self._fallback).upper()
                message = f"the record has bytes that are not {name}; save the file as UTF-8"
                raise BadRow("bad_encoding", message) from None
            return self._fallback
        return "utf-8"

    def decode(self, row: Row) -> str:
        return row.data.decode(self.encoding_of(row), "surrogatepass")

    @cached_property
    def _fallback(self) -> str:
        """The encoding of rows that are not UTF-8. A head of pure ASCII has not settled it."""
        if self._encoding is not None:
            return self._encoding if self._encoding in _ASCII_SAFE else "utf-8"
        with closing(iter(Unpacked(self.obj))) as chunks:
            return guess_encoding(chunks, utf8_expected=self._utf8_expected) or "utf-8"

    def _convert(
        self, chunks: Iterator[bytes], offset: int
    ) -> Generator[tuple[int, bytes], None, None]:
        """Each chunk as text, with the stored offset from which decoding could begin again."""
        decoder = None
        if self._encoding not in _ASCII_SAFE:
            decoder = codecs.getincrementaldecoder(str(self._encoding))("newsprism-mark")
        pending = 0
        for chunk in chunks:
            start, text = offset - pending, chunk if offset else chunk[self._mark_bytes :]
            offset += len(chunk)
            if decoder:
                text = decoder.decode(text).encode("utf-8", "surrogatepass")
                text = text.replace(_UNDECODABLE.encode(), b"\xff")
                pending = len(decoder.getstate()[0])
            yield start, text.replace(b"\r", b"\n") if self._cr_ends_lines else text
        if pending:
            yield offset - pending, b"\xff"
