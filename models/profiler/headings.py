"""Subheadings and related links. A network is not told where lines break, and takes some of them
for sentences of the story."""

import re
from collections.abc import Iterator, Sequence

_LONGEST_BYTES = 72  # a Chinese character takes three
_LINK = re.compile(
    r"(?:Related(?: \w+)?|(?:Read )?More|See also|Also read|Read next"
    r"|(?:延伸|相[关關]|推[荐薦])(?:[阅閱][读讀]|新[闻聞]|[报報][道導]|[链鏈]接))\s?[:：]",
    re.IGNORECASE,
)
_HEADING = re.compile(
    r"(?![a-z]|[-–•*·▪●]|.*[:：].*\d)"  # no run-on line, and no item of a list
    r"(?:.*\w['’\"”」]?|(?:What|Why|How|Who|When|Where) [^.]*\?)"
)
_CLOSED = tuple('.?!。？！”"」')


def headings(body: str, spans: Sequence[tuple[int, int]]) -> Iterator[int]:
    """A subheading is a short line with no full stop, between two whole sentences."""
    for at in range(1, len(spans)):
        (start, end), before = spans[at], spans[at - 1][1]
        if "\n" not in body[before:start]:
            continue
        if _LINK.match(body, start):
            yield at
        elif end - start <= _LONGEST_BYTES and at + 1 < len(spans):
            text, (first, last) = body[start:end], spans[at + 1]
            between = body[before - 1] in _CLOSED and body[last - 1] in _CLOSED
            short = len(text.encode(errors="replace")) <= _LONGEST_BYTES
            if between and short and "\n" in body[end:first] and _HEADING.fullmatch(text):
                yield at
