"""How the page writes numbers and users' text."""

from datetime import UTC, datetime

from newsprism.models.labels import one_line

NOTHING = "–"


def clip(text: str, limit: int) -> str:
    """A user's text on one line, and short enough that one row cannot swell the page."""
    shown = one_line(text[:limit])
    return shown + "…" if len(text) > limit else shown


def number(count: int) -> str:
    return f"{count:,}"


def share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def percent(value: float | None, digits: int = 1) -> str:
    """Never rounds some to none, or most to all."""
    if value is None:
        return NOTHING
    step = 10.0**-digits
    if 0 < 100 * value < step:
        return f"<{step:.{digits}f}%"
    if 0 < 100 * (1 - value) <= step / 2:
        return f">{100 - step:.{digits}f}%"
    return f"{value:.{digits if 0 < value < 1 else 0}%}"


def difference(now: int, before: int) -> str:
    return f"{now - before:+,}".replace("-", "−") if now != before else "0"


def points(now: float | None, before: float | None) -> str:
    """The change between two shares, in percentage points."""
    if now is None or before is None:
        return NOTHING
    change = round(100 * (now - before), 1)
    return f"{change:+.1f} pt".replace("-", "−") if change else "0"


def moment(timestamp: str) -> str:
    return f"{datetime.fromisoformat(timestamp).astimezone(UTC):%Y-%m-%d %H:%M} UTC"
