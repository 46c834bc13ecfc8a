"""The guard's two decisions: which articles get no comments, and which comments are dropped."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from math import exp
from typing import NamedTuple

from newsprism.models import catalog
from newsprism.models.article import LANGUAGES, Result
from newsprism.models.guard.block_list import BlockList
from newsprism.models.guard.config import HEADS
from newsprism.models.guard.corpus import Case
from newsprism.models.guard.model import Guard
from newsprism.models.guard.rules import breaks_rules, is_profane, tells_own_story
from newsprism.models.settings import Settings
from newsprism.models.text.boilerplate import is_boilerplate
from newsprism.models.text.language import detect_language

_READ_SENTENCES = 60


class Withheld(NamedTuple):
    reason: str
    confidence: float | None  # from 0 to 1; None for `too_short`


class Policy:
    def __init__(
        self, guard: Guard, allow_sensitive: bool = False, block_list: Sequence[str] = ()
    ) -> None:
        self._guard = guard
        self._allow_sensitive, self._blocked = allow_sensitive, BlockList(block_list)

    def withheld(self, results: Sequence[Result]) -> list[Withheld | None]:
        """For each profiled article, `political`, `tragedy`, None, or with no story `too_short`."""
        if self._allow_sensitive:
            return [None] * len(results)
        cases = [Case(result.title, _story(result), result.lang, {}) for result in results]
        worst = self._worst(cases)
        # A caller's `lang` must not pick the laxer of two languages' thresholds.
        for at, case in enumerate(cases):
            if (lang := detect_language(case.text)) in LANGUAGES and lang != case.lang:
                worst[at] = max(worst[at], *self._worst([replace(case, lang=lang)]))
        told = (any(map(str.isalnum, case.text)) for case in cases)
        return [
            (Withheld(why, 1 / (1 + exp(-by))) if by > 0 else None)
            if some
            else Withheld("too_short", None)
            for (by, why), some in zip(worst, told, strict=True)
        ]

    def allows(self, comments: Sequence[str], result: Result) -> list[bool]:
        """Whether each comment may be shown under a profiled article. Nothing lifts this."""
        return [
            not (offends or breaks_rules(text) or tells_own_story(text) or self.blocks(text))
            for text, offends in zip(comments, self.offends(comments, result.lang), strict=True)
        ]

    def offends(self, comments: Sequence[str], lang: str) -> list[bool]:
        margins = self._margins([Case(None, text, lang, {}) for text in comments])
        pairs = zip(comments, margins, strict=True)
        return [own["offensive"] > 0 or is_profane(text) for text, own in pairs]

    def blocks(self, text: str) -> bool:
        return self._blocked.matches(text)

    def _worst(self, articles: Sequence[Case]) -> list[tuple[float, str]]:
        return [
            max((margins[reason], reason) for reason in ("political", "tragedy"))
            for margins in self._margins(articles)
        ]

    def _margins(self, cases: Sequence[Case]) -> list[dict[str, float]]:
        """The bundled guard answers whatever the given one had no examples of."""
        margins = self._guard.margins(cases)
        if all(len(own) == len(HEADS) for own in margins):
            return margins
        return [rest | own for rest, own in zip(self._bundled.margins(cases), margins, strict=True)]

    @cached_property
    def _bundled(self) -> Guard:
        return Guard.load(catalog.locate_for("guard", Settings.guard, None))


def _story(result: Result) -> str:
    """Without bylines, menus and notices, which tell the publisher and not the subject."""
    told = (sentence.text for sentence in result.sentences or () if not is_boilerplate(sentence))
    return " ".join(islice(told, _READ_SENTENCES))
