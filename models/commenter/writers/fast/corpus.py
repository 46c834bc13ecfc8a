"""The comments that a commenter learns from."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from newsprism.models.commenter.vocabulary import END, SPECIAL, Vocabulary, is_writable
from newsprism.models.commenter.writers.fast.config import FastConfig
from newsprism.models.commenter.writers.fast.source import TITLE, Excerpt
from newsprism.models.text.words import is_content_word, split_words

Verdicts = Mapping[str, bool | None]  # comments, and for a judged one whether it was accepted

_ARTICLE_WEIGHT = 0.1  # an article's words can be copied; a comment's must be written
_MODEL_WEIGHT = 4  # model-written comments come last in training, and set the style


@dataclass
class Discussion:
    """An article with some of its comments, as words."""

    words: list[str]
    roles: list[int]
    sentences: list[int]
    comments: list[list[str]]
    focus: list[int] = field(default_factory=list)  # the sentence that each responds to
    by_readers: bool = True
    verdicts: list[bool | None] = field(default_factory=list)

    @property
    def source(self) -> Excerpt:
        return Excerpt(self.words, self.roles, self.sentences)


def discussions(
    source: Excerpt, comments: Verdicts, config: FastConfig, by_readers: bool = True
) -> list[Discussion]:
    """The comments in groups of even size."""
    parts: dict[int, set[str]] = {}
    for sentence, word in zip(source.sentences, source.words, strict=True):
        parts.setdefault(sentence, set()).add(word.lower())
    split = [split_words(text) for text in comments]
    groups = -(-len(split) // config.comments_per_example)
    return [
        Discussion(
            source.words,
            source.roles,
            source.sentences,
            split[group::groups],
            [find_focus(words, parts) for words in split[group::groups]],
            by_readers,
            list(comments.values())[group::groups],
        )
        for group in range(groups)
    ]


def find_focus(comment: Sequence[str], parts: Mapping[int, set[str]], default: int = TITLE) -> int:
    """The part that a comment responds to. A word that few parts hold is the best sign of it.

    `parts` has the lower-case words of each, and the first wins a tie.
    """
    scores = dict.fromkeys([default, *parts], 0.0)
    for word in sorted(filter(is_content_word, set(map(str.lower, comment)))):
        holders = [part for part, words in parts.items() if word in words]
        for part in holders:
            scores[part] += 1 / len(holders)
    return max(scores, key=scores.__getitem__)


def build_vocabulary(examples: Iterable[Discussion], size: int) -> tuple[Vocabulary, list[int]]:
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
            written[SPECIAL[END]] += 1
            spellings.update(comment[1:])  # a first word's capital says nothing
    weights = {
        word: written[word] + _MODEL_WEIGHT * favoured[word] + _ARTICLE_WEIGHT * read[word]
        for word in written.keys() | read.keys()
        if is_writable(word)
    }
    kept = sorted(weights, key=lambda word: (-weights[word], word))[: size - len(SPECIAL)]
    spelt = {word.lower(): word for word, _ in reversed(spellings.most_common())}
    words = SPECIAL + [spelt.get(word, word) for word in kept]
    return Vocabulary(words), [written[word.lower()] for word in words]
