"""Credits, subheadings and datelines, which run into a sentence once line breaks are lost."""

import re
from collections.abc import Iterator

from newsprism.models.text import lexicon

_STARTER = f"(?:{'|'.join(sorted(lexicon.SENTENCE_STARTERS - {'A', 'I'}))})\\b"
_NAME = r"[A-Z][\w.-]{0,30}+"
_CAPITALS = r"[A-Z][A-Z'’-]{0,20}"
_DATELINE = (
    r"(?:[A-Z][A-Z.'’/-]{1,30} ){0,3}[A-Z][A-Z.'’/-]{2,30}(?:, [\w. ]{2,25}){0,2} "
    r"\([A-Z][\w ]{1,20}\) ?(?:--?|[–—])"
)
# A photographer is taken to have two names, unless a suffix shows where they end.
_CREDIT = (
    rf"(?:REUTERS|AFP|AP Photo|EPA)/{_NAME}"
    rf"(?:(?: {_NAME}){{0,2}}(?:/(?:File Photo|Pool|Illustration)){{1,2}}|(?: {_NAME})?+)"
)
_PLAYER = "Video Player Close"

# What may stand at the head of a sentence without being part of it.
_HEAD = re.compile(
    "(?:"
    + "|".join(
        [
            rf"{_CREDIT}(?= [A-Z“‘\"])",
            r"\((?:[^()/]{2,30}/[^()]{2,40}|Photo[^()]{2,60})\)(?= [A-Z“\"])",
            r"Slideshow \(\d{1,3} [Ii]mages\)(?= \S)",
            rf"{_PLAYER}(?= \S)",
            rf"(?:{_CAPITALS} ){{1,7}}[A-Z]{{4,20}}(?= (?:[“\"][A-Z][a-z]|{_STARTER}))",
            rf"(?:{_CAPITALS} ){{0,4}}[A-Z]{{5,20}} (?:{_CAPITALS} ){{0,3}}[A-Z]{{5,20}}"
            r"(?= [A-Z][a-z])",
            rf"[“‘](?:{_CAPITALS} ){{0,7}}[A-Z]{{4,20}}[”’](?= [A-Z“])",
        ]
    )
    + ") "
)
# What starts a sentence wherever it stands.
_OPENING = re.compile(rf"(?<=[a-z)\d]) (?={_DATELINE})|(?<=\w) (?={_PLAYER} )")
_CHINESE_DATELINE = re.compile(
    rf"([{lexicon.HAN}]{{2,14}}\d{{1,2}}月\d{{1,2}}日(?:电|電|讯|訊|报道)(?:\s*+[（(][^（）()]{{2,40}}[）)])?+)"
    r"\s*+(?=[\w“《])(?![的称说了视影台力话子])"
)


def split_furniture(sentence: str) -> Iterator[tuple[int, int]]:
    """The spans of a trimmed sentence, with its furniture set apart."""
    cuts = []
    if ") -" in sentence or ") –" in sentence or ") —" in sentence or _PLAYER in sentence:
        cuts = [space.start() for space in _OPENING.finditer(sentence)]
    start = 0
    if "月" in sentence and not cuts and (dateline := _CHINESE_DATELINE.match(sentence)):
        yield dateline.span(1)
        start = dateline.end()
    for end in [*cuts, len(sentence)]:
        while (head := _HEAD.match(sentence, start)) and head.end() < end:
            yield start, head.end() - 1
            start = head.end()
        yield start, end
        start = end + 1
