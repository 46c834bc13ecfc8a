"""The commenter's settings. The defaults are the paper's; its ablations are settings too."""

from typing import Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from newsprism.models.commenter.writers.screening import Screening
from newsprism.models.config import Config


class Sifting(Config):
    """Which drafts are kept."""

    # Keep only one whole sentence that shares a word with the article, and has no rare word
    # that it lacks.
    strict: bool = False
    # Keep only drafts with a word of the body that the title lacks, and that is not one of the
    # `frame_words` commonest in comments. The rest are stock phrases.
    beyond_title: bool = False
    frame_words: NonNegativeInt = 0
    min_score: float = Field(default=0.0, ge=0, le=1)
    relevance_weight: float = Field(default=0.0, ge=0, le=1)  # its share of a score
    max_shared_pairs: float = Field(default=0.5, ge=0, le=1)  # of words, between two comments
    redraft_below: NonNegativeInt = 0  # an article with fewer comments gets a second set of drafts


class Decoding(Config):
    drafts_per_comment: float = Field(default=2.0, ge=1)  # searches, each with its own topic
    body_words: PositiveInt | None = None  # read at most so many, to stay near the story's lead
    endings: PositiveInt = 15  # drafts taken from one search
    shortlist: int | None = Field(default=None, ge=8)  # so many common words, and the article's
    patience: PositiveInt | None = None  # stop once this many more words could not win
    beam_size: PositiveInt = 5
    min_words: PositiveInt = 1
    max_words: PositiveInt = 50
    length_penalty: NonNegativeFloat = 1.0  # a log-probability is divided by length to this power
    article_word_bonus: NonNegativeFloat = 0.0  # in nats, for each content word of the article
    rarity_bonus: NonNegativeFloat = 0.0  # times -log of a word's frequency, against stock phrases
    topic_noise: NonNegativeFloat = 0.0  # scale of the seeded Gumbel noise on log p(c|X)

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if self.min_words > self.max_words:
            raise ValueError("min_words must not be above max_words")
        return self


class FastConfig(Config):
    lang: Literal["en", "zh"]
    screening: Screening = "rules"

    vocabulary_size: PositiveInt = 30_000
    title_words: PositiveInt = 30
    body_words: NonNegativeInt = 600  # 0 is the paper's Seq2seq-T
    comment_words: PositiveInt = 50
    # Train on a comment's leading whole sentences, rather than cutting it at `comment_words`.
    whole_sentences: bool = False
    comments_per_example: PositiveInt = 16  # they share one encoding of their article

    embedding_size: PositiveInt = 256
    hidden_size: PositiveInt = 128  # one direction of the encoder; the decoder has twice this
    layers: PositiveInt = 2
    dropout: float = Field(default=0.1, ge=0, lt=1)
    copying: bool = False
    tie_output: bool = False
    vectors_from: str | None = None  # a pretrained model whose input embeddings ours start from
    word_classes: bool = False  # the encoder also sees each word's rough part of speech
    copy_feedback: bool = False  # the decoder sees where in the article its last word stood
    # In training, the share of an article's words that can only be copied, as a new name can.
    copy_dropout: float = Field(default=0.0, ge=0, lt=1)

    topics: NonNegativeInt = 100  # K; 0 turns topic modelling off
    latent_size: PositiveInt = 64
    topic_hidden_size: PositiveInt | None = None  # by default, `hidden_size`
    # The weight of the ELBO's two KL terms. At 1, short comments collapse into a few topics.
    kl_weight: NonNegativeFloat = 1.0

    saliency: bool = True
    roles: bool = False  # saliency also sees each word's role, and boilerplate is left out
    focus: bool = False  # each comment responds to one salient sentence, or to the title
    gate_temperature: PositiveFloat = 0.5

    elbo_weight: NonNegativeFloat = 1.0  # lambda 1 to 4 of eq. 21
    saliency_weight: NonNegativeFloat = 0.5e-3
    generation_weight: NonNegativeFloat = 1.0
    selector_weight: NonNegativeFloat = 0.2

    critic: bool = False  # scores are then the chance that a draft makes sense
    critic_weight: NonNegativeFloat = 20.0

    decoding: Decoding = Decoding()
    choice: Sifting = Sifting()
