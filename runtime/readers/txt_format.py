"""Plain text: one article a file."""

import re
from collections import Counter
from collections.abc import Iterator

from newsprism.models.text.lexicon import is_abbreviation
from newsprism.runtime.readers.records import MAX_RECORD_BYTES, NotUnderstood, Row
from newsprism.runtime.readers.source import Text

_LONGEST_TITLE = 300
_STATEMENT_END = re.compile(r"(?:(?<![\w.])([\w.]*[^.])?\.|。)[\"'”’」』)）]*\Z")
_SENTENCE_END = re.compile(r"[.!?。！？…][\"'”’」』)）]*\Z")
# Lines that an export has once for each article.
_ARTICLE_MARK = re.compile(
    r"^[ \t]*+(?:\d+ of \d+ (documents?)$|(end of document)$|(document) \w{20,}$"
    r"|(byline|load-date):)",
    re.IGNORECASE | re.MULTILINE,
)
_TITLE_LABEL = re.compile(r"(?:headline|title|标题)[:：]", re.IGNORECASE)


def read_txt(text: Text) -> Iterator[Row]:
    """One article, with its title on the first line unless that line reads as part of the body."""
    with text.open() as stream:
        content = stream.read(MAX_RECORD_BYTES + 1)
    if error := text.fault(content):
        yield Row(1, content, error=error)
        return
    lines = re.split(r"\r{0,2}\n|\r", content.strip("\ufeff\x1a"))
    if not (whole := "\n".join(line.rstrip() for line in lines).strip()):
        return
    marks = Counter(mark[mark.lastindex or 0].lower() for mark in _ARTICLE_MARK.finditer(whole))
    if label := _TITLE_LABEL.match(whole):
        marks[label[0]] = 1 + whole.count(f"\n{label[0]}")
    for mark, count in marks.items():
        if count > 1:
            raise NotUnderstood(
                f"{text.url} holds several articles ({count} lines have {mark!r}).\n"
                "Save one article a file, or one a row in CSV or JSON Lines."
            )
    title, _, body = whole.partition("\n")
    if _is_lead(title, body):
        title, body = "", whole
    line = next(number for number, line in enumerate(lines, 1) if line.strip())
    yield Row.of(line, {"title": title, "body": body.strip()}, whole)


def _is_lead(first: str, rest: str) -> bool:
    if len(first) > _LONGEST_TITLE or (not rest and _SENTENCE_END.search(first)):
        return True
    end = _STATEMENT_END.search(first)
    wrapped = len(first) >= 50 and rest[:1].islower() and rest.split(None, 1)[0].islower()
    return wrapped or bool(end and not is_abbreviation(end[1] or ""))
