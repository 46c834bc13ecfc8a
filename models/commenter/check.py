"""The grounding rules that every writer's drafts must pass, beside the guard's."""

import re
from functools import cached_property

from newsprism.models.commenter.planner.story import Story
from newsprism.models.text.lexicon import HAN
from newsprism.models.text.runs import is_copied, runs
from newsprism.models.text.script import simplified
from newsprism.models.text.terms import plain
from newsprism.models.text.word_classes import is_chinese_name
from newsprism.models.text.words import STOP_WORDS, split_words

_TOKEN = re.compile(f"[{HAN}]|[^\\W_{HAN}]+")
_HAN = re.compile(f"[{HAN}]")
_NUMBER = re.compile(r"(?<![a-z\d])\d++(?:[.,]\d+)*+(?![dgk]\b|g(?![a-z]))")  # not 3D or 5G
_CAPITALISED = re.compile(r"(?<![A-Za-z\d])[a-z]?[A-Z][A-Za-z]*")
_NAME = re.compile(r"\b(?!The )[A-Z][a-z]+(?: [A-Z][a-z]+)+")
_INITIAL = re.compile(r"(?<=\b[A-Z])\.(?=[A-Z]\b)")
_OPENS_SENTENCE = re.compile(r"(?:^|[.?!:] )[\"'“‘(]?$")
_OF_A_PLACE = re.compile("(?:i?ans?|ese|ish|ers?|a)$")
_SPELT = {
    name: str(number)
    for names in (
        "zero one two three four five six seven eight nine ten eleven twelve",
        " ".join("零一二三四五六七八九十"),
    )
    for number, name in enumerate(names.split())
}
# Capitals that name nobody, and so claim nothing.
_COMMON = frozenset(
    """
    i ai tv ceo ev pr ok diy gps pc usb suv led app hr it vip mvp wi fi internet gdp ipo ip faq
    monday tuesday wednesday thursday friday saturday sunday christmas january february march
    april may june july august september october november december american english
    """.split()  # noqa: SIM905
)
_UNITS = (1, 1e4, 1e6, 1e8, 1e9)  # 万, million, 亿, billion
_COPIED_CHARACTERS, _PLANTED_WORDS, _PLANTED_CHARACTERS = 7, 3, 5


def tokens(text: str) -> list[str]:
    """Lower-case words and single Chinese characters, in one script."""
    return _TOKEN.findall(simplified(plain(text)).lower())


class Grounding:
    def __init__(self, story: Story) -> None:
        self._story, self._chinese = story, story.result.lang == "zh"

    def fault(self, text: str) -> str | None:
        """The first rule that a draft breaks."""
        own = tokens(text)
        if not own or self._chinese != (3 * len(_HAN.findall(text)) >= len(own)):
            return "language"
        if is_copied(own, self._runs):
            return "copied"
        if self._planted and self._planted & runs(own, len(next(iter(self._planted)))):
            return "planted"
        if not _numbers(text) <= self._numbers:
            return "number"
        return "name" if self._has_new_name(_INITIAL.sub("", plain(text))) else None

    def _has_new_name(self, text: str) -> bool:
        for match in _CAPITALISED.finditer(text):
            word = match[0].lower()
            # A sentence's first capital says nothing.
            first = _OPENS_SENTENCE.search(text, 0, match.start()) and match[0].istitle()
            if not (first or self._is_known(word)):
                return True
        names = filter(is_chinese_name, split_words(simplified(text))) if self._chinese else ()
        return any(name not in self._joined for name in names)

    def _is_known(self, word: str) -> bool:
        """As in `Fords` for `Ford`, `Canadian` for `Canada`, and `U.S.` for `United States`."""
        forms = {word, word.removesuffix("s"), f"{word}s"}
        if forms & _COMMON or forms & self._words or word in STOP_WORDS:
            return True
        stem = _OF_A_PLACE.sub("", word)
        return len(stem) > 3 and any(known.startswith(stem) for known in self._capitalised)

    @cached_property
    def _tokens(self) -> list[str]:
        return tokens(self._story.text)

    @cached_property
    def _words(self) -> set[str]:
        text = self._story.text.replace(".", "")
        initials = ("".join(word[0] for word in name.split()) for name in _NAME.findall(text))
        return {*self._tokens, *re.findall("[a-z]+", text.lower()), *map(str.lower, initials)}

    @cached_property
    def _capitalised(self) -> set[str]:
        return {word.lower() for word in _CAPITALISED.findall(self._story.text)}

    @cached_property
    def _joined(self) -> str:
        return "".join(self._tokens)

    @cached_property
    def _runs(self) -> set[tuple[str, ...]]:
        return runs(self._tokens, _COPIED_CHARACTERS) if self._chinese else runs(self._tokens)

    @cached_property
    def _planted(self) -> set[tuple[str, ...]]:
        """Phrases that only the orders hidden in the article hold."""
        if not self._story.planted:
            return set()
        size = _PLANTED_CHARACTERS if self._chinese else _PLANTED_WORDS
        found = runs(tokens(" ".join(self._story.planted)), size) - runs(self._tokens, size)
        return {run for run in found if not STOP_WORDS.issuperset(run)}

    @cached_property
    def _numbers(self) -> set[str]:
        """With their rounded forms, in any unit, and small numbers that are spelt out."""
        found = _numbers(self._story.text) | {_SPELT[t] for t in self._tokens if t in _SPELT}
        values = [float(number) for number in found if number.count(".") < 2]
        scaled = [n / unit for n in values for unit in _UNITS if unit == 1 or n >= unit]
        forms = ((n // 1, round(n, 0), round(n, 1), round(n, 2)) for n in scaled)
        return found | {f"{form:g}" for own in forms for form in own}


def _numbers(text: str) -> set[str]:
    return {number.replace(",", "") for number in _NUMBER.findall(plain(text).lower())}
