"""How `score` and `analyze` judge the input that they have been through."""

from collections.abc import Collection

MAX_REJECT_RATE = 0.01
_MIN_REJECTS_TO_FAIL = 10


def too_many_rejects(read: int, rejected: int, max_rate: float) -> bool:
    return rejected >= _MIN_REJECTS_TO_FAIL and rejected > max_rate * read


def exit_code(read: int, rejected: int, problems: int, max_rate: float = MAX_REJECT_RATE) -> int:
    """0, or 3 if the work is done but needs a look. `problems` counts the files left unread."""
    return 3 if problems or too_many_rejects(read, rejected, max_rate) else 0


def is_bad_usage(reasons: Collection[str]) -> bool:
    """For an input that gave no row, from why its files were left unread: must the command change?

    A damaged or changed file may be mended by the next run.
    """
    return bool(reasons) and {"damaged", "changed"}.isdisjoint(reasons)
