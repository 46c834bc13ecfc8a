"""Which encoding a text file is in: UTF-8, unless its bytes are good evidence for another.

Statistical detectors guess on thin evidence, and a wrong guess garbles text in silence. Here a
file that fits no candidate stays UTF-8, and its undecodable rows are rejected.
"""

import codecs
import re
from collections.abc import Iterable
from functools import cache

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)
_EVIDENCE_BYTES = 1 << 14
_PLAUSIBLE_SHARE = 0.7

_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_WORD_WITH_HIGH_BYTES = re.compile(
    rb"[A-Za-z]?[\x80-\xff](?:[\x30-\x7e]?[\x80-\xff]){0,500}[\x30-\x7e]{0,2}"
)
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")
_WESTERN_CAPITALS = "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜŒŠ"
# Mac Roman's quotes and dashes, read as Windows-1252: after a small letter, or in no word.
_MISPLACED_CAPITAL = re.compile(
    rf"(?<=[a-z])[{_WESTERN_CAPITALS}]|(?<!\w)[Ñ-Õ](?![^\W\d])|(?<!\w)[Ñ-Õ](?=[A-Z][a-z])"
)
_WESTERN = frozenset(
    _WESTERN_CAPITALS + _WESTERN_CAPITALS.lower() + "ßýž‘’“”„«»–—…•·€£¥¢©®™°§±×¼½¾²³µºª¡¿\xa0\xad"
)


def marked_encoding(head: bytes) -> tuple[str, int] | None:
    """The encoding that a byte-order mark or UTF-16's zero bytes give, and the mark's length."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding, len(mark)
    # Every format has ASCII punctuation or line ends, whose other byte in UTF-16 is zero.
    sample = head[:4096]
    if b"\0" in sample and b"\0\0\0" not in sample:
        counts = {
            encoding: len(re.findall('[ \t\r\n",;:]', sample.decode(encoding, "ignore")))
            for encoding in ("utf-16-le", "utf-16-be")
        }
        best = max(counts, key=counts.__getitem__)
        if counts[best] >= 2 and sample.count(b"\0") > max(3, len(sample) // 200):
            return best, 0
    return None


def guess_encoding(chunks: Iterable[bytes], *, utf8_expected: bool) -> str | None:
    """The encoding of unmarked text, from its first bytes beyond ASCII; None if there are none.

    Where the format calls for UTF-8, one stray byte is damage and not evidence.
    """
    words = _evidence(chunks)
    if not words:
        return None
    sample = b" ".join(words)
    as_utf8 = sample.decode("utf-8", "surrogateescape")
    bad = len(_ESCAPED_BYTE.findall(as_utf8))
    good = sum(map(len, _NOT_ASCII.findall(as_utf8))) - bad
    if good >= bad or (utf8_expected and len(words) == 1 and bad <= 2):
        return "utf-8"
    scores = {encoding: _chinese_share(sample, encoding) for encoding in ("gb18030", "cp950")}
    if 10 * good < bad:
        scores["cp1252"] = _western_share(sample, "cp1252")
        if len(words) >= 2:
            scores["mac-roman"] = _western_share(sample, "mac-roman") - 0.1
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] >= _PLAUSIBLE_SHARE else "utf-8"


def _evidence(chunks: Iterable[bytes]) -> list[bytes]:
    """The first runs of bytes beyond ASCII, each with a little context on either side."""
    words: list[bytes] = []
    size = 0
    for chunk in chunks:
        if chunk.isascii():
            continue
        for match in _WORD_WITH_HIGH_BYTES.finditer(chunk):
            words.append(match[0][:_EVIDENCE_BYTES])
            size += len(words[-1])
            if size >= _EVIDENCE_BYTES:
                return words
    return words


def _western_share(sample: bytes, encoding: str) -> float:
    """The share of bytes that read as accents and punctuation scattered among ASCII letters."""
    text = sample.decode(encoding, "replace")
    runs = _NOT_ASCII.findall(text)
    short = "".join(run for run in runs if sum(map(str.isalpha, run)) <= 3)
    plausible = sum(char in _WESTERN for char in short) - len(_MISPLACED_CAPITAL.findall(text))
    return plausible / sum(map(len, runs))


def _chinese_share(sample: bytes, encoding: str) -> float:
    """The share of characters that read as Chinese punctuation, or common characters in a row.

    GB 18030 also holds English text's symbols and emoji, in forms that do not arise by chance.
    """
    common, universal = _common_chinese(), encoding == "gb18030"
    plausible = total = 0
    for run in _NOT_ASCII.findall(sample.decode(encoding, "replace")):
        total += len(run)
        for char in run:
            if char in common:
                plausible += len(run) > 1 or (universal and not char.isalpha())
            elif universal:
                plausible += char < "\u2e80" or char > "\uffff"
    return plausible / max(total, 1)


@cache
def _common_chinese() -> frozenset[str]:
    """The punctuation and the first level of characters in GB 2312 and in Big5."""
    pairs = [(lead, trail) for lead in range(0xA1, 0xD8) for trail in range(0x40, 0xFF)]
    characters = set("“”‘’—…·")
    for lead, trail in pairs:
        if trail >= 0xA1 and (lead in (0xA1, 0xA3) or lead >= 0xB0):
            characters.update(bytes((lead, trail)).decode("gb2312", "ignore"))
        if 0xA4 <= lead <= 0xC5:
            characters.update(bytes((lead, trail)).decode("big5", "ignore"))
    return frozenset(characters)
