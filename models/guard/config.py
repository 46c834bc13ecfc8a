"""The guard's settings."""

from typing import Annotated

from pydantic import Field, PositiveInt

from newsprism.models.config import Config

REASONS = ("political", "tragedy", "harm")  # the questions about an article, and `withheld` values
HEADS = ("political", "tragedy", "offensive", "harm")  # format 1 has the first three

Dropout = Annotated[float, Field(ge=0, lt=1)]


class ReaderConfig(Config):
    encoder: str  # the sentence encoder that word vectors are distilled from, before training
    revision: str | None = None
    words: PositiveInt = 40_000
    width: PositiveInt = 80  # of a word's vector
    hidden: PositiveInt = 128
    dropout: Dropout = 0.2
    word_dropout: Dropout = 0.2


class GuardConfig(Config):
    # With a reader, the regression beside it counts the reader's words, in the whole story.
    reader: ReaderConfig | None = None
    buckets: PositiveInt = 1 << 18  # n-grams, or the reader's words, are hashed into these
    article_tokens: PositiveInt = 300  # words, or Chinese characters, that n-grams come from
    dropout: Dropout = 0.2  # of n-grams, so that none is relied on
    l2: float = Field(default=1e-5, ge=0)  # the weight of the penalty on large weights

    # The share of sensitive validation articles that each threshold must catch, by head. Any
    # other head's threshold is the one with the best macro-F1.
    recall: dict[str, float] = {"political": 0.94, "tragedy": 0.9, "harm": 0.9}  # noqa: RUF012
    # By head, a probability that flags even where a higher threshold would do on validation data.
    enough: dict[str, Annotated[float, Field(gt=0, lt=1)]] = Field(default_factory=dict)
    # On the logit, by "head/language". Training fits those that it has examples for.
    thresholds: dict[str, float] = Field(default_factory=dict)
