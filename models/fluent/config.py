"""The `fluent` commenter's settings."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from newsprism.models.commenter.config import Choice, Screening
from newsprism.models.config import Config


class Backbone(Config):
    """A frozen causal language model with full attention, such as a Llama or a Qwen."""

    name: str
    revision: str | None = None


class Sampling(Config):
    drafts_per_comment: float = Field(default=2.4, ge=1)
    max_tokens: PositiveInt = 28
    temperature: PositiveFloat = 0.6
    top_k: PositiveInt = 10
    shortlist: PositiveInt | None = 6000  # only this many common tokens, and the article's
    article_token_bonus: NonNegativeFloat = 0.0  # in nats, for the prompt's rarer tokens
    topic_noise: NonNegativeFloat = 0.5  # scale of the seeded Gumbel noise on log p(c|X)


class Shapes(Config):
    """What training found of the backbone and the topics, so that loading needs neither."""

    width: PositiveInt
    tokens: PositiveInt
    layers: PositiveInt
    linears: dict[str, tuple[int, int]]  # by name within a layer: inputs and outputs
    topics: PositiveInt
    topic_hidden_size: PositiveInt
    latent_size: PositiveInt


class FluentConfig(Config):
    lang: Literal["en", "zh"]
    backbone: Backbone
    topics_from: str = "fast"  # the commenter whose topics, learned from readers, steer this one
    screening: Screening = "articles"

    title_words: PositiveInt = 24
    candidate_sentences: PositiveInt = 10  # saliency chooses among an article's first so many
    shown_sentences: int = Field(default=5, ge=1, le=9)
    shown_words: PositiveInt = 125
    comment_words: PositiveInt = 24
    comments_per_example: PositiveInt = 12

    rank: PositiveInt = 8  # of the adapter
    dropout: float = Field(default=0.05, ge=0, lt=1)
    selector_weight: NonNegativeFloat = 0.2
    critic_weight: NonNegativeFloat = 40.0
    # Train saliency and the topic selector alone. The backbone is not run, so it takes seconds.
    steering_only: bool = False

    decoding: Sampling = Sampling()
    choice: Choice = Choice(strict=True)
    shapes: Shapes | None = None
