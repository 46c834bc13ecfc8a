"""The profiler's settings. The paper's seven systems are values of `system`."""

from typing import Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from newsprism.models.config import Config

MAX_SENTENCE_TOKENS = 96

System = Literal[
    "hierarchical", "self-critic", "texttiling", "joint-ip", "rl-tt", "rl-ip", "rl-ip-tt"
]


class Backbone(Config):
    """A pretrained encoder: its first `layers` run, and the last `averaged` of those are used."""

    name: str
    revision: str | None = None
    layers: PositiveInt
    averaged: PositiveInt = 1
    window_tokens: int = Field(510, ge=4 * MAX_SENTENCE_TOKENS)


class Tuning(Config):
    """Low-rank updates to the backbone's top `layers`."""

    layers: PositiveInt
    rank: PositiveInt = 8
    dropout: float = Field(0.1, ge=0, lt=1)
    frozen: bool = False  # keep them as they are, so that features can be cached
    linears: dict[str, tuple[int, int]] | None = None  # training finds them in the backbone


class ProfilerConfig(Config):
    system: System = "rl-ip-tt"
    lang: Literal["en", "zh"] | None = None  # the one language that it labels; by default, both

    # Word vectors come from `backbone` if it is set, and else from a table of our own. The table
    # is learned, or is the frozen input embedding of the pretrained model `vectors_from`.
    backbone: Backbone | None = None
    tuning: Tuning | None = None
    vectors_from: str | None = None
    vocabulary_size: PositiveInt = 16_000
    embedding_size: PositiveInt = 128
    tune_vectors: bool = False  # let borrowed vectors learn too
    # Remove what an article's features share, which is mostly its language and its subject.
    centre_features: bool = False
    simplify: bool = False  # read Traditional Chinese as Simplified

    word_encoder: Literal["lstm", "convolution", "linear", "none"] = "lstm"
    hidden_size: PositiveInt = 128  # the paper's d_rnn: one direction of an LSTM
    dropout: float = Field(0.3, ge=0, lt=1)
    word_dropout: float = Field(0.0, ge=0, lt=1)

    class_balance: float = Field(0.5, ge=0)  # a role's weight is its share to minus this power
    speech_weight: float = Field(0.3, ge=0)
    pointer_weight: float = Field(0.1, ge=0)

    temperature: PositiveFloat = 1.0  # divides the logits; training fits it on validation data
    chinese_temperature: PositiveFloat | None = None  # if that data has both languages

    @model_validator(mode="after")
    def _tunes_layers_that_run(self) -> Self:
        if self.tuning and self.tuning.layers > (self.backbone.layers if self.backbone else 0):
            raise ValueError("tuning needs a backbone with at least that many layers")
        return self

    @property
    def has_pointer(self) -> bool:
        return self.system not in ("hierarchical", "texttiling")
