"""The commenter's words. Lookup ignores case; each word is kept in its commonest spelling."""

import json
import re
from collections.abc import Container, Iterable, Sequence
from functools import cached_property
from pathlib import Path

from newsprism.models import bundle
from newsprism.models.text.word_classes import is_name_or_number
from newsprism.models.text.words import PUNCTUATION, STOP_WORDS

PAD, UNKNOWN, START, END = range(4)
SPECIAL = ["<pad>", "<unk>", "<s>", "</s>"]
_WRITABLE = re.compile(r"[$£€]?[^\W_][\w'.,:%-]{0,23}")


class Vocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        # A stop word's commonest spelling may be that of a name, such as US.
        self.words = [
            w.lower() if w.lower() in STOP_WORDS and w[:2] not in ("I", "I'") else w for w in words
        ]
        self.ids = {word.lower(): index for index, word in enumerate(words)}

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def ordinary(self) -> dict[str, int]:
        """`ids` without names and numbers, which a comment must take from its article."""
        return {word: at for word, at in self.ids.items() if not is_name_or_number(self.words[at])}

    @classmethod
    def of(cls, words: Iterable[str]) -> "Vocabulary":
        return cls([*SPECIAL, *words])

    @classmethod
    def load(cls, folder: Path) -> "Vocabulary":
        path = folder / bundle.VOCABULARY_FILE
        try:
            return cls(json.loads(path.read_text(encoding="utf-8")))
        except (OSError, ValueError) as error:
            raise bundle.damaged(path, error) from error

    def save(self, folder: Path) -> None:
        text = json.dumps(self.words, ensure_ascii=False)
        (folder / bundle.VOCABULARY_FILE).write_text(text, encoding="utf-8")

    def encode(self, words: Iterable[str], extra: dict[str, int] | None = None) -> list[int]:
        """Ids, where `extra` gives those of one article's own words."""
        extra = extra or {}
        return [extra.get(word) or self.ids.get(word, UNKNOWN) for word in map(str.lower, words)]

    def extend(self, source: Iterable[str], hidden: Container[str] = ()) -> dict[str, int]:
        """Ids past the vocabulary's end for the words of an article that only copying can write."""
        unseen = (w for w in map(str.lower, source) if w not in self.ids or w in hidden)
        own = filter(is_writable, dict.fromkeys(unseen))
        return {word: len(self) + index for index, word in enumerate(own)}


def is_writable(word: str) -> bool:
    """Words and plain punctuation. Quotes and brackets are out: a small model leaves them open."""
    return word in PUNCTUATION or bool(_WRITABLE.fullmatch(word))
