"""Which line breaks part paragraphs, headings and list items, and which only wrap a long line."""

import re
from collections.abc import Iterator
from itertools import pairwise

from newsprism.models.text import lexicon

_LINE = re.compile(r"\S(?:[^\n\r\v\f\x1c-\x1e\x85\u2028\u2029]*\S)?")
_ONE_BREAK = re.compile(r"[ \t\xa0]*+(?:\r\n|[\n\r\v\x85\u2028])[ \t\xa0]*+")
_LIST_ITEM = re.compile(
    rf"[{lexicon.BULLETS}·①-⑳]"
    r"|(?:[-*+–>]|#{1,6}|\(?(?:\d{1,2}|[a-z]|[ivx]{1,4})(?:\.\)?|\)))\s"
    r"|[\d一二三四五六七八九十]{1,3}、|[（(][\d一二三四五六七八九十]{1,3}[）)]|\d{1,2}[.．](?!\d)"
)
_MARKER = re.compile(rf"([{lexicon.BULLETS}] ?)?(?:(\(?)(\d{{1,2}}|[a-z])(\.\)?|\)) )?")
_HAN = re.compile(f"[{lexicon.HAN}]")
_OPENERS = "\"'“‘(["
_FINISHED = re.compile(r"[.!?…。！？:：；][\"'”’)\]」』）]{0,3}$")

# Editors and mail programs wrap between these many characters; Chinese ones are twice as wide.
_NARROWEST, _WIDEST = 30, 132
_USUAL_WIDTH = 60
_LONGEST_ITEM = 300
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
            yield from _items(text, start, above.end())
            start = below.start()
    yield from _items(text, start, lines[-1].end())


def _items(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """A passage that starts with a list marker, cut before each next one: "1) Go 2) Stay"."""
    spans = []
    while not text[start].isupper() and (marker := _MARKER.match(text, start, end)) and marker[0]:
        bullet, opener, count, closer = marker.groups("")
        if count:
            count = str(int(count) + 1) if count.isdecimal() else chr(ord(count) + 1)
        following = f" {bullet}{opener}{count}{closer}{' ' * bool(count)}"
        cut = text.find(following, marker.end(), min(end, start + _LONGEST_ITEM))
        # "1. It rose by 2. Then it fell." has no second item.
        if cut < 0 or (closer == "." and not bullet and _goes_on(text[start:cut])):
            break
        spans.append((start, start + len(text[start:cut].rstrip())))
        start = cut + 1
    return [*spans, (start, end)]


def _goes_on(item: str) -> bool:
    last = item.rsplit(None, 1)[-1].rstrip(".").lower()
    return last in lexicon.DANGLING_WORDS or last in lexicon.NUMBER_ABBREVIATIONS


def _wrapping_width(lines: list[re.Match[str]]) -> int | None:
    """The length of a full line, or None if the text does not look wrapped."""
    cut_short = sorted(
        length
        for above, below in pairwise(lines)
        if _NARROWEST <= (length := above.end() - above.start()) <= _WIDEST
        and _starts_in_lower_case(below[0])
        and not _FINISHED.search(above[0][-4:])
        and not _LIST_ITEM.match(below[0])
    )
    if len(cut_short) * 5 >= len(lines):
        return cut_short[len(cut_short) // 2]
    longest = max(line.end() - line.start() for line in lines)
    has_prose = any(line[0].endswith(".") for line in lines)
    return longest if has_prose and _USUAL_WIDTH <= longest <= 100 else None


def _starts_in_lower_case(line: str) -> bool:
    """True of "winter", but not of "iPhone" or an address."""
    word = line[:30].split(None, 1)[0]
    return word[0].islower() and word.islower() and not word.startswith(("http", "www."))


def _runs_on(above: str, below: str, width: int | None) -> bool:
    """Whether the break between two lines counts as a space."""
    if _LIST_ITEM.match(below):
        return False
    last_word = above[-30:].rsplit(None, 1)[-1].lstrip(_OPENERS)
    first_word = below[:30].split(None, 1)[0]
    starter = first_word.strip(_OPENERS + ",") in lexicon.SENTENCE_STARTERS
    if above[-1] in ",，、(（“《":
        return len(above) >= _NARROWEST or not starter
    if _HAN.search(above[-4:]) or _HAN.search(below[:4]):
        return _chinese_runs_on(above, below)
    if last_word[-1:] == "." and last_word[:-1] in lexicon.TITLES:
        return True
    full = width is not None and len(above) <= _WIDEST and len(above) + len(first_word) >= width - 4
    if _FINISHED.search(above[-4:]):
        # The rules for end marks decide, where the mark may not be an end.
        doubtful = above[-1] != "." or lexicon.is_abbreviation(last_word[:-1])
        return doubtful and (full or (above[-1] != ":" and _starts_in_lower_case(below)))
    if _starts_in_lower_case(below):
        return True
    if last_word in lexicon.DANGLING_WORDS and len(above) >= _NARROWEST:
        return True
    return full and not starter and len(below) <= len(above) + 25


def _chinese_runs_on(above: str, below: str) -> bool:
    """Chinese has no capitals to go by, but its wrapped lines are all of one length."""
    if below[0] in "，。、；：！？”》）":
        return True
    if len(above) not in _CHINESE_WIDTHS or _FINISHED.search(above[-4:]) or "：" in below[:10]:
        return False
    if len(above) == len(below):
        return " " not in above
    return len(below) <= len(above) + 4 and "。" in below and " " not in above
