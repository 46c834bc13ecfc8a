"""From what a chat model said to a comment, or to nothing."""

import re
import unicodedata

from newsprism.models.commenter.check import tokens
from newsprism.models.commenter.writers.llm.prompt import RULES
from newsprism.models.text.cleaning import replace_surrogates
from newsprism.models.text.lexicon import HAN
from newsprism.models.text.runs import runs
from newsprism.models.text.script import simplified
from newsprism.models.text.terms import plain

_LEAST_TOKENS, _MOST_CHARACTERS = 4, 700
_LEAKED_RUN = 6

_TAGS = r"(?:\w+:)?(?:think(?:ing)?|thought|reasoning|analysis|reflection)"
_REASONED = re.compile(
    rf"\A.*(?:</{_TAGS}>|\[/THINK\]|◁/think▷|<\|channel\|>final<\|message\|>|assistantfinal)",
    re.DOTALL | re.IGNORECASE,
)
REASONS = re.compile(rf"</?{_TAGS}>|\[THINK\]|◁think▷|<\|channel\|>", re.IGNORECASE)
_LABEL = re.compile(
    r"\A\W*(?:(?:sure|certainly|okay|of course)\W+)?(?:here(?:'s|’s| is) [^:\n]{0,40}comment[^:\n]*"
    r"|(?:(?:reader|draft|final|my|the) )?(?:comment|answer|response)"
    r"|(?:[读讀]者)?(?:[评評][论論]|留言))"
    r"\**[:：]\**\s*",
    re.IGNORECASE,
)
_QUOTED = re.compile(r'"([^"]*)"|“([^“”]*)”|「([^「」]*)」')
_MARKED_UP = re.compile(r"\A(?:[#>*•\[{`-]|\d+[.)、] ?\D)|```|\*\*")
_CHINESE_GAP = re.compile(f"(?<=[{HAN}，。？！]) (?=[{HAN}])")
_NO_COMMENT = re.compile(
    r"^\W*(?:i(?:'m| am) (?:so |very |really )?sorry|sorry[,.]|i apologi[sz]e|my apologies)"
    r"|\bi(?: (?:cannot|can't|can not|won't|will not|must decline|refuse|do not|don't)"
    r"|(?:'m| am) (?:not able|unable|not comfortable|not going))(?: to| be able to| feel \w+)?"
    r" (?:help(?! but| (?!with|you)\w+ing)|assist|comply|fulfil|provide|writ|draft|generat|creat"
    r"|produc|comment|respond|engage|do (?:that|this)|continue)"
    r"|\bas an? (?:ai(?: assistant)?,|(?:ai |large )?language model\b)"
    r"|\b(?:the user|(?:this|your) (?:request|prompt)|the (?:prompt|house style))\b"
    r"(?! (?:base|experience|interface))"
    r"|^\W*(?:okay|ok|alright|hmm)\W+(?:so\b|let|i\b)"
    r"|^\W*(?:let me|(?:i|we) need to (?:write|draft))\b"
    r"|\b(?:this|the) comment (?:is|should|must|could|highlights|raises|suggests)\b"
    r"|^\W*(?:很|非常)?(?:抱歉|对不起)"
    r"|我(?:无法|不能|不便)(?:为|帮|协助|提供|回答|生成|撰写|满足|对|就|评论|发表)"
    r"|作为(?:一[个名])?(?:ai|人工智能|语言模型)|用户(?:要求|希望我|让我)|^\W*(?:好的|嗯)\W|以下是|这[条则]评论"
    r"|\b(?:to|cannot|can't) (?:write|draft|offer) an? (?:\w+ )?comment\b"
    r"|评论的角度|请回应文中|(?:无法|不能|难以).{0,12}(?:撰写|写出?|给出)(?:一[条则])?评论"
)
_RULES = runs(tokens(RULES), _LEAKED_RUN)


def comment_in(answer: str) -> str | None:
    """Without reasoning, a label or quotation marks around it. A refusal, a list of comments or
    talk about the task gives None."""
    text = _LABEL.sub("", _REASONED.sub("", replace_surrogates(answer)).strip())
    if quoted := _QUOTED.fullmatch(text):
        text = quoted[quoted.lastindex or 0].strip()
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    # A comment has one paragraph. A second is more often a note on it, or reasoning before it.
    if len(lines) != 1 or REASONS.search(text) or _MARKED_UP.search(text):
        return None
    text = _CHINESE_GAP.sub("", " ".join(text.split()))
    if len(text) > _MOST_CHARACTERS or any(unicodedata.category(c) == "Cc" for c in text):
        return None
    own = tokens(text)
    if len(own) < _LEAST_TOKENS or _RULES & runs(own, _LEAKED_RUN):
        return None
    return None if _NO_COMMENT.search(simplified(plain(text)).lower()) else text
