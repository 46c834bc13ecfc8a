"""Cuts JSON that spans lines into values, so that a bad or oversized one costs only itself.

Streaming parsers such as ijson stop for good at the first error (also at NaN or a long integer),
hold a string of any size, give no lines, and make another character of half an emoji.
"""

import json
import re
from typing import Any, TextIO

from newsprism.runtime.readers import compression
from newsprism.runtime.readers.records import MAX_RECORD_BYTES, DamagedObject

# Unlike orjson, this keeps long ids exact and lets a lone surrogate through.
DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)

_BETWEEN = re.compile(r"[\s,:\x1a\x1e\ufeff]*+")
_IN_STRING = re.compile(r'[^"\\\n]*+(?:\\[^\n][^"\\\n]*+)*+')
_IN_BRACKETS = re.compile(rf'(?:[^"\[\]{{}}]++|"{_IN_STRING.pattern}")*+')
_SCALAR = re.compile(r'[^",\n\[\]{}]*+')


class Scanner:
    def __init__(self, stream: TextIO, url: str, newline: str) -> None:
        self.line = 1
        self._stream, self._url, self._newline = stream, url, newline
        self._buffer, self._at = "", 0
        self._failed = False

    def peek(self) -> str:
        """Go to the next value or bracket, and give its first character; "" at the end."""
        while True:
            self._advance(self._skip(_BETWEEN, self._at))
            if self._at < len(self._buffer) or not self._fill():
                return self._buffer[self._at : self._at + 1]

    def step(self) -> None:
        self._at += 1

    def more(self, closer: str) -> bool:
        """Whether a value comes before this bracket. If none does, the bracket is passed."""
        char = self.peek()
        if char == closer:
            self.step()
        elif char in "]}":
            raise self.damaged()
        return char != closer

    def look(self) -> tuple[str, Any]:
        """The text here, cut a little past the limit, and its value if that was quick to parse."""
        # An error takes time in proportion to the buffer, so each buffer is allowed one.
        if not self._failed and self._buffer.startswith("{", self._at):
            try:
                value, end = DECODER.raw_decode(self._buffer, self._at)
                return self._buffer[self._at : end], value
            except (ValueError, RecursionError):
                self._failed = True
        end = self._end(discard=False)
        return self._buffer[self._at : end], None

    def take(self) -> tuple[str, Any]:
        """Like `look`, and passes the value."""
        text, value = self.look()
        oversized = len(text) > MAX_RECORD_BYTES
        self._advance(self._end(discard=True) if oversized else self._at + len(text))
        return text, value

    def damaged(self) -> DamagedObject:
        cause = f"its JSON is cut off, or its brackets do not match, from line {self.line} on"
        return DamagedObject.of(self._url, cause)

    def _end(self, *, discard: bool) -> int:
        """A line end also ends a string, so that a lost quote costs one value."""
        at, depth, quoted = self._at, 0, False
        while True:
            at = self._skip(_IN_STRING if quoted else _IN_BRACKETS if depth else _SCALAR, at)
            if at >= len(self._buffer) - 1:
                if discard:
                    self._advance(at)
                elif at - self._at > MAX_RECORD_BYTES:
                    return at
                at -= self._at
                if self._fill():
                    continue
            char = self._buffer[at : at + 1]
            if not char and depth:
                raise self.damaged()
            if char and (quoted or char == '"'):
                quoted = not quoted
            elif char in ("[", "{") and (depth or at == self._at):
                depth += 1
            elif depth:
                depth -= 1
            else:
                return at
            at += 1
            if not (depth or quoted):
                return at

    def _skip(self, run: re.Pattern[str], at: int) -> int:
        match = run.match(self._buffer, at)
        return match.end() if match else at

    def _advance(self, to: int) -> None:
        self.line += self._buffer.count(self._newline, self._at, to)
        self._at = to

    def _fill(self) -> bool:
        held = len(self._buffer) - self._at
        chunk = self._stream.read(max(compression.CHUNK_BYTES, held // 4))
        self._buffer, self._at = self._buffer[self._at :] + chunk, 0
        self._failed &= not chunk
        return bool(chunk)
