"""Text without what tells only its script or its publisher."""

import re
import unicodedata

from newsprism.models.text.cleaning import drop_invisible
from newsprism.models.text.script import simplified

_CREDIT = re.compile(
    r"\((?:[^()]{0,40}(?:日(?:专|综合外)?电|报导)|(?:记者|编辑|译者|核稿)[^()]{0,40})\)\d*"
    r"|(?<!\w)\w{2,8}?\d\d?月\d\d?日(?:专?电|讯|消息)|(?<!\w)\w{2,6}讯(?=[ (:,])|<[A-Z_]+>"
)


def plain(text: str) -> str:
    """In Simplified characters of one width, with no dateline, credit or invisible character."""
    text = unicodedata.normalize("NFKC", drop_invisible(text))
    return " ".join(_CREDIT.sub(" ", simplified(text)).split())
