"""Text to subword ids. News repeats its words, so each is cut up once and remembered."""

from collections.abc import Sequence
from itertools import chain

from tokenizers import Tokenizer

_REMEMBERED_WORDS = 100_000
_LONGEST_REMEMBERED = 24  # Chinese has no spaces, and its sentences do not come again


class Subwords:
    """Equal to the tokenizer's own answers, for one whose subwords never span a space."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._known: dict[str, list[int]] = {}

    def __call__(self, texts: Sequence[str]) -> list[list[int]]:
        if len(self._known) > _REMEMBERED_WORDS:
            self._known = {}
        known, split = self._known, [text.split(" ") for text in texts]
        ids = {word: known.get(word) for word in set(chain.from_iterable(split))}
        new = [word for word, found in ids.items() if found is None]
        for word, encoding in zip(new, self._tokenizer.encode_batch_fast(new), strict=True):
            ids[word] = pieces = encoding.ids
            if len(word) <= _LONGEST_REMEMBERED:
                known[word] = pieces
        return [[piece for word in words for piece in ids[word] or ()] for words in split]
