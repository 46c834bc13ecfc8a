"""Repairs that make a scraped body plain, encodable text."""

import html
import html.entities
import re
from collections.abc import Iterator

from newsprism.models.text.lexicon import word_set

_BLOCKS = word_set("""
    address article aside blockquote body caption center dd details div dl dt fieldset figcaption
    figure footer form h1 h2 h3 h4 h5 h6 head header hr html li main nav ol p pre section summary
    table tbody tfoot thead tr ul
""")
_HIDDEN = word_set("script style noscript template svg iframe title")
_KNOWN = (
    _BLOCKS
    | _HIDDEN
    | word_set("""
    a abbr audio b big br button cite code del em embed font i img input ins kbd label link mark
    meta picture q s small source span strike strong sub sup td th time tt u video wbr
""")
)
_ENDS = {name: re.compile(f"</{name}\\s*+>", re.IGNORECASE | re.ASCII) for name in _HIDDEN}

_SURROGATE = re.compile("[\ud800-\udfff]")
# Unicode's default-ignorable code points: soft hyphens, joiners, direction marks and the like.
_INVISIBLE = re.compile(
    r"[\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    r"\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufff8\U0001bca0-\U0001bca3"
    r"\U0001d173-\U0001d17a\U000e0000-\U000e0fff]+"
)
# Outside quotes a tag cannot hold "<", and its parts are counted, so a failed match stops soon.
_MARKUP = re.compile(
    r"""<(?:(?P<slash>/?)(?P<name>[A-Za-z][A-Za-z0-9:-]*+)"""
    r"""(?P<attributes>(?:[\s/](?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^<>=]++|=){0,100}+)?)>"""
    r"""|!--|!\[CDATA\[|[!?][A-Za-z\[][^<>]*+>)"""
)
_ATTRIBUTE = re.compile(r"""\s++[A-Za-z-]++=["'\w/#]""")
_ENTITY = re.compile(r"&(?:#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});")
_SPACES = re.compile(r"[ \t\r\n\f\xa0]+")
_BLANK_LINE = re.compile(r"\n[ \t\r]*+\n")

_SHORTCODE = re.compile(
    r"\[(?P<slash>/?)(?P<name>[a-z][a-z0-9_-]{0,40}+)"
    r"(?P<attributes>(?:\s++[\w-]++)?=[^\[\]]{1,2000}+| ?/)?\]"
)
_INLINE_SHORTCODES = word_set("b color dropcap font highlight i s size u url")
_EMBEDDED_ADDRESS = re.compile(r"(?<=\])\s*+https?://[^\s\[\]]++\s*+(?=\[/(?!url))")

# UTF-8 that was read as Windows-1252, Latin-1 or Mac Roman; Windows-1252 that was read as Latin-1.
_TRAIL = "[\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]"
_MOJIBAKE = re.compile(
    f"[Â-ð‚√\x91-\x97](?:(?<=[Â-ß]){_TRAIL}|{_TRAIL}{{2}}|(?<=[ÂÃ]) |(?<=â)€|(?<=‚)Ä|(?<=√)[©®°±†]"
    "|(?<=[\x91-\x97]))"
)


def replace_surrogates(text: str) -> str:
    """The text with U+FFFD for each surrogate, which UTF-8 cannot hold. Offsets do not move."""
    try:
        if not text.isascii():
            text.encode()  # several times faster than a search
    except UnicodeEncodeError:
        return _SURROGATE.sub("\ufffd", text)
    return text


def fix_mojibake(text: str) -> str:
    """The text with "cafÃ©" as "café". ftfy is slow, so it sees only the lines that look so."""
    # Every match has a character of Latin-1, whose first byte is found faster than the pattern.
    data = b"" if text.isascii() else text.encode(errors="replace")
    if not ((b"\xc2" in data or b"\xc3" in data) and _MOJIBAKE.search(text)):
        return text
    from ftfy import fix_encoding

    lines = text.split("\n")
    return "\n".join(fix_encoding(line) if _MOJIBAKE.search(line) else line for line in lines)


def drop_invisible(text: str) -> str:
    """The text as a reader sees it, so that a soft hyphen hides no word. Offsets move."""
    return text if text.isascii() else _INVISIBLE.sub("", text)


def strip_html(text: str) -> str:
    """What a browser would show of the text, or the text itself if it is not HTML.

    lxml, lexbor and html.parser each take quadratic time on some broken markup; this does not.
    """
    if "[" in text and ("[/" in text or "=" in text):
        text = _strip_shortcodes(text)
    if text[:20].lstrip().startswith("&lt;") and "<" not in text:
        text = _decode(text)  # Feeds escape their markup once more.
    if "<" not in text or not _is_html(text):
        return _decode(text) if "&" in text else text
    tokens = list(_tokens(text))
    # With only inline tags, the line breaks of the source are the only paragraphs there are.
    keep_lines = not any(name in _BLOCKS for name, _ in tokens)
    pieces = []
    preformatted = False
    for name, content in tokens:
        if not name:
            if not (keep_lines or preformatted):
                content = "\n\n".join(_SPACES.sub(" ", p) for p in _BLANK_LINE.split(content))
            pieces.append(_decode(content))
        elif name in _BLOCKS:
            pieces.append("\n\n")
            if name == "pre":
                preformatted = not content.startswith("</")
        elif name == "br":
            pieces.append("\n")
        elif name in ("td", "th"):
            pieces.append(" ")
    lines = (_SPACES.sub(" ", line).strip() for line in "".join(pieces).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def _strip_shortcodes(text: str) -> str:
    """WordPress's and forums' [tags]. One that is not closed and has no attribute is prose."""
    codes = list(_SHORTCODE.finditer(text))
    names = {code["name"] for code in codes if code["slash"] or code["attributes"]}
    names -= {code["name"] for code in codes if len(code["name"]) < 3} - _INLINE_SHORTCODES
    if not names:
        return text

    def replacement(code: re.Match[str]) -> str:
        if code["name"] not in names:
            return code[0]
        return "" if code["name"] in _INLINE_SHORTCODES else "\n\n"

    plain = _SHORTCODE.sub(replacement, _EMBEDDED_ADDRESS.sub("", text))
    return re.sub(r"\n{3,}", "\n\n", plain).strip()


def _is_html(text: str) -> bool:
    """A tag that prose merely mentions, as in "the <div> element", is not enough."""
    paragraphs = 0
    for tag in _MARKUP.finditer(text):
        name = (tag["name"] or "").lower()
        if name in _KNOWN:
            attributes = tag["attributes"]
            bare = not attributes.strip(" /")
            paragraphs += name == "p" and bare
            if _ATTRIBUTE.match(attributes) or paragraphs > 1:
                return True
            if bare and (tag["slash"] or "/" in attributes or name == "br"):
                return True
            if bare and name in _BLOCKS and tag.start() < 20 and not text[: tag.start()].strip():
                return True
        elif tag[0][:9].lower() == "<!doctype" and tag.start() < 20:
            return True
    comment = text.find("<!--")
    return comment >= 0 and text.find("-->", comment) >= 0


def _tokens(text: str) -> Iterator[tuple[str, str]]:
    """(name, tag) for each tag and ("", text) for what is shown between them."""
    position = 0
    unclosed = set()
    while tag := _MARKUP.search(text, position):
        yield "", text[position : tag.start()]
        position = tag.end()
        written = tag["name"] or ""
        name = written.lower()
        if tag[0] == "<!--":
            end = text.find("-->", position - 2)
            position = len(text) if end < 0 else end + 3
        elif name in _HIDDEN and not tag["slash"] and not tag[0].endswith("/>"):
            if name not in unclosed and (closing := _ENDS[name].search(text, position)):
                position = closing.end()
            elif name in ("script", "style"):
                position = len(text)
            else:
                unclosed.add(name)
        elif name not in _KNOWN and written.isupper() and tag[0] == f"<{written}>":
            yield "", tag[0]  # A placeholder such as <USER>, or a ticker.
        elif name:
            yield name, tag[0]
    yield "", text[position:].removesuffix("]]>")


def _decode(text: str) -> str:
    """Entities need their semicolon here, so that "?a=1&copy=2" survives."""
    return _ENTITY.sub(_character, text)


def _character(entity: re.Match[str]) -> str:
    if entity[0][1] == "#":
        return html.unescape(entity[0])
    return html.entities.html5.get(entity[0][1:], entity[0])
