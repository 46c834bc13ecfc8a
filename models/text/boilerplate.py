"""The sentences that neither the guard nor a commenter reads."""

import re

from newsprism.models.article import Sentence
from newsprism.models.text.cleaning import drop_invisible

# The profiler learned from articles with a story, so on a page of notices it finds one anyway.
_NOTICE = re.compile(
    r"©|\b(?:all rights reserved|copyright (?:\(c\) )?(?:19|20)\d\d"
    r"|may not be (?:published|reproduced)"
    r"|(?:we|this (?:web)?site) uses? cookies|(?:accept|manage) (?:all )?cookies|you agree to our"
    r"|our (?:privacy policy|cookie policy|terms of (?:use|service)|newsletters?)"
    r"|click here|follow us on|already a subscriber|enable javascript"
    r"|(?:subscribe|register|(?:sign|log) in)(?: now| today)? to (?:continue|keep) reading)\b"
    r"|^\W*(?:please )?(?:subscribe|sign up) (?:now|today|here|to|for)\b"
    r"|^\W*(?:(?:photo(?:graph)?|image|picture|illustration)s?(?: credit| courtesy| by\b|:)"
    r"|(?:additional reporting|reporting|editing) by\b|(?:read more|advertisement)(?::|\W*$))"
    r"|版权所有|版权声明|免责声明|责任编辑|未经.{0,12}[不禁][得止]转载|转载请|扫.{0,6}二维码.{0,4}关注"
    r"|关注我们|^\W*(?:点击(?:查看|进入|这里|此处)|(?:图片来源|摄影|编辑|来源)[:：])",
    re.IGNORECASE,
)


def is_boilerplate(sentence: Sentence) -> bool:
    return sentence.role == "none" or is_notice(sentence.text)


def is_notice(text: str) -> bool:
    return bool(_NOTICE.search(drop_invisible(text)))
