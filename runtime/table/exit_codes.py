"""How `score` and `analyze` judge the input that they have been through."""

import re
from collections.abc import Collection

MAX_REJECT_RATE = 0.01
_MIN_REJECTS_TO_FAIL = 10
_DATA = re.compile(
    r"\.(bz2|xz|lzma|lz4|br|snappy|gz|zst|zip|7z|rar|tar|tgz|avro|orc|xlsx?)\Z", re.I
)


def too_many_rejects(read: int, rejected: int, max_rate: float) -> bool:
    """A few rejects in a small input are no alarm, unless they are most of it."""
    return rejected > max_rate * read and (rejected >= _MIN_REJECTS_TO_FAIL or 2 * rejected > read)


def looks_like_data(url: str) -> bool:
    """Whether a file of unknown type may well hold articles, unlike a picture or a README."""
    return _DATA.search(url) is not None


def exit_code(read: int, rejected: int, problems: int, max_rate: float = MAX_REJECT_RATE) -> int:
    """0, or 3 if the work is done but needs a look. `problems` counts the files left unread."""
    return 3 if problems or too_many_rejects(read, rejected, max_rate) else 0


def is_bad_usage(reasons: Collection[str]) -> bool:
    """For an input that gave no row, from why its files were left unread: must the command change?

    A damaged or changed file may be mended by the next run.
    """
    return bool(reasons) and {"damaged", "changed"}.isdisjoint(reasons)
