"""Sentence boundaries in English, Chinese and mixed news text.

Text is cut into passages at the line breaks that are not mere wrapping, and passages are cut at
end marks. Each decision reads a bounded window, so time is linear in the text.
"""

import re
from collections.abc import Iterator

from newsprism.models.text import lexicon
from newsprism.models.text.passages import split_passages

_CLOSERS = "\"'”’»›)\\]}）】》〉」』〕］"
_END_MARK = re.compile(f"([.!?…。！？｡‼⁇⁈⁉][.!?…。！？｡‼⁇⁈⁉]*+)([{_CLOSERS}]*+)")
_WIDE_STOP = re.compile("[。！？｡]")
_HAN = re.compile(f"[{lexicon.HAN}]")
_SPACE = re.compile(r"\s*+")
_NEXT_WORD = re.compile(r"([\"'“‘`«‹(\[{*_¿¡\u200b-\u200f\ufeff]{0,4}+) ?(\w{0,30}+)(\.?)")
_DOTTED = re.compile(r"(?:[A-Za-z]{1,2}\.)+[A-Za-z]")
_ITEM_NUMBER = re.compile(r"\s{0,20}(?:\d{1,2}(?:\.\d{1,2})*|[a-z]|[ivx]{1,4}|[IVX]{1,4})")
_CITATIONS = re.compile(r"(?:\[\d{1,3}\]){1,9}")
_LAST_WORD = re.compile(r"[\w.&'’]*")
_SPEAKER = r"(?:[A-Z][\w.'’-]{0,20}\s){1,3}"
_ATTRIBUTION = re.compile(
    rf"{_SPEAKER}(?:{lexicon.SPEECH_VERBS})\b(?![,:]?\s[\"“]|\s(?:that|he|she|it|they)\b)"
)

# Titles, asides and short quotations, which stay whole. The bound keeps a stray opener harmless.
_ENCLOSED = re.compile(
    "《[^《》]{1,60}+》|〈[^〈〉]{1,60}+〉|（[^（）]{1,60}+）|【[^【】]{1,60}+】"
    "|“[^“”]{1,60}+”|「[^「」]{1,60}+」|『[^『』]{1,60}+』|\\([^()]{1,60}+\\)"
)
_CHINESE_ATTRIBUTION = re.compile(
    f'[^，。！？：:“”「」"\\n]{{0,30}}?(?:{lexicon.CHINESE_SPEECH_VERBS})'
    "(?:[。.]|[，,]\\s?[“「]|\\s{0,9}$)"
)
_CONTINUES = frozenset(",;:，、；：")
_WINDOW = 40


def split_sentences(text: str) -> list[tuple[int, int]]:
    """Each sentence's (start, end) in code points: trimmed, in order, and leaving out only space."""
    spans = []
    for start, end in split_passages(text):
        passage = text[start:end]
        spans += [(start + first, start + last) for first, last in _split_passage(passage)]
    return spans


def _split_passage(text: str) -> Iterator[tuple[int, int]]:
    start = 0
    enclosures = None if text.isascii() else _ENCLOSED.finditer(text)
    enclosed = (0, 0)
    for mark in _END_MARK.finditer(text):
        end = mark.end()
        if cited := _CITATIONS.match(text, end):
            end = cited.end()
        following = _skip_space(text, end)
        if following == len(text):
            break
        if text[following] in _CONTINUES or mark.start() == start:
            continue
        if enclosures is not None and _is_chinese(text, mark, following):
            while enclosed[1] <= mark.start():
                found = next(enclosures, None)
                enclosed = found.span() if found else (len(text), len(text))
            if mark[2].endswith('"') and _opens_quotation(text, start, end):
                end = following = end - 1
            ends = _ends_chinese(text, start, mark, following, enclosed)
        else:
            ends = _ends_english(text, start, mark, following)
        if ends:
            yield start, end
            start = following
    yield start, len(text)


def _skip_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _is_chinese(text: str, mark: re.Match[str], following: int) -> bool:
    if _WIDE_STOP.search(mark[1]):
        return True
    after_han = _HAN.match(text, mark.start() - 1) is not None
    before_han = _HAN.match(text, following) is not None
    if mark[1] == ".":
        return after_han and (before_han or following > mark.end())
    return after_han or (before_han and following == mark.end())


def _opens_quotation(text: str, start: int, end: int) -> bool:
    """Whether the straight quote that ends at `end` belongs to the next sentence."""
    return text.count('"', max(0, end - 300), end) % 2 == 1 and '"' in text[end : end + 300]


def _ends_chinese(
    text: str, start: int, mark: re.Match[str], following: int, enclosed: tuple[int, int]
) -> bool:
    opener, closed = enclosed
    if opener < mark.start() and closed > mark.end():
        return False
    stop, closers = mark[1], mark[2]
    if not closers:
        # An ellipsis is as often a pause as an end; a space after it tells them apart.
        return stop == "." or bool(stop.strip(".…")) or following > mark.end()
    if closers[0] in "》〉" or text[following] == "的":
        return False
    if start < opener < mark.start():
        if text[opener - 1] in "：:说說道":
            return True
        if "。" not in stop and text[opener - 1] not in "，,":
            return False
    return not _CHINESE_ATTRIBUTION.match(text, following)


def _ends_english(text: str, start: int, mark: re.Match[str], following: int) -> bool:
    stop, closers = mark[1], mark[2]
    upcoming = _NEXT_WORD.match(text, following)
    before = _LAST_WORD.match(text[max(start, mark.start() - _WINDOW) : mark.start()][::-1])
    assert upcoming and before
    word = before[0][::-1].lstrip("'’.")
    opener, next_word, next_dot = upcoming.groups()
    starter = next_word in lexicon.SENTENCE_STARTERS and not (next_dot and len(next_word) == 1)

    if following == mark.end():
        # A lost space, as in "closed.The", but not an address or a file name.
        return (
            starter
            and not next_dot
            and len(word) > 2
            and word.isalpha()
            and word.islower()
            and text[mark.start() - len(word) - 1].isspace()
        )
    if text[following] in ".…" and not next_word:
        return False
    if next_word[:1].islower() and next_word.islower():
        return False
    if stop != ".":
        if stop[-1] in ".…":
            return bool(closers or (starter and next_word != "I") or opener or len(stop) == 4)
        if text[following] in "-–—" or word in lexicon.EXCLAIMED_NAMES:
            return starter
        return not (closers and not opener and _ATTRIBUTION.match(text, following))
    if closers and closers[0] not in ")]":
        return True
    if mark.start() - start <= 8 and _ITEM_NUMBER.fullmatch(text, start, mark.start()):
        return False
    return _full_stop_ends(word, opener, next_word, starter)


def _full_stop_ends(word: str, opener: str, next_word: str, starter: bool) -> bool:
    """Whether the full stop after `word` is more than the mark of an abbreviation."""
    if word in lexicon.LEADING_ABBREVIATIONS:
        return False
    lower = word.lower()
    if lower in lexicon.NUMBER_ABBREVIATIONS and next_word[:1].isdigit():
        return False
    if (
        (len(word) == 1 and word.isupper())
        or word in lexicon.ABBREVIATIONS
        or (
            word.isupper() and word.title() in lexicon.ABBREVIATIONS | lexicon.LEADING_ABBREVIATIONS
        )
        or ("." in word and _DOTTED.fullmatch(word))
    ):
        return starter or (len(word) > 1 and opener[:1] in ('"', "“"))
    return True
