"""Finds where rows start and end in a stream, without ever holding an oversized one."""

import re
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from newsprism.runtime.readers.records import EXCERPT_CHARS, MAX_RECORD_BYTES

_EXCERPT_BYTES = 4 * EXCERPT_CHARS + 4
# A pattern stops short when it cannot see this far: `""`, `\"`, CR LF or a byte-order mark.
_LOOKAHEAD = 3


class Row(NamedTuple):
    """A row's bytes, or only its first ones if it is `oversized`, and where it is (see Piece)."""

    data: bytes
    oversized: bool
    line: int
    start: int
    lead: int


class Cursor:
    """A position in a stream of (stored offset, text) chunks. It keeps the text since `begin`."""

    def __init__(self, chunks: Iterable[tuple[int, bytes]], lead: int = 0, line: int = 1) -> None:
        self.line = line
        self._chunks = iter(chunks)
        self._buffer = bytearray()
        self._at = self._kept = 0
        self._dropped = self._dropped_lines = 0
        self._excerpt: bytes | None = None
        self._marks: deque[tuple[int, int]] = deque()
        self._origin = (0, 0)
        while len(self._buffer) < lead and self._fill():
            pass
        self._at = self._kept = lead

    @property
    def length(self) -> int:
        """Bytes passed since `begin`, for as long as the row is within the limit."""
        return self._at - self._kept

    @property
    def oversized(self) -> bool:
        return self._excerpt is not None or self.length > MAX_RECORD_BYTES

    def begin(self) -> None:
        """Start a row here."""
        self.line += self._dropped_lines + self._buffer.count(b"\n", self._kept, self._at)
        self._kept, self._dropped_lines, self._excerpt = self._at, 0, None
        offset = self._dropped + self._at
        while len(self._marks) > 1 and self._marks[1][0] <= offset:
            self._marks.popleft()
        if self._marks:
            text_offset, stored_offset = self._marks[0]
            self._origin = (stored_offset, offset - text_offset)

    def row(self) -> Row:
        """The row from `begin` to here."""
        end = self._kept + _EXCERPT_BYTES if self.oversized else self._at
        data = self._excerpt or bytes(self._buffer[self._kept : end])
        return Row(data, self.oversized, self.line, *self._origin)

    def peek(self, count: int = 1) -> bytes:
        """The next bytes; fewer at the end of the stream."""
        while len(self._buffer) - self._at < count and self._fill():
            pass
        return bytes(self._buffer[self._at : self._at + count])

    def step(self, count: int = 1) -> None:
        """Pass bytes that `peek` has shown."""
        self._at += count

    def back_to(self, length: int) -> None:
        """Return to an earlier `length` in a row that is not oversized."""
        self._at = self._kept + length

    def skip(self, run: re.Pattern[bytes]) -> None:
        """Pass all that a pattern matches when it is applied again and again."""
        while True:
            before = self._at
            if match := run.match(self._buffer, before):
                self._at = match.end()
            if len(self._buffer) - self._at < _LOOKAHEAD and self._fill():
                continue
            if self._at == before:
                return

    def skip_line(self) -> None:
        """Go to the next line end, or to the end of the stream."""
        while (found := self._buffer.find(b"\n", self._at)) < 0:
            self._at = len(self._buffer)
            if not self._fill():
                return
        self._at = found

    def _fill(self) -> bool:
        stored_offset, chunk = next(self._chunks, (0, None))
        if chunk is None:
            return False
        if self.oversized:
            self._excerpt = self.row().data
            self._dropped_lines += self._buffer.count(b"\n", self._kept, self._at)
            self._kept = self._at
        del self._buffer[: self._kept]
        self._dropped += self._kept
        self._at, self._kept = self._at - self._kept, 0
        self._marks.append((self._dropped + len(self._buffer), stored_offset))
        self._buffer += chunk
        return True
