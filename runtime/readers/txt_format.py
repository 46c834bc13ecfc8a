"""A .txt file: one article, with its title on the first line."""

import re
from collections.abc import Iterator

from newsprism.models.article import Article
from newsprism.runtime.readers.cursor import Row
from newsprism.runtime.readers.fields import Fields, Parsed
from newsprism.runtime.readers.pieces import Piece
from newsprism.runtime.readers.records import BadRow
from newsprism.runtime.readers.text_source import TextSource

_LONGEST_TITLE = 300
_BLANK = re.compile(rb"\s*")
_ANYTHING = re.compile(rb".*", re.DOTALL)
_LINE_END = re.compile(r"\r{0,2}\n|\r")
_SENTENCE_END = re.compile(r"[.!?。！？…][\"'”’」』)）]*\Z")


class TxtFormat:
    def __init__(self, source: TextSource) -> None:
        self._source = source
        self._fields = Fields()

    def rows(self, piece: Piece) -> Iterator[Row]:
        with self._source.open(piece) as cursor:
            cursor.skip(_BLANK)
            if cursor.peek():
                cursor.begin()
                cursor.skip(_ANYTHING)
                yield cursor.row()

    def understand(self, fields: Fields) -> int:
        self._fields = fields
        return 0

    def parse(self, row: Row) -> Parsed:
        lines = _LINE_END.split(self._source.decode(row).rstrip("\x1a"))
        text = "\n".join(line.rstrip() for line in lines).strip()
        title, _, body = text.partition("\n")
        if len(title) > _LONGEST_TITLE or (not body and _SENTENCE_END.search(title)):
            title, body = "", text
        if not body:
            raise BadRow("no_body", "the file has a title and no body")
        article = Article(title=title.strip(), body=body.strip(), lang=self._fields.lang)
        return article, dict.fromkeys(self._fields.keep)
