"""An operator's words and phrases that no comment may hold. Importing this does not load torch."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable
from itertools import accumulate, chain
from pathlib import Path

from newsprism.models.errors import UsageError
from newsprism.models.text.cleaning import drop_invisible

BlockListSource = str | os.PathLike[str] | Iterable[str] | None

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


def read_block_list(
    given: BlockListSource, read: Callable[[str], bytes] = lambda name: Path(name).read_bytes()
) -> tuple[str, ...]:
    """Entries as given, or a file's: one a line, but for lines that are blank or start with #."""
    if not isinstance(given, str | os.PathLike):
        return tuple(given or ())
    name = os.fspath(given)
    try:
        data = read(name)
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except OSError as error:
        raise UsageError(f"could not read the block list {name}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"the block list {name} is not UTF-8: {error}") from error
    lines = map(str.strip, text.splitlines())
    return tuple(line for line in lines if line and not line.startswith("#"))


def _tokens(text: str) -> tuple[str, ...]:
    letters = unicodedata.normalize("NFKD", drop_invisible(text)).casefold()
    plain = "".join(c for c in letters if unicodedata.category(c) != "Mn")
    return tuple(_TOKEN.findall(plain))
