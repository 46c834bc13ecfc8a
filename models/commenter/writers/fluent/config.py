"""The `fluent` commenter's settings."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from newsprism.models.commenter.writers.screening import Screening
from newsprism.models.config import Config

Proportion = Annotated[float, Field(ge=0, le=1)]


class CausalBackbone(Config):
    """A frozen causal language model with full attention, such as a Llama, a Qwen or a Granite."""

    name: str
    revision: str | None = None
    # As in format 1: a prompt opens with a start token even if the tokenizer gives it none.
    # Granite 3.3 reads nothing well after one.
    forced_start: bool = False
    # The share of the layers below the states that the critic reads. The middle says most of sense.
    critic_depth: float = Field(default=1.0, gt=0, le=1)


class Template(Config):
    """The text that a comment follows. An article's briefs share its opening."""

    opening: str = "{title}\n{lead}\n"
    brief: str = "> {focus}\nA reader's comment on {topic}:"
    # Topics that are told by a vector added to the brief's last tokens, as in format 1.
    cued_topics: tuple[str, ...] = ()


class Sampling(Config):
    briefs_per_comment: float = Field(default=1.6, ge=1)
    drafts_per_brief: PositiveInt = 4
    chinese_drafts_per_brief: PositiveInt | None = None  # if its text takes more tokens
    max_tokens: PositiveInt = 40
    temperature: PositiveFloat = 0.6
    top_k: PositiveInt = 10

    def for_language(self, lang: str) -> Self:
        own = lang == "zh" and self.chinese_drafts_per_brief
        return self.model_copy(update={"drafts_per_brief": own or self.drafts_per_brief})


class Choice(Config):
    """Which drafts are kept."""

    # Training fits `fitted_scores` on each language's judged validation drafts: the lowest at which
    # `precision` of those kept were accepted, but no higher than keeps `least_kept` of them.
    precision: Proportion = 0.5
    least_kept: Proportion = 0.2
    fitted_scores: dict[str, Proportion] = Field(default_factory=dict)
    min_score: Proportion | None = None  # goes before the fitted one
    max_shared_pairs: Proportion = 0.4  # of words, between two comments
    redraft_below: NonNegativeInt = 2  # an article with fewer comments gets a second set of drafts

    def threshold(self, lang: str) -> float:
        return self.fitted_scores.get(lang, 0) if self.min_score is None else self.min_score


class Shapes(Config):
    """What training found of the backbone, so that loading does not need it."""

    width: PositiveInt
    tokens: PositiveInt
    layers: PositiveInt
    linears: dict[str, tuple[int, int]]  # by name within a layer: inputs and outputs


class FluentConfig(Config):
    lang: Literal["en", "zh"] | None = None  # both; training sets it if its data has only one
    backbone: CausalBackbone
    layout: Template = Template()
    screening: Screening = "articles"
    comment_words: PositiveInt = 40  # of a longer comment, the leading sentences are learned
    comments_per_example: PositiveInt = 24  # they share one reading of their article

    rank: PositiveInt = 8  # of the adapter
    adapted: float = Field(default=1.0, gt=0, le=1)  # the share of the layers, from the top
    dropout: float = Field(default=0.05, ge=0, lt=1)
    # Two ways to train faster. Prompts are two thirds of the tokens; int8 applies on a CPU.
    prompt_gradients: bool = True
    int8_training: bool = False
    critic_only: bool = False  # each example is then read once, however many epochs there are
    critic_weight: NonNegativeFloat = 40.0

    decoding: Sampling = Sampling()
    choice: Choice = Choice()
    shapes: Shapes | None = None
