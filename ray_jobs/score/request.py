"""What a run is asked to do, checked."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from newsprism.models.article import content_digest
from newsprism.models.errors import UsageError
from newsprism.models.settings import Settings
from newsprism.runtime.readers import Fields
from newsprism.runtime.table.verdict import MAX_REJECT_RATE


@dataclass(frozen=True)
class Limits:
    """How much a worker may hold, and how long anything may take."""

    save_seconds: float = 30.0  # a kill loses at most this much of a worker's time, plus a batch
    part_bytes: int = 32 << 20
    piece_bytes: int = 32 << 20
    batch_seconds: float = 4.0
    batch_rows: int = 256
    batch_chars: int = 1 << 20
    hang_seconds: float = 300.0
    stall_seconds: float = 1200.0


@dataclass(frozen=True)
class Request:
    """The options of `newsprism score`, but for those that choose the cluster."""

    inputs: tuple[str, ...]
    output: str
    settings: Settings = field(default_factory=Settings)
    fields: Fields = field(default_factory=Fields)
    dry_run: bool = False
    limit: int | None = None
    rescore: bool = False
    prune: bool = False
    max_reject_rate: float = MAX_REJECT_RATE
    limits: Limits = Limits()

    def __post_init__(self) -> None:
        if not self.inputs:
            raise UsageError("no input was given. Name a file, folder, glob or s3:// prefix.")
        if "-" in self.inputs:
            raise UsageError("score needs files that it can read again; `analyze -` reads a pipe.")
        if self.limit is not None and self.limit < 1:
            raise UsageError(f"--limit must be at least 1, not {self.limit}.")
        if not 0 <= self.max_reject_rate <= 1:
            raise UsageError(f"--max-reject-rate must be from 0 to 1, not {self.max_reject_rate}.")


@dataclass(frozen=True)
class Recipe:
    """Everything besides its content that decides an object's rows."""

    id: str
    described: dict[str, Any]

    @classmethod
    def of(cls, request: Request, models: dict[str, str | None]) -> "Recipe":
        # Models count by their content and not their path, and unused settings not at all.
        settings = asdict(request.settings)
        blocked = request.settings.block_list  # its words stay out of the output folder
        settings["block_list"] = {"digest": content_digest(*blocked), "entries": len(blocked)}
        used = settings.keys() if "comment" in request.settings.tasks else {"tasks"}
        fields = request.fields
        described = {
            **{name: settings[name] for name in sorted(used - models.keys())},
            "models": models,
            "fields": {**fields.named(), "lang": fields.lang},
            "keep": sorted(fields.keep),
        }
        return cls(content_digest(json.dumps(described, sort_keys=True)), described)
