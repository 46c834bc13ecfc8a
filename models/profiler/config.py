"""The profiler's settings. The paper's seven systems are values of `system`."""

from typing import Literal

from pydantic import Field, PositiveInt

from newsprism.models.config import Config

MAX_SENTENCE_TOKENS = 96

System = Literal[
    "hierarchical", "self-critic", "texttiling", "joint-ip", "rl-tt", "rl-ip", "rl-ip-tt"
]


class Backbone(Config):
    """A frozen transformer, of which the first `layers` run."""

    name: str
    revision: str | None = None
    layers: PositiveInt


class ProfilerConfig(Config):
    system: System = "rl-ip-tt"

    # Word vectors come from `backbone` if it is set, and else from a table of our own. The table
    # is learned, or is the frozen input embedding of the pretrained model `vectors_from`.
    backbone: Backbone | None = None
    vectors_from: str | None = None
    vocabulary_size: PositiveInt = 16_000
    embedding_size: PositiveInt = 128

    word_encoder: Literal["lstm", "convolution", "linear"] = "lstm"
    hidden_size: PositiveInt = 128  # the paper's d_rnn: one direction of an LSTM
    dropout: float = Field(0.3, ge=0, lt=1)
    word_dropout: float = Field(0.0, ge=0, lt=1)

    class_balance: float = Field(0.5, ge=0)  # a role's weight is its share to minus this power
    speech_weight: float = Field(0.3, ge=0)
    pointer_weight: float = Field(0.1, ge=0)

    @property
    def has_pointer(self) -> bool:
        return self.system not in ("hierarchical", "texttiling")
