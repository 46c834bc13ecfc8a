"""Text as terms that need no dictionary: English words, and pairs of Chinese characters."""

import re
import unicodedata

from newsprism.models.text.cleaning import drop_invisible
from newsprism.models.text.script import simplified
from newsprism.models.text.words import STOP_WORDS

_RUN = re.compile(r"([\u3400-\u9fff]+)|\d+(?:[.,]\d+)*|[^\W\d_\u3400-\u9fff]+(?:'[a-z]+)?|[?$%]")
_GRAMMAR = frozenset("的了是在和与也就都吗呢吧这那")
_STEM = 5


def terms(text: str) -> list[str]:
    """In lower case and Simplified, in order."""
    found: list[str] = []
    for match in _RUN.finditer(simplified(plain(text)).lower()):
        if run := match[1]:
            found += map(str.__add__, run, run[1:]) if run[1:] else run
        else:
            found.append(match[0])
    return found


def content_terms(text: str) -> set[str]:
    """What a text is about. Words are cut to a rough stem, so that `fares` meets `fare`."""
    return {
        term if term[0].isdigit() else term.removesuffix("'s").removesuffix("s")[:_STEM]
        for term in terms(text)
        if is_content_term(term)
    }


def is_content_term(term: str) -> bool:
    return len(term) > 1 and term not in STOP_WORDS and _GRAMMAR.isdisjoint(term)


def plain(text: str) -> str:
    return unicodedata.normalize("NFKC", drop_invisible(text)).replace("’", "'")
