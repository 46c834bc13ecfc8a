"""A rough part of speech for any word, which tells a model how to use one it has never seen."""

import re
from functools import cache, lru_cache

from newsprism.models.text.words import segmenter

# Trained models hold a vector for each position in these lists: add to the end of the last only.
_SHAPES = ("other", "number", "capitals", "name", "owner", "han")
_ENDINGS = ("ing", "ed", "ly", "tion", "ment", "ity", "ive", "al", "ic", "er", "est", "s", "y")
_JIEBA_TAGS = ("nr", "ns", "nt", "nz", "vn", *"nvadmqrtfsilbjcpu")
_CLASSES = {name: index for index, name in enumerate((*_SHAPES, *_ENDINGS))}
_TAG_CLASSES = {tag: len(_CLASSES) + index for index, tag in enumerate(_JIEBA_TAGS)}

_NAME_CLASSES = {_TAG_CLASSES[tag] for tag in ("nr", "ns", "nt", "nz")}
_NUMERAL = re.compile(
    r"two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|dozens?"
    r"|(?:thir|four|fif|six|seven|eigh|nine)teen"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)ty(?:-\w+)?|(?:hundred|thousand|\w+illion)s?"
)
_CHINESE_NUMERALS = frozenset("两二三四五六七八九十百千万亿")
_SURNAMES = frozenset("王李张刘陈杨黄赵吴周徐孙朱胡郭林罗郑梁谢宋唐许韩冯邓曹彭曾肖董袁潘蔡蒋杜苏")

WORD_CLASSES = len(_CLASSES) + len(_TAG_CLASSES)


@lru_cache(maxsize=1 << 16)
def word_class(word: str) -> int:
    if "\u3400" <= word[0] <= "\u9fff":
        return _chinese_classes().get(word, _CLASSES["han"])
    if word.endswith("'s"):
        return _CLASSES["owner"]
    if word[0].isupper():
        return _CLASSES["capitals" if word.isupper() else "name"]
    if any(map(str.isdigit, word)):
        return _CLASSES["number"]
    return _CLASSES[next(filter(word.endswith, _ENDINGS), "other")]


def is_name_or_number(word: str) -> bool:
    """For a word as it is spelt inside a sentence. jieba takes some other nouns for names."""
    if word != word.lower() or any(map(str.isdigit, word)) or _NUMERAL.fullmatch(word):
        return True
    kind = word_class(word)
    counts = kind == _TAG_CLASSES["m"] and not _CHINESE_NUMERALS.isdisjoint(word)
    return counts or kind in _NAME_CLASSES


def is_chinese_name(word: str) -> bool:
    """A person's full name in jieba's dictionary, which also takes many plain words for names."""
    return len(word) == 3 and word[0] in _SURNAMES and word_class(word) == _TAG_CLASSES["nr"]


@cache
def _chinese_classes() -> dict[str, int]:
    with segmenter().get_dict_file() as file:
        entries = (line.decode().split() for line in file)
        found = (
            (word, _TAG_CLASSES.get(tag[:2], _TAG_CLASSES.get(tag[0]))) for word, _, tag in entries
        )
        return {word: index for word, index in found if index is not None}
