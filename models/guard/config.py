"""The guard's settings."""

from pydantic import Field, PositiveInt

from newsprism.models.config import Config

# Two questions about an article, and one about a comment. The first two are `withheld` reasons.
HEADS = ("political", "tragedy", "offensive")


class GuardConfig(Config):
    buckets: PositiveInt = 1 << 18  # n-grams are hashed into these
    article_tokens: PositiveInt = 300  # words, or Chinese characters, read after the title
    dropout: float = Field(default=0.2, ge=0, lt=1)  # of n-grams, so that none is relied on
    l2: float = Field(default=1e-5, ge=0)  # the weight of the penalty on large weights

    # The share of sensitive validation articles that each threshold must catch, by head. Any
    # other head's threshold is the one with the best macro-F1.
    recall: dict[str, float] = {"political": 0.94, "tragedy": 0.9}  # noqa: RUF012
    # On the logit, by "head/language". Training fits those that it has examples for.
    thresholds: dict[str, float] = Field(default_factory=dict)
