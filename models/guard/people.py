"""The people whom an article names, found by the shape of their names."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise, permutations

from newsprism.models.guard.wording import plain
from newsprism.models.text.lexicon import HAN, SENTENCE_STARTERS, TIME_WORDS, TITLES, word_set
from newsprism.models.text.word_classes import is_name_or_number
from newsprism.models.text.words import segmenter

Name = tuple[str, ...]  # its parts: words, or in Chinese a surname and a given name

_CAPITALISED = r"[A-ZÀ-Þ](?:[a-zß-ž]|['-]?[A-Z](?=[a-z])|-[a-z])+"
_RUN = re.compile(rf"(?<![A-Za-z]){_CAPITALISED}(?: (?:[A-Z]\.? )?{_CAPITALISED})*")
_NO_NAMES = (SENTENCE_STARTERS | TIME_WORDS | TITLES) | word_set("""
    Could Should Would Good Credit Hope Thanks Coach Captain Chef Chief Professor Doctor Director
    President Mayor Judge Sir Dame Lady Lord Miss Manager Officer Councillor Principal
""")
_MODALS = word_set("Will May")
_DOTTED = re.compile(rf"(?=([{HAN}]{{2}})[·・•‧]([{HAN}]{{2}}))")  # as in 安娜·沃斯
_SURNAMES = frozenset(
    "王李张刘陈杨黄赵吴徐孙马朱胡郭何林罗郑梁谢宋唐许韩冯邓曹彭肖萧田董袁潘蒋蔡余杜叶苏魏吕丁沈姚"
    "卢姜崔钟谭陆汪范廖贾夏韦傅邹孟熊秦邱江尹薛阎闫段雷侯龙史陶黎贺顾毛郝龚邵钱严覃戴莫孔汤赖庄洪"
    "柯詹翁柳乔俞聂倪"
)
_COMMON_SURNAMES = frozenset("周高曾于程任金石方白万武向常温康施文游简")  # also everyday words


class People:
    """Clubs and firms have names of the same shape, and count too."""

    def __init__(self, title: str, sentences: Sequence[str]) -> None:
        self._given = (title, *sentences)

    @cached_property
    def texts(self) -> list[str]:
        """The title and the sentences."""
        return list(map(plain, self._given))

    @cached_property
    def names(self) -> list[Name]:
        """In order of appearance. A title's capitals show no names."""
        found = (name for text in self.texts[1:] for name in (*_latin(text), *_chinese(text)))
        return list(dict.fromkeys(found))

    def named_in(self, text: str) -> list[Name]:
        """Those that a `plain` text names, in full or by a part."""
        parts = {part for name in _latin(text) for part in name}
        return [name for name in self.names if parts.intersection(name) or _spelt(name, text)]

    @cached_property
    def subject(self) -> list[Name]:
        """Whom the story is about: those in its title or, failing that, the first to be named."""
        return next(filter(None, map(self.named_in, self.texts)), [])

    def joins_names(self, comment: str) -> bool:
        """Whether it makes a new person from two, as "Anna Hale" from Anna Voss and Peter Hale."""
        text = plain(comment)
        pairs = [pair for name in _latin(text) for pair in pairwise(name)] + _DOTTED.findall(text)
        if any(self._are_of_two(*pair) for pair in pairs):
            return True
        if (_SURNAMES | _COMMON_SURNAMES).isdisjoint(text):
            return False
        chinese = [name for name in self.names if name[0] in _SURNAMES | _COMMON_SURNAMES]
        joined = {
            "".join(one)[:kept] + "".join(other)[kept:]
            for one, other in permutations(
                [n for n in chinese if n[0] in text or n[1][-1] in text], 2
            )
            for kept in range(1, min(len(one[1]), len(other[1])) + 1)
        }
        return any(name in text and not (_is_word(name) or self._holds(name)) for name in joined)

    def _are_of_two(self, first: str, second: str) -> bool:
        starts = {name for name in self.names if first in name and len(name) > 1}
        ends = {name for name in self.names if second in name}
        return bool(starts and ends) and not (starts & ends or self._holds(f"{first} {second}"))

    def _holds(self, phrase: str) -> bool:
        return any(phrase.lower() in text.lower() for text in self.texts)


def _latin(text: str) -> Iterator[Name]:
    for run in _RUN.finditer(text):
        words = re.findall(_CAPITALISED, run[0])
        if words[0] in _MODALS and text.endswith("?"):
            del words[0]
        if name := tuple(word for word in words if word not in _NO_NAMES):
            yield name


def _chinese(text: str) -> Iterator[Name]:
    yield from _DOTTED.findall(text)
    words = list(segmenter().cut(text)) if re.search(f"[{HAN}]", text) else []
    for word, following in pairwise([*words, ""]):
        if word in _SURNAMES and re.fullmatch(f"[{HAN}]{{2}}", following):
            yield word, following
        elif word[0] in _SURNAMES | _COMMON_SURNAMES and len(word) > 1 and not _is_word(word):
            yield word[0], word[1:3]
            if len(word) == 2 and re.fullmatch(f"[{HAN}]", following):  # jieba may stop short
                yield word[0], word[1] + following


def _spelt(name: Name, text: str) -> bool:
    """Chinese has no capitals to show where a name starts, and one character is no evidence."""
    forms = ("".join(name), *name)
    return any(len(form) > 1 and not form.isascii() and form in text for form in forms)


def _is_word(word: str) -> bool:
    return bool(segmenter().FREQ.get(word)) and not is_name_or_number(word)
