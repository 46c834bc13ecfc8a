"""What people are told of roles and withheld comments: in a notebook, a report and a terminal."""

import re

# Each role's name and meaning.
ROLE_LABELS = {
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
# Each role's hue, and its saturation in percent.
ROLE_COLOURS = {
    "main_event": (355, 75),
    "consequence": (26, 75),
    "previous_event": (54, 75),
    "current_context": (115, 48),
    "historical_event": (175, 55),
    "anecdotal_event": (315, 60),
    "evaluation": (212, 75),
    "expectation": (262, 75),
    "none": (0, 0),
}
# The guard is a model and may be wrong, so its reasons say what an article looks like.
WITHHELD = {
    "political": "Looks like politics",
    "tragedy": "Looks like a death or a disaster",
    "harm": "Looks like harm to a person",
    "too_short": "The article is too short",
    "no_good_candidate": "No draft was good enough",
    "unsupported_language": "The commenter does not know the language",
}
# Control characters are invalid HTML, bidirectional ones reorder it, and surrogates are not UTF-8.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def why_withheld(reason: str, confidence: float | None) -> str:
    """Never rounds the guard's confidence up to certainty."""
    words = WITHHELD.get(reason, reason)
    return words if confidence is None else f"{words} ({min(confidence, 0.99):.0%} confident)"


def one_line(text: str) -> str:
    """A user's text with nothing left in it that a terminal or a browser would act on."""
    return _UNSAFE.sub("\ufffd", " ".join(text.split()))
