"""Whether a text is English, Chinese or something else, from its scripts and commonest words."""

import re
import unicodedata
from itertools import filterfalse
from string import ascii_letters

from newsprism.models.text.cleaning import drop_invisible
from newsprism.models.text.lexicon import HAN, word_set

_PIECE = 400
_ADDRESS = re.compile(r"(?:https?://|www\.)[!-~]+|<[A-Z_]{2,12}>")
_TYPOGRAPHY = re.compile("[‘’“”–—…•£€\xa0]")  # without these, most English is ASCII
_HAN = re.compile(f"[{HAN}]+")
_KANA = re.compile("[\u3041-\u3096\u30a1-\u30fa\uff66-\uff9d]")
_LATIN = "A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u02af\u1e00-\u1eff"
_LATIN_WORD = re.compile(f"[{_LATIN}]+")
_ONLY_LETTERS = {code: chr(code) if chr(code).isalpha() else " " for code in range(128)}
_OTHER_WORD = re.compile(f"[^\\W\\d_{_LATIN}{HAN}]+")

_ENGLISH = word_set("""
    the of and to in that with for from was were is are has have had been be will would could should
    it its this these those they their them he his him she her we our you your not but or at by on
    as who which what when where why how after before over into about than more said says new up
    out off can may there also one two first last year years people if just now some all other
""")
# Common words of other languages in the Latin script that are not common in English.
_FOREIGN = word_set("""
    le la les des du de un une et est dans pour que qui sur pas au aux avec ce cette ces il ils elle
    sont ont été à ne se ses leur mais où nous vous selon après très
    der das den dem und ist nicht ein eine einen einem einer mit von zu zum zur auf für im sich
    auch wird werden wurde nach bei aus sie wir sind haben hatte dass über noch wie oder aber
    el los las del una por para con y en es su sus al más pero como fue está han ha lo sobre este
    os da dos em um uma não ao pelo pela foi são é mais seu sua na nas
    di che della delle dei degli gli nel nella sono alla è più anche questo
    het een van niet zijn voor op te dat naar ook wordt bij heeft aan
    och att är på för som det av till inte har ett og er til af ikke blev ble fra å
    się nie jest że na oraz przez jako je ve ze za od byl sa su și în cu pe este din că să
    bir bu için ile olarak daha az egy és hogy nem ja ei oli että ovat myös
    yang dan dengan untuk dari ini itu tidak akan pada ke ang ng mga ay ya wa kwa katika
    và của là có được trong không cho những
""")
# English shares these with a neighbour, so they cannot outvote its words.
_SHARED = word_set("in on as is was her he of for to be we over at by had also all new have")
# English text has these inside names.
_PARTICLES = word_set("al da de del der di du el la le van von")

_NAMES = {
    "en": "en", "eng": "en", "english": "en", "英文": "en", "英语": "en", "英語": "en",
    "zh": "zh", "zho": "zh", "chi": "zh", "cmn": "zh", "chinese": "zh", "mandarin": "zh",
    "中文": "zh", "汉语": "zh", "漢語": "zh", "简体中文": "zh", "繁體中文": "zh",
}  # fmt: skip
# The ISO 639-1 codes of languages with a press, but for those that data sets use for a country
# or a missing value (ch, na, sg, tw). Detection tells any other language from ours.
_OTHER_CODES = word_set("""
    af am ar as az be bg bn bo bs ca cs cy da de dv el eo es et eu fa fi fo fr fy ga gd gl gu ha he
    hi hr ht hu hy id ig is it iw ja jv ka kk km kn ko ku ky la lb lo lt lv mg mi mk ml mn mr ms mt
    my nb ne nl nn no ny om or pa pl ps pt ro ru rw sd si sk sl sm sn so sq sr st su sv sw ta te tg
    th ti tk tl tr tt ug uk ur uz vi xh yi yo zu other
""")


def detect_language(text: str) -> str:
    """One of "en", "zh" and "other", judged from the start, middle and end of the text."""
    sample = drop_invisible(_sample(text))
    if "<" in sample or "://" in sample or "www." in sample:
        sample = _ADDRESS.sub(" ", sample)
    if (sample := _TYPOGRAPHY.sub(" ", sample)).isascii():
        return _latin_language(sample.translate(_ONLY_LETTERS).split())
    sample = unicodedata.normalize("NFKC", sample)
    words = _LATIN_WORD.findall(sample)
    han = sum(map(len, _HAN.findall(sample)))
    if han and len(_KANA.findall(sample)) > 0.2 * han:
        han = 0
    other = sum(map(len, _OTHER_WORD.findall(sample)))
    # Capitalised words are mostly names, which text in any script borrows.
    latin = 0.3 * len(words) + 0.7 * sum(map(str.islower, words))
    if han > max(1.2 * latin, other):
        return "zh"
    if other > 3 * latin:
        return "other"
    return _latin_language(words)


def normalize_language(tag: str) -> str:
    """A language tag or name as a lower-case primary subtag; "" where it is not a known one."""
    parts = re.split(r"[-_.,;@(\s]+", tag.strip().lower())
    if parts[0] in ("simplified", "traditional", "american", "british") and len(parts) > 1:
        del parts[0]
    return parts[0] if parts[0] in _OTHER_CODES else _NAMES.get(parts[0], "")


def _sample(text: str) -> str:
    if len(text) <= 3 * _PIECE:
        return text
    text = text.strip()
    middle = max(0, len(text) - _PIECE) // 2
    pieces = (text[:_PIECE], text[middle : middle + _PIECE], text[-_PIECE:])
    # Half of an English word may be a whole word of another language.
    return " ".join(piece.strip(ascii_letters) for piece in pieces)


def _latin_language(words: list[str]) -> str:
    """English unless there is evidence against it: headlines and tables have few common words."""
    vocabulary = set(words)
    plain = set(filter(str.islower, vocabulary))
    capitalised = set(map(str.lower, vocabulary - plain)) - plain
    common = (plain | capitalised) & _ENGLISH
    english = len(common) - 0.5 * len(common & _SHARED)
    english += 0.3 * sum(word.endswith(("ed", "ing", "ly", "ght")) for word in plain)
    foreign = len(plain & _FOREIGN) - 0.55 * len(plain & _PARTICLES)
    foreign += 0.3 * len(capitalised & _FOREIGN)
    foreign += 0.7 * sum(len(word) > 2 for word in filterfalse(str.isascii, plain - _FOREIGN))
    if not words or foreign >= max(english + 1, 0.04 * len(vocabulary)):
        return "other"
    # Running text in a language whose common words are not listed.
    return "other" if len(plain) >= 15 and english < 0.05 * len(plain) else "en"
