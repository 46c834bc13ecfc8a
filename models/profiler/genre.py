"""Tells a news report from a blog post, a column or a list, which the roles do not describe."""

import re
from collections.abc import Sequence

from newsprism.models.article import Notice, Sentence

_READ_SENTENCES = 20
_LEAST_SENTENCES = 4
_MOST_SOURCES = 0.11  # for each sentence; more make a report, whatever else is there
_LEAST_VOICE = 0.1
_LEAST_MAIN_EVENT = 0.3

_SOURCES = (
    *(" said", " says", " told ", "ccording to"),
    *("表示", "指出", "记者", "記者", "报道", "報導", "据悉", "说，", "說，", "说：", "說："),
)
_MESSAGE = "This reads as a blog post, a column or a list, and the roles are made for news reports."
_GUIDE_TITLE = re.compile(
    r"^\W*(?:the |top |these |my )*\d{1,2} (?:[\w'’-]+ ){0,3}?"
    r"(?:ways|things|tips|tricks|reasons|ideas|lessons|mistakes|signs|habits|hacks|recipes|gifts"
    r"|places|best|worst|essential)\b"
    r"|^\W*(?:how (?:to|i)|why i|the best|top \d+|(?:the |a )?(?:\w+['’]?s? )?guide to)\b"
    r"|攻略|秘[诀訣]|妙招|小[贴貼]士|教你"
    r"|[\d一二三四五六七八九十][个個大种種条條](?:方法|技巧|理由|习惯|習慣|误区|誤區)",
    re.IGNORECASE,
)
_QUOTED = re.compile(r"[“\"「][^”\"」]*[”\"」]?")
_VOICE = re.compile(
    r"\b(?:I(?=['’]| [a-z])|[Mm]y|me|[Ww]e|[Oo]ur|[Yy]our?|[Ll]et['’]s)\b"
    r"|(?<![自忘])我(?![国國省市县縣区區军軍方校院局])|你|小编|小編"
)


def not_a_report(title: str, sentences: Sequence[Sentence]) -> Notice | None:
    """The warning, for a text that cites few sources and that speaks in its writer's own voice, is
    titled as a list or a guide, or has no main event."""
    story = [sentence for sentence in sentences[:_READ_SENTENCES] if sentence.role != "none"]
    text = "\0".join(sentence.text[:400] for sentence in story)
    sources = sum(map(text.count, _SOURCES))
    if len(story) < _LEAST_SENTENCES or sources > _MOST_SOURCES * len(story):
        return None
    voiced = sum(bool(_VOICE.search(own)) for own in _QUOTED.sub("", text).split("\0"))
    main_event = max(sentence.probabilities[0] for sentence in story)
    if (
        voiced >= max(2, _LEAST_VOICE * len(story))
        or _GUIDE_TITLE.search(title[:200])
        or (not sources and main_event < _LEAST_MAIN_EVENT)
    ):
        return Notice("not_a_report", _MESSAGE)
    return None
