"""Which line breaks part paragraphs, headings and list items, and which only wrap a long line."""

import re
from collections.abc import Iterator
from itertools import pairwise

from newsprism.models.text import lexicon

_LINE = re.compile(r"\S(?:[^\n\r\v\f\x1c-\x1e\x85\u2028\u2029]*\S)?")
_ONE_BREAK = re.compile(r"[ \t\xa0]*+(?:\r\n|[\n\r\v\x85\u2028])[ \t\xa0]*+")
_LIST_ITEM = re.compile(
    r"[•◦▪▫‣⁃●○■□◆◇▲△▶►★☆※·①-⑳]|(?:[-*+–>]|#{1,6}|\(?(?:\d{1,2}|[a-z]|[ivx]{1,4})[.)])\s"
    r"|[\d一二三四五六七八九十]{1,3}、|[（(][\d一二三四五六七八九十]{1,3}[）)]|\d{1,2}[.．](?!\d)"
)
_HAN = re.compile(f"[{lexicon.HAN}]")
_WORD = re.compile(r"[\"'“‘(]?(\w{0,30})\S{0,30}")
_FINISHED = re.compile(r"[.!?…。！？:：][\"'”’)\]」』）]{0,3}$")
_CHINESE_PUNCTUATION = re.compile("[，。；]")

# Editors and mail programs wrap between these many characters; Chinese ones are twice as wide.
_NARROWEST, _WIDEST = 30, 132
_USUAL_WIDTHS = range(60, 101)
_CHINESE_WIDTHS = range(16, 61)


def split_passages(text: str) -> Iterator[tuple[int, int]]:
    """Trimmed spans that no sentence crosses."""
    lines = list(_LINE.finditer(text))
    if not lines:
        return
    width = _wrapping_width(lines)
    start = lines[0].start()
    for above, below in pairwise(lines):
        adjacent = _ONE_BREAK.fullmatch(text, above.end(), below.start())
        if not (adjacent and _runs_on(above[0], below[0], width)):
            yield start, above.end()
            start = below.start()
    yield start, lines[-1].end()


def _wrapping_width(lines: list[re.Match[str]]) -> int | None:
    """The usual length of the lines that plainly stop in mid-sentence, if there are any."""
    lengths = sorted(
        length
        for above, below in pairwise(lines)
        if _NARROWEST <= (length := above.end() - above.start()) <= _WIDEST
        and _starts_in_lower_case(below[0])
        and not _FINISHED.search(above[0][-4:])
        and not _LIST_ITEM.match(below[0])
    )
    return lengths[len(lengths) // 2] if lengths else None


def _starts_in_lower_case(line: str) -> bool:
    """True of "winter", but not of "iPhone" or an address."""
    word = line[:30].split(None, 1)[0]
    return word[0].islower() and word.islower() and not word.startswith(("http", "www."))


def _runs_on(above: str, below: str, width: int | None) -> bool:
    """Whether the break between two lines counts as a space."""
    if _LIST_ITEM.match(below):
        return False
    if above[-1] in ",，、(（“《":
        return below.split(None, 1)[0] not in lexicon.SENTENCE_STARTERS or len(above) >= _NARROWEST
    if _HAN.search(above[-4:]) or _HAN.search(below[:4]):
        return _chinese_runs_on(above, below)
    finished = _FINISHED.search(above[-4:]) is not None
    last_word = above[-30:].rsplit(None, 1)[-1]
    if _starts_in_lower_case(below):
        return not finished or len(above) <= _WIDEST
    if last_word in lexicon.DANGLING_WORDS and len(above) >= _NARROWEST:
        return True
    if last_word[-1] == "." and last_word[:-1] in lexicon.LEADING_ABBREVIATIONS:
        return True
    first = _WORD.match(below)
    assert first
    if len(above) > _WIDEST or len(below) > len(above) + 25:
        return False
    starter = first[1] in lexicon.SENTENCE_STARTERS
    if width is not None:
        return len(above) + len(first[0]) >= width - 4 and (
            finished or not starter or first[1] == "I" or len(above) >= width - 4
        )
    return len(above) in _USUAL_WIDTHS and not finished and not starter and "." in below


def _chinese_runs_on(above: str, below: str) -> bool:
    if below[0] in "，。、；：！？”》）":
        return True
    return (
        len(above) in _CHINESE_WIDTHS
        and len(below) <= len(above) + 4
        and not _FINISHED.search(above[-4:])
        and _CHINESE_PUNCTUATION.search(above) is not None
        and _CHINESE_PUNCTUATION.search(below) is not None
    )
