"""Text to words and back. Chinese is segmented by jieba."""

import re
import warnings
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import Any

from newsprism.models.text.cleaning import drop_invisible

# An address, or a placeholder such as <USER>, stays one word so that no part of it is reused.
_WORD = re.compile(
    r"<[/|]?[A-Za-z_\d]{1,24}\|?>|\[[A-Z_\d]{2,24}\]|\{\{\w{1,24}\}\}"
    r"|(?:https?://|www\.)[!-~]+|[A-Za-z0-9._+-]{0,64}@[A-Za-z0-9._-]+"
    r"|(?P<han>[\u3400-\u9fff]+)"
    r"|(?:[A-Za-z]\.){2,}|[$£€]?\d+(?:[.,:]\d+)+%?|[$£€]\d+\w*|\d+%"
    r"|[^\W\u3400-\u9fff]+(?:['.-][^\W\u3400-\u9fff]+)*|\S"
)
_HAN = re.compile(r"[\u3400-\u9fff]")

PUNCTUATION = frozenset(",.?!，。？！、")

STOP_WORDS = frozenset(
    """
    a about after all also am an and any are aren't as at be because been before being but by can
    can't could did didn't do does doesn't don't even for from get got had has have he her here him
    his how i i'd i'll i'm i've if in into is isn't it it's its just like may me more most much my
    no not now of on one only or other our out over s said she should so some such than that that's
    the their them then there there's these they they're this those to too up us very was we were
    what what's when where which while who why will with won't would you you're your
    一个 一下 一些 一样 不 不会 不是 不能 与 个 中 为 之 么 也 也是 了 于 人 什么 从 他
    他们 以 们 会 但 但是 你 其实 再 到 去 又 及 可以 可能 吗 吧 呢 和 哪 啊 啥 嘛
    因为 在 多 太 她 好 如果 它 对 将 就 就是 已经 应该 很 得 怎么 我 我们 或 所以 才
    把 是 是不是 更 最 有 来 没 没有 的 的话 看 真 着 等 给 而 能 自己 被 要 让 说 跟
    还 还是 还有 这 这个 这么 这些 这是 这样 这种 那 那个 那么 都 都是 上 下
    """.split()  # noqa: SIM905
)


def split_words(text: str) -> list[str]:
    """Words and punctuation marks, in their own case. Text may mix English and Chinese."""
    words: list[str] = []
    for match in _WORD.finditer(drop_invisible(text).replace("’", "'")):
        if match.lastgroup == "han":
            words += segmenter().cut(match.group())
        else:
            words.append(match.group())
    return words


def join_words(words: Sequence[str], lang: str) -> str:
    """Readable text. English sentences get a capital; Chinese, spaces between Latin words only."""
    text = ""
    for previous, word in pairwise([".", *words]):
        if lang == "en" and previous in ("?", "!", ".") and word.islower():
            word = word[0].upper() + word[1:]
        spaced = lang != "zh" or not (_HAN.match(word) or not text[-1:].isascii())
        text += f" {word}" if text and spaced and word not in PUNCTUATION else word
    return text


def is_content_word(word: str) -> bool:
    """For a word in lower case."""
    return word not in STOP_WORDS and any(character.isalpha() for character in word)


@cache
def segmenter() -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # jieba's source predates today's setuptools and Python
        import jieba

    # `initialize` would unmarshal a cache from the shared temporary folder, and is no faster.
    cutter = jieba.Tokenizer()
    cutter.FREQ, cutter.total = cutter.gen_pfdict(cutter.get_dict_file())
    cutter.initialized = True
    return cutter
