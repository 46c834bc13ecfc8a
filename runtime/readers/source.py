"""An object's content as bytes or as text, and its start, from which its format is told."""

import codecs
import io
import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import BinaryIO, TextIO

from newsprism.models.text.lexicon import word_set
from newsprism.runtime.readers.compression import CHUNK_BYTES, open_content, refuse_bomb_ahead
from newsprism.runtime.readers.records import MAX_RECORD_BYTES, BadRow, DamagedObject, excerpt
from newsprism.runtime.storage import StoredObject
from newsprism.runtime.storage.local import explained

HEAD_BYTES = 1 << 18

_SAMPLE_BYTES, _SAMPLED_AFTER_FIRST = 1 << 15, 1 << 20
# Given all its candidates, chardet takes a short file for a mainframe's or a DOS code page.
_DETECTED = word_set("""
    utf-8 utf-16-le utf-16-be gb18030 big5hkscs cp932 euc-jp cp949 mac-roman koi8-r iso8859-2
    cp874 cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp1257
""")
# Under this, chardet has found no encoding that fits, and names one that decodes any bytes.
_LEAST_CONFIDENCE = 0.01
_UNDECODED = re.compile("[\udc80-\udcff]")


class InputFile:
    def __init__(self, obj: StoredObject) -> None:
        self.obj, self.url = obj, obj.url
        with open_content(obj) as stream:
            self.head = stream.read(HEAD_BYTES)
            self._compressed = not stream.seekable()
        self.complete = len(self.head) < HEAD_BYTES
        if self._compressed and not self.complete:
            refuse_bomb_ahead(obj)

    def open(self) -> AbstractContextManager[BinaryIO]:
        return nullcontext(io.BytesIO(self.head)) if self.complete else open_content(self.obj)

    @contextmanager
    def open_seekable(self) -> Iterator[BinaryIO]:
        """For a format that is read from its end, and so cannot be unpacked on the way."""
        with self.open() as stream:
            if stream.seekable():
                yield stream
                return
            with tempfile.TemporaryFile() as copy:
                with explained("unpack", self.url):
                    shutil.copyfileobj(stream, copy)
                    copy.seek(0)
                yield copy

    @contextmanager
    def parsed_as(self, kind: str, *errors: type[Exception]) -> Iterator[None]:
        """Reports these errors of a format's library as damage."""
        try:
            yield
        except errors as error:
            cause = f"it cannot be read as {kind} ({excerpt(str(error))})"
            raise DamagedObject.of(self.url, cause) from error

    def declared_encoding(self, asked: str | None) -> str | None:
        """What a byte-order mark says, or else the flag, or else the zero bytes of UTF-16."""
        found = json.detect_encoding(self.head)
        if found in ("utf-8-sig", "utf-16", "utf-32"):
            return found
        return asked if asked and asked not in ("utf-16", "utf-32") else _wide(found)

    def detected_encoding(self) -> str:
        """chardet's answer for the first lines that are not ASCII, unless they are mostly UTF-8."""
        sample, since = bytearray(), 0
        with self.open() as stream:
            for line in iter(partial(stream.readline, _SAMPLED_AFTER_FIRST), b""):
                if not line.isascii() or b"\0" in self.head[:200]:
                    sample += line
                since += len(line) if sample else 0
                if len(sample) > _SAMPLE_BYTES or since > _SAMPLED_AFTER_FIRST:
                    break
        sound = sample.decode("utf-8", "ignore")
        if len(sound) - len(sound.encode("ascii", "ignore")) >= len(sample) - len(sound.encode()):
            return "utf-8"
        import chardet

        # chardet would believe the <meta charset> of a page that is quoted in a cell.
        prose = _without_stray_bytes(bytes(sample)).replace(b"<", b" ")
        guess = chardet.detect(prose, prefer_superset=True, include_encodings=_DETECTED)
        return (guess["confidence"] >= _LEAST_CONFIDENCE and guess["encoding"]) or "utf-8"


class Text:
    """A source in one encoding. Bytes that it cannot decode are kept, for `fault` to find."""

    def __init__(self, source: InputFile, encoding: str) -> None:
        self.source, self.url = source, source.url
        self._encoding = codecs.lookup(encoding).name
        self.head = source.head.decode(self._encoding, "replace").lstrip("\ufeff")
        only_cr = re.match(r"[^\r\n]*\r+[^\r\n]", self.head) and "\r\n" not in self.head
        ends_in_lf = "\n" in self.head[-1 if source.complete else 0 :]
        stray = ends_in_lf and self.head.count("\r") == 1
        self.newline = "\r" if only_cr and not stray else "\n"

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        errors = "surrogatepass" if _wide(self._encoding) else "surrogateescape"
        damage = self.source.parsed_as(self._encoding, UnicodeDecodeError)
        with self.source.open() as stream, damage:
            text = io.TextIOWrapper(stream, self._encoding, errors, self.newline)
            text._CHUNK_SIZE = CHUNK_BYTES  # type: ignore[attr-defined]
            yield text

    def fault(self, record: str) -> BadRow | None:
        """The error of a record that is over the limit, or has bytes that were not decoded."""
        try:
            size = len(record) if record.isascii() else len(record.encode())
        except UnicodeEncodeError:
            size = len(record)
            if _UNDECODED.search(record):
                name = self._encoding.removesuffix("-sig").upper()
                message = f"the record has bytes that are not {name}; see --encoding"
                return BadRow("bad_encoding", message)
        return BadRow.too_large() if size > MAX_RECORD_BYTES else None


def _without_stray_bytes(sample: bytes) -> bytes:
    """chardet rules an encoding out for a single bad byte, so the sample is spared a few.

    The two-byte characters of Big5, Shift JIS and the EUC encodings also pass as GB 18030.
    """
    allowed = (len(sample) - len(sample.decode("ascii", "ignore"))) // 10
    for encoding in ("gb18030", "cp1252"):
        sound = sample.decode(encoding, "ignore").encode(encoding)
        if len(sample) - len(sound) <= allowed and b"\0" not in sample:
            return sound
    return sample


def _wide(encoding: str) -> str | None:
    return encoding if encoding.startswith(("utf-16", "utf-32")) else None
