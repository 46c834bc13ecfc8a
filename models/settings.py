"""Everything besides an article that decides its result. Importing this does not load torch."""

from collections.abc import Sequence
from dataclasses import dataclass

from newsprism.models.errors import UsageError

TASKS = ("profile", "comment")
KINDS = ("profiler", "commenter", "guard")
MAX_COMMENTS = 20


def split_tasks(given: str | Sequence[str]) -> tuple[str, ...]:
    return tuple(given.split(",") if isinstance(given, str) else given)


@dataclass(frozen=True)
class Settings:
    """The arguments of `Analyzer`, checked, in a form that can be sent to a worker."""

    profiler: str = "fast"
    commenter: str = "fluent"
    tasks: tuple[str, ...] = TASKS
    comments: int = 5
    seed: int = 0
    guard: str = "fast"
    allow_sensitive: bool = False
    block_list: tuple[str, ...] = ()  # words and phrases

    def __post_init__(self) -> None:
        given = split_tasks(self.tasks)
        asked = {task.strip() for task in given}
        asked = set(TASKS) if asked == {"both"} else asked
        if not asked or not asked <= set(TASKS):
            raise UsageError(f"tasks must be profile, comment or both, not {','.join(given)!r}.")
        if not 1 <= self.comments <= MAX_COMMENTS:
            raise UsageError(f"comments must be from 1 to {MAX_COMMENTS}, not {self.comments}.")
        object.__setattr__(self, "tasks", tuple(task for task in TASKS if task in asked))
        for kind in KINDS:
            object.__setattr__(self, kind, str(getattr(self, kind)))
        if not isinstance(self.allow_sensitive, bool):
            raise UsageError(
                f"allow_sensitive must be true or false, not {self.allow_sensitive!r}."
            )
        if isinstance(self.block_list, str) or not all(isinstance(e, str) for e in self.block_list):
            raise UsageError("block_list must be a list of words and phrases.")
        object.__setattr__(self, "block_list", tuple(sorted(set(self.block_list))))

    @property
    def models(self) -> dict[str, str]:
        """The name of each model that the tasks need. Comments need all three."""
        return {kind: getattr(self, kind) for kind in KINDS[: 3 if "comment" in self.tasks else 1]}
