"""Simplified and Traditional Chinese."""

from functools import cache
from typing import Any

_SAMPLE = 2000


def simplified(text: str) -> str:
    """Text in one script, so that a model reads both alike."""
    return _converter("t2s").convert(text) if _lacking(text, "gb2312") else text


def is_traditional(text: str) -> bool:
    """By which script's national character set holds more of the text."""
    lacking = _lacking(text[:_SAMPLE], "gb2312")
    return lacking > 0 and lacking > _lacking(text[:_SAMPLE], "big5hkscs")


def in_script(text: str, traditional: bool) -> str:
    """Text that is in that script already is left alone, with its own choice of variants."""
    if not traditional:
        return simplified(text)
    if not _lacking(text.encode("gb2312", "ignore").decode("gb2312"), "big5"):
        return text
    return _converter("s2tw").convert(text).replace("臺", "台")  # as newspapers spell it


def _lacking(text: str, encoding: str) -> int:
    """How many of its Chinese characters the encoding lacks."""
    if text.isascii():
        return 0
    held = text.encode(encoding, "ignore").decode(encoding, "ignore")
    if len(held) == len(text):
        return 0
    return sum("\u3400" <= character <= "\u9fff" for character in set(text).difference(held))


@cache
def _converter(name: str) -> Any:
    import opencc

    return opencc.OpenCC(name)
