"""The guard's two decisions: which articles get no comments, and which comments are dropped."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from newsprism.models import catalog
from newsprism.models.article import LANGUAGES, Result
from newsprism.models.guard.block_list import BlockList
from newsprism.models.guard.config import REASONS
from newsprism.models.guard.corpus import Case
from newsprism.models.guard.model import Flag, Guard
from newsprism.models.guard.people import People
from newsprism.models.guard.rules import breaks_rules, is_profane, tells_own_story
from newsprism.models.guard.wishes import addresses_the_dead, is_wish
from newsprism.models.settings import Settings
from newsprism.models.text.boilerplate import is_boilerplate
from newsprism.models.text.language import detect_language
from newsprism.models.text.terms import terms

_LIKELY = 0.5
_OPENING, _LEAST_TERMS = 200, 6


class Withheld(NamedTuple):
    reason: str
    confidence: float | None  # the guard's probability of that reason; None for `too_short`


class Policy:
    def __init__(
        self, guard: Guard, allow_sensitive: bool = False, block_list: Sequence[str] = ()
    ) -> None:
        self._guard = guard
        self._allow_sensitive, self._blocked = allow_sensitive, BlockList(block_list)

    def withheld(self, results: Sequence[Result]) -> list[Withheld | None]:
        """For each profiled article, one of REASONS, `too_short` if it has no story, or None."""
        return [None if self._allow_sensitive else self._withheld(result) for result in results]

    def allows(self, comments: Sequence[str], result: Result) -> list[bool]:
        """Whether each comment may be shown under a profiled article. Nothing lifts this."""
        people = People(result.title, [sentence.text for sentence in result.sentences or ()])
        may_be_tragic = self._allow_sensitive and any(map(is_wish, comments))  # else it is withheld
        flags = self._flags(result, _story(result)) if may_be_tragic else {}
        tragic = flags.get("tragedy", 0) > _LIKELY
        return [
            not (
                offends
                or breaks_rules(text)
                or tells_own_story(text)
                or self.blocks(text)
                or people.joins_names(text)
                or addresses_the_dead(text, people, tragic)
            )
            for text, offends in zip(comments, self.offends(comments, result.lang), strict=True)
        ]

    def offends(self, comments: Sequence[str], lang: str) -> list[bool]:
        return [
            is_profane(text)
            or self._answers(Case(None, text, lang, {}), ["offensive"])["offensive"].flagged
            for text in comments
        ]

    def blocks(self, text: str) -> bool:
        return self._blocked.matches(text)

    def _withheld(self, result: Result) -> Withheld | None:
        story = _story(result)
        if not any(map(str.isalnum, story)):
            return Withheld("too_short", None)
        flags = self._flags(result, story)
        # On a word or two the guard gives little more than its prior, which is over its thresholds.
        if len(terms(story[:_OPENING])) < _LEAST_TERMS and max(flags.values(), default=1) < _LIKELY:
            return Withheld("too_short", None)
        if flags.get("harm", 0) > _LIKELY:  # a suicide or a murder is a tragedy too
            flags.pop("tragedy", None)
        reason = max(flags, key=flags.__getitem__, default=None)
        return Withheld(reason, round(flags[reason], 3)) if reason else None

    def _flags(self, result: Result, story: str) -> dict[str, float]:
        """The probability of each reason that is over its threshold."""
        # A caller's `lang` must not pick the laxer of two languages' thresholds.
        languages = sorted({result.lang, detect_language(story)}.intersection(LANGUAGES))
        cases = (Case(result.title, story, lang, {}) for lang in languages)
        answers = (pair for case in cases for pair in self._answers(case, REASONS).items())
        return {reason: answer.probability for reason, answer in answers if answer.flagged}

    def _answers(self, case: Case, heads: Sequence[str]) -> dict[str, Flag]:
        """The bundled guard answers whatever the given one had no examples of."""
        answers = self._guard.answers(case)
        if not answers.keys() >= set(heads):
            answers = self._bundled.answers(case) | answers
        return {head: answers[head] for head in heads}

    @cached_property
    def _bundled(self) -> Guard:
        return Guard.load(catalog.locate_for("guard", Settings.guard, None))


def _story(result: Result) -> str:
    """Without bylines, menus and notices, which tell the publisher and not the subject."""
    return " ".join(s.text for s in result.sentences or () if not is_boilerplate(s))
