"""Everything besides an article that decides its result. Importing this does not load torch."""

from dataclasses import dataclass

from newsprism.models.errors import UsageError

TASKS = ("profile", "comment")
MAX_COMMENTS = 20


@dataclass(frozen=True)
class Settings:
    """The arguments of `Analyzer`, checked, in a form that can be sent to a worker."""

    profiler: str = "fast"
    commenter: str = "fast"
    tasks: tuple[str, ...] = TASKS
    comments: int = 5
    seed: int = 0

    def __post_init__(self) -> None:
        given = self.tasks.split(",") if isinstance(self.tasks, str) else self.tasks
        asked = {task.strip() for task in given}
        if not asked or not asked <= set(TASKS):
            raise UsageError(f"tasks must be profile, comment or both, not {','.join(given)!r}.")
        if not 1 <= self.comments <= MAX_COMMENTS:
            raise UsageError(f"comments must be from 1 to {MAX_COMMENTS}, not {self.comments}.")
        object.__setattr__(self, "tasks", tuple(task for task in TASKS if task in asked))
        object.__setattr__(self, "profiler", str(self.profiler))
        object.__setattr__(self, "commenter", str(self.commenter))
