"""An operator's words and phrases that no comment may hold. Importing this does not load torch."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import accumulate, chain

from newsprism.models.text.cleaning import drop_invisible

_TOKEN = re.compile(r"[\u3400-\u9fff]|[^\W_\u3400-\u9fff]+|[^\w\s.,!?:;'‘’\"“”‐‑–—·・•‧。、《》-]")


class BlockList:
    """Whole words match, whatever their case, accents, width, spacing or punctuation. An entry is
    text, never a pattern. Chinese has no spaces, so there an entry matches anywhere."""

    def __init__(self, entries: Iterable[str]) -> None:
        self._phrases = {"".join(_tokens(entry)) for entry in entries} - {""}
        self._longest = max(map(len, self._phrases), default=0)

    def matches(self, text: str) -> bool:
        tokens = _tokens(text) if self._phrases else ()
        runs = (accumulate(tokens[start : start + self._longest]) for start in range(len(tokens)))
        return not self._phrases.isdisjoint(chain.from_iterable(runs))


def _tokens(text: str) -> tuple[str, ...]:
    letters = unicodedata.normalize("NFKD", drop_invisible(text)).casefold()
    plain = "".join(c for c in letters if unicodedata.category(c) != "Mn")
    return tuple(_TOKEN.findall(plain))
