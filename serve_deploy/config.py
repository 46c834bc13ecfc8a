"""What an operator can set: the `args` of a Serve config file, and the flags of `serve`."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, field_validator

from newsprism.models.guard.config import REASONS
from newsprism.models.settings import MAX_COMMENTS, Settings
from newsprism.runtime.model_folders import make_settings

BODY_CEILING = 16 * 2**20


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)


class Limits(_Section):
    """Caps on one call, and on a key's calls in one ingress replica.

    `max_characters` is for each article, title included.
    """

    max_articles: int = Field(default=64, ge=1)
    max_characters: int = Field(default=100_000, ge=1)
    max_comments: int = Field(default=10, ge=1, le=MAX_COMMENTS)
    max_body_bytes: int = Field(default=2 * 2**20, ge=1, le=BODY_CEILING)
    timeout_s: float = Field(default=120, gt=0, le=3600)
    max_open_calls: int = Field(default=64, ge=1)


class Batching(_Section):
    """Calls that queue while a model is busy run together, so no wait is needed to fill a batch.

    A long article counts as several, so that a batch's time is bounded too.
    """

    max_articles: int = Field(default=32, ge=1)
    wait_s: float = Field(default=0, ge=0)


class ServeConfig(_Section):
    """`settings.comments` and `settings.seed` apply to calls that leave them out."""

    settings: Settings = Field(default_factory=Settings)
    limits: Limits = Limits()
    profiler_batch: Batching = Batching()
    # On a CPU, a larger batch is hardly faster, and other keys wait for it.
    commenter_batch: Batching = Batching(max_articles=2)
    require_keys: bool = True
    audit_log: Path | None = None

    @field_validator("settings", mode="before")
    @classmethod
    def _read_files(cls, given: object) -> object:
        return make_settings(**given) if isinstance(given, dict) else given

    def slice_places(self, model: str) -> int:
        """How much of a call goes to a model at once: what it can start on together."""
        if model == "commenter" and self.settings.calls_endpoint:
            return self.settings.llm_concurrency
        return (self.profiler_batch if model == "profiler" else self.commenter_batch).max_articles

    @property
    def withholds(self) -> list[str]:
        guarded = "comment" in self.settings.tasks and not self.settings.allow_sensitive
        return list(REASONS if guarded else ())
