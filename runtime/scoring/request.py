"""What a run is asked to do, checked."""

from dataclasses import dataclass, field

from newsprism.models.errors import UsageError
from newsprism.models.settings import Settings
from newsprism.runtime.readers import Fields
from newsprism.runtime.table.exit_codes import MAX_REJECT_RATE


@dataclass(frozen=True)
class WorkerLimits:
    """How much a worker may hold, and how long anything may take."""

    wave_seconds: float = 60.0
    block_seconds: float = 4.0  # in the slowest stage
    block_rows: int = 256
    file_bytes: int = 64 << 20  # of staged rows, which makes a Parquet file of about 50 MB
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
    only_new: bool = False
    prune: bool = False
    force: bool = False
    max_reject_rate: float = MAX_REJECT_RATE
    limits: WorkerLimits = WorkerLimits()

    def __post_init__(self) -> None:
        if not self.inputs:
            raise UsageError("no input was given. Name a file, folder, glob or s3:// prefix.")
        if "-" in self.inputs:
            raise UsageError("score needs files that it can read again; `analyze -` reads a pipe.")
        if self.limit is not None and self.limit < 1:
            raise UsageError(f"--limit must be at least 1, not {self.limit}.")
        if self.limit and self.prune:
            raise UsageError("--prune needs a run over the whole input. Leave out --limit.")
        if self.rescore and self.only_new:
            raise UsageError("--rescore redoes old files, and --only-new leaves them. Choose one.")
        if not 0 <= self.max_reject_rate <= 1:
            raise UsageError(f"--max-reject-rate must be from 0 to 1, not {self.max_reject_rate}.")
