"""How the page writes names, numbers and users' text. The terminal shares the reasons."""

import re
from datetime import UTC, datetime

ROLES = {
    "main_event": ("Main event", "The event that the story is about"),
    "consequence": ("Consequence", "What the main event led to"),
    "previous_event": ("Previous event", "A recent event that led up to it"),
    "current_context": ("Context", "The circumstances around it"),
    "historical_event": ("History", "Something from months or years before"),
    "anecdotal_event": ("Anecdote", "One person's story"),
    "evaluation": ("Evaluation", "A reaction or an opinion"),
    "expectation": ("Expectation", "What may happen next"),
    "none": ("None", "Not part of the story, such as a byline"),
}
WITHHELD = {
    "political": "The article is about politics",
    "tragedy": "The article reports a death or a disaster",
    "too_short": "The article is too short",
    "no_good_candidate": "No draft was good enough",
    "unsupported_language": "The commenter does not know the language",
}
NOTHING = "–"
# Control characters are invalid HTML, bidirectional ones reorder it, and surrogates are not UTF-8.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def one_line(text: str) -> str:
    """A user's text with nothing left in it that a terminal or a browser would act on."""
    return _UNSAFE.sub("\ufffd", " ".join(text.split()))


def clip(text: str, limit: int) -> str:
    """A user's text on one line, and short enough that one row cannot swell the page."""
    shown = one_line(text[:limit])
    return shown + "…" if len(text) > limit else shown


def number(count: int) -> str:
    return f"{count:,}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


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
