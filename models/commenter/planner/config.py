"""The planner's settings."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveInt, field_validator, model_validator
from pydantic_core.core_schema import ValidationInfo

from newsprism.models.commenter.planner.topics import Topic
from newsprism.models.config import Config


class Spread(Config):
    """How an article's briefs are kept apart, in nats."""

    noise: NonNegativeFloat = 0.3  # the scale of seeded Gumbel noise on sentences and on topics
    topic_weight: NonNegativeFloat = 1.0  # of log p(c|sentence), beside the sentence's saliency
    same_role: NonNegativeFloat = 0.3
    next_sentence: NonNegativeFloat = 1.0  # for one beside a sentence that has a brief


class PlannerConfig(Config):
    lang: Literal["en", "zh"]
    topics: tuple[Topic, ...]  # a recipe may list those of both languages

    vocabulary_size: PositiveInt = 8000
    vectors_from: str | None = None  # a pretrained model whose input embeddings ours start from
    width: PositiveInt = 48
    latent_size: PositiveInt = 16
    dropout: float = Field(default=0.3, ge=0, lt=1)
    readers_per_article: PositiveInt = 6  # so that one long thread does not set the topics

    elbo_weight: NonNegativeFloat = 0.05
    kl_weight: NonNegativeFloat = 0.3  # within the ELBO
    anchor_weight: NonNegativeFloat = 1.0  # on comments whose topic is given
    examples_weight: NonNegativeFloat = 0.1  # on the topics' own examples, which every batch has
    readers_weight: NonNegativeFloat = 0.2  # in saliency: their sentence is a guess from words

    spread: Spread = Spread()

    @field_validator("topics")
    @classmethod
    def _own_language(cls, topics: tuple[Topic, ...], info: ValidationInfo) -> tuple[Topic, ...]:
        return tuple(topic for topic in topics if topic.lang == info.data.get("lang"))

    @model_validator(mode="after")
    def _has_topics(self) -> Self:
        names = [topic.name.casefold() for topic in self.topics]
        if len(names) < 2 or len(set(names)) < len(names):
            raise ValueError(f"it needs two or more topics in {self.lang}, each with its own name")
        return self
