"""The commenter's words. Lookup ignores case; each word is kept in its commonest spelling."""

import json
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from functools import cached_property
from pathlib import Path

from newsprism.models import bundle
from newsprism.models.commenter.corpus import Discussion, is_writable
from newsprism.models.text.word_classes import is_name_or_number
from newsprism.models.text.words import STOP_WORDS

PAD, UNKNOWN, START, END = range(4)
_SPECIAL = ["<pad>", "<unk>", "<s>", "</s>"]
_ARTICLE_WEIGHT = 0.1  # an article's words can be copied; a comment's must be written
MODEL_WEIGHT = 4  # model-written comments come last in training, and set the style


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
        return cls([*_SPECIAL, *words])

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

    @classmethod
    def build(cls, examples: Iterable[Discussion], size: int) -> tuple["Vocabulary", list[int]]:
        """The commonest words, and how often comments use each."""
        written: Counter[str] = Counter()
        favoured: Counter[str] = Counter()
        read: Counter[str] = Counter()
        spellings: Counter[str] = Counter()
        for example in examples:
            read.update({word.lower() for word in example.words})
            for comment in example.comments:
                written.update(word.lower() for word in comment)
                if not example.by_readers:
                    favoured.update(word.lower() for word in comment)
                written[_SPECIAL[END]] += 1
                spellings.update(comment[1:])  # a first word's capital says nothing
        weights = {
            word: written[word] + MODEL_WEIGHT * favoured[word] + _ARTICLE_WEIGHT * read[word]
            for word in written.keys() | read.keys()
            if is_writable(word)
        }
        kept = sorted(weights, key=lambda word: (-weights[word], word))[: size - len(_SPECIAL)]
        spelt = {word.lower(): word for word, _ in reversed(spellings.most_common())}
        words = _SPECIAL + [spelt.get(word, word) for word in kept]
        return cls(words), [written[word.lower()] for word in words]

    def encode(self, words: Iterable[str], extra: dict[str, int] | None = None) -> list[int]:
        """Ids, where `extra` gives those of one article's own words."""
        extra = extra or {}
        return [extra.get(word) or self.ids.get(word, UNKNOWN) for word in map(str.lower, words)]

    def extend(self, source: Iterable[str], hidden: Container[str] = ()) -> dict[str, int]:
        """Ids past the vocabulary's end for the words of an article that only copying can write."""
        unseen = (w for w in map(str.lower, source) if w not in self.ids or w in hidden)
        own = filter(is_writable, dict.fromkeys(unseen))
        return {word: len(self) + index for index, word in enumerate(own)}
