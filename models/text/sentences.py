"""Sentence boundaries in English, Chinese and mixed news text.

Text is cut into passages at the line breaks that are not mere wrapping, passages are cut at end
marks, and furniture is set apart. Each decision reads a bounded window, so time is linear.
"""

import re
from collections.abc import Iterator

from newsprism.models.text import lexicon
from newsprism.models.text.furniture import split_furniture
from newsprism.models.text.passages import split_passages

_STOPS = ".!?…。！？｡‼⁇⁈⁉"
_CLOSERS = "\"'”’»›)\\]}）】》〉」』〕］"
_END_MARK = re.compile(
    rf"(?P<stop>[{_STOPS}][{_STOPS}]*+(?: \.(?!\w))*+)"
    rf"(?P<closers>[{_CLOSERS}]*+(?:[ \xa0][{_CLOSERS}]{{1,3}}(?!\S))?)"
    r"(?:\[\d{1,3}\]){0,9}(?P<space>\s*+)"
)
_CONTINUES = ",;:，、；："
_INVISIBLE = re.compile(r"[\s\u200b-\u200f\u2060\ufeff\xad]++")

_WORD_BACKWARDS = re.compile(r"([\w.&'’]*+)(\s*+)(\w*+)")
_NEXT_WORD = re.compile(r"([\"'“‘`«‹(\[{*_¿¡\u200b-\u200f\ufeff]{0,4}+) ?(\w{0,30}+)(\.?)")
_ITEM_NUMBER = re.compile(
    rf"(?:[{lexicon.BULLETS}] ?)?"
    r"(?:\d{1,2}(?:\.\d{1,2}){0,3}|[A-Za-z]|[ivx]{1,4}|[IVX]{1,4})"
)
_ADDRESS_BEFORE = re.compile(r"(?:[/@=_\\]|www\.)\S*+$")
_WORD_ENDS = re.compile(r"(?:['’]\w{1,2})?(?:[,:]?\s|-)")
_ATTRIBUTION = re.compile(
    rf"(?:[A-Z][\w.'’-]{{0,20}}\s){{1,3}}(?:{'|'.join(sorted(lexicon.SPEECH_VERBS))})\b"
    r"(?![,:]?\s[\"“]|\s(?:that|he|she|it|they|the\s\w{1,20}\s(?:was|would|had))\b)"
)

_HAN = re.compile(f"[{lexicon.HAN}]")
_WIDE_STOP = re.compile("[。！？｡]")
# Titles, asides and short quotations stay whole. The bound keeps a stray opener harmless.
_PAIRS = ("《》", "〈〉", "（）", "【】", "“”", "「」", "『』", "()")
_ENCLOSED = re.compile("|".join(f"[{p[0]}][^{p}]{{1,60}}+[{p[1]}]" for p in _PAIRS))
_CHINESE_ATTRIBUTION = re.compile(
    f'[^，。！？：:“”「」"\\n]{{0,30}}?(?:{"|".join(sorted(lexicon.CHINESE_SPEECH_VERBS))})道?'
    "(?<!小[说說])(?:[。.]|[，,]\\s?[“「]|$)"
)


def split_sentences(text: str) -> list[tuple[int, int]]:
    """Each sentence's (start, end) in code points: trimmed, in order, omitting only space."""
    spans: list[tuple[int, int]] = []
    visible = True
    for start, end in _spans(text):
        # A zero-width character is not space, but neither is it a sentence.
        blank = _INVISIBLE.fullmatch(text, start, end) is not None
        if spans and (blank or not visible):
            spans[-1] = (spans[-1][0], end)
            visible = visible or not blank
        else:
            spans.append((start, end))
            visible = not blank
    return spans


def _spans(text: str) -> Iterator[tuple[int, int]]:
    for offset, limit in split_passages(text):
        passage = text[offset:limit]
        for start, end in _split_passage(passage):
            for first, last in split_furniture(passage[start:end]):
                yield offset + start + first, offset + start + last


def _split_passage(text: str) -> Iterator[tuple[int, int]]:
    start = counted = straight_quotes = 0
    enclosures, enclosed = _ENCLOSED.finditer(text), (0, 0)
    caseless = text.islower()
    for mark in _END_MARK.finditer(text):
        end, following = mark.span("space")
        if following == len(text):
            break
        if text[following] in _CONTINUES or mark.start() == start:
            continue
        if _is_chinese(text, mark):
            while enclosed[1] <= mark.start():
                found = next(enclosures, None)
                enclosed = found.span() if found else (len(text), len(text))
            straight_quotes += text.count('"', counted, end)
            counted = end
            opens = mark["closers"] == '"' and straight_quotes % 2 and end == following
            if opens and text[end - 1] == '"' and '"' in text[end : end + 300]:
                end = following = end - 1
                ends = True
            else:
                ends = _ends_chinese(text, start, mark, enclosed)
        else:
            ends = _ends_english(text, start, mark, caseless)
        if ends:
            yield start, end
            start = following
    yield start, len(text)


def _is_chinese(text: str, mark: re.Match[str]) -> bool:
    if text.isascii():
        return False
    if _WIDE_STOP.search(mark["stop"]):
        return True
    after_han = _HAN.match(text, mark.start() - 1) is not None
    before_han = _HAN.match(text, mark.end()) is not None
    if mark["stop"] == ".":
        return after_han and (before_han or bool(mark["space"]))
    return after_han or (before_han and not mark["space"])


def _ends_chinese(text: str, start: int, mark: re.Match[str], enclosed: tuple[int, int]) -> bool:
    opener, closed = enclosed
    stop, closers = mark["stop"], mark["closers"]
    if opener < mark.start() and closed > mark.end():
        return False
    if not closers:
        # An ellipsis is as often a pause as an end; a space after it tells them apart.
        return stop == "." or bool(stop.strip(".… ") or mark["space"])
    if closers[0] in "》〉" or text[mark.end()] == "的":
        return False
    if start < opener < mark.start():
        if text[opener - 1] in "：:说說道":
            return True
        if "。" not in stop and text[opener - 1] not in "，,":
            return False
    return not _CHINESE_ATTRIBUTION.match(text, mark.end())


def _ends_english(text: str, start: int, mark: re.Match[str], caseless: bool) -> bool:
    stop, closers = mark["stop"], mark["closers"]
    before = _WORD_BACKWARDS.match(text[max(start, mark.start() - 40) : mark.start()][::-1])
    after = _NEXT_WORD.match(text, mark.end())
    assert before and after
    word, previous = before[1][::-1].lstrip("'’."), before[3][::-1]
    opener, upcoming, dotted = after.groups()
    starter = upcoming in lexicon.SENTENCE_STARTERS
    if dotted and (len(upcoming) == 1 or upcoming == "No"):
        starter = False

    if not mark["space"]:
        return len(stop) == 1 and _has_lost_space(text, start, mark, word, after)
    if _ITEM_NUMBER.fullmatch(text, start, mark.start()) and stop == "." and closers in ("", ")"):
        return False
    if upcoming[:1].islower() and upcoming.islower():
        return (
            caseless
            and not closers
            and len(stop) == 1
            and not lexicon.is_abbreviation(word.title())
        )
    if stop[-1] in ".…" and stop != ".":
        return bool(closers or opener or stop.count(".") == 4 or (starter and upcoming != "I"))
    if stop != ".":
        if text[mark.end()] in "-–—" or word in lexicon.EXCLAIMED_NAMES:
            return starter
        if closers[:1] in (")", "]") and text[start] not in "([":
            return starter
        return not (closers and not opener and _ATTRIBUTION.match(text, mark.end()))
    if closers and closers[0] not in ")]":
        return True

    if word.lower() in lexicon.NUMBER_ABBREVIATIONS and upcoming[:1].isdigit():
        return False
    if not lexicon.is_abbreviation(word):
        return True
    if word in lexicon.TITLES:
        # "Elm Dr." is a street.
        return word == "Dr" and starter and previous.istitle() and previous not in ("But", "And")
    if len(word) == 1:
        return starter or previous.lower() in lexicon.LETTERED_NOUNS
    if word in ("a.m", "p.m") and upcoming.istitle() and not opener:
        # A time this early in a sentence is its opening phrase: "At 5 p.m. Mr. Osei left."
        return upcoming not in lexicon.TIME_WORDS and mark.start() - start > 18
    return starter or opener[:1] in ('"', "“")


def _has_lost_space(
    text: str, start: int, mark: re.Match[str], word: str, after: re.Match[str]
) -> bool:
    """True of "closed.The" and "2019.The", but not of an address, a file name or an initial."""
    opener, upcoming, _ = after.groups()
    before = text[max(start, mark.start() - 60) : mark.start()]
    if " " not in before or _ADDRESS_BEFORE.search(before.rpartition(" ")[2]):
        return False
    if not (upcoming.istitle() and _WORD_ENDS.match(text, after.end(2))):
        return False
    starter = upcoming in lexicon.SENTENCE_STARTERS
    if mark["closers"] or opener:
        return starter or (mark["stop"] == "." and not lexicon.is_abbreviation(word))
    if lexicon.is_abbreviation(word) or upcoming.lower() in lexicon.NAME_ENDINGS:
        return False
    # Without a usual first word, it takes two plain words: "hall.Oona", not "ASP.Net" or "v2.Beta".
    plain = word.isdecimal() or (word.isalpha() and len(word) > 1 and word[1:].islower())
    return starter or (plain and upcoming.isalpha() and len(upcoming) > 1)
