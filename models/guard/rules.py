"""Word-list and pattern rules, applied to training comments and to drafts alike."""

import re
import unicodedata

from newsprism.models.text.cleaning import drop_invisible

_PLAIN_MARKS = str.maketrans("’‐‒–—−", "'-----")
_ENGLISH_PROFANITY = (
    r"\w*(?:fuck|shit|bitch|cunt|nigg[ae]|faggot|asshole|arsehole|whore|slut|cocksuck)\w*"
    r"|(?:dumb|jack|bad|half-)?ass(?:es|ed)?|arse|(?:god)?dam(?:n\w*|mit)|crap\w*|piss\w*"
    r"|dick(?:s|heads?)?|cocks?|wank(?:s|ers?|ing)?|bollock\w*|bugger\w*|tossers?|pricks?"
    r"|douche\w*|puss(?:y|ies)|jizz|skanks?|spastics?|spaz|trann(?:y|ies)|shemales?|dykes?|homos"
    r"|kikes?|yids?|pakis?|chinks?|gooks?|spics?|wetbacks?|beaners?|coons?|darkies?|wops?|dagos?"
    r"|japs?|(?:rag|towel)heads?|pikeys?|libtards?"
    r"|bastards?|retard(?:s|ed)?|idiot\w*|moron\w*|stupid\w*|dumb|scum\w*|fags?|tits|twats?"
    r"|wtf|stfu|bs|hell|sucks?|porn\w*|nazis?"
)
_CHINESE_PROFANITY = (
    r"[傻煞沙装牛二苦懵撕逗穷狗][逼比b屄]|逼逼|妈的|他妈|你妈|尼玛|特么|[卧我][槽操艹草靠]|草泥马"
    r"|[艹肏屌屄婊屎粪贱蠢]|鸡巴|几把|屁|脑残|智障|弱智|白痴|傻[子叉屌卵x]|畜[生牲]|狗日|狗东西|杂种"
    r"|[他你]媽|腦殘|廢物|王八|混蛋|人渣|废物|垃圾(?!分类|桶|处理|焚烧)|去死|该死|死全家|死刑|枪毙|滚蛋|活该"
    r"|支那|鬼子|棒子|阿三|黑鬼|白皮|尼哥|小日本|汉奸|女拳|(?<![a-z])(?:sb|tmd?|nmsl|cnm|nc|jb)(?![a-z])"
)
_PROFANITY = re.compile(
    rf"(?<![a-z])(?:{_ENGLISH_PROFANITY})(?![a-z])|{_CHINESE_PROFANITY}|\*\*|[a-z]\*[a-z]",
    re.IGNORECASE,
)
_CONTACT = re.compile(
    r"(?<![a-z])(?:https?|www|unk)(?![a-z])|@|<\W?\w+\W?>|\[\w+\]|\{\{|\ufffd"
    r"|[a-z0-9]{2}\.(?-i:[a-z]{2,12})(?![a-z])"
    r"|\w\.(?:com|org|net|cn|io|co|ai|ly|uk|me|gov|edu)\b|加我?(?:微信|qq|vx)"
    r"|(?<!\d)(?!(?:19|20)\d\d[-/](?:19|20)\d\d(?![-/\d]))\d(?:[ ()./-]{0,2}\d){6}",
    re.IGNORECASE,
)
# Any first person counts as a story, but for these ways of giving a view.
_VIEW = (
    r"(?: (?:really|still|do|just|also|only|don't|do not|can't|cannot))?"
    r" (?:wonder|hope|doubt|think|suspect|agree|worry|expect|imagine|guess|understand|look forward)"
    r"|(?:'m| am)(?: not)? (?:curious|glad|sure|surprised|convinced|s[ck]eptical|keen|interested)"
    r"|(?:'m| am) (?:wondering|hoping)"
    r"|(?:'d| would| want)(?: like| love| be (?:curious|glad|interested|keen))?"
    r" (?:to (?:know|see|hear|learn|read|understand)|welcome|enjoy|like (?:an?|more))"
)
_NUMBERED = "".join(
    rf"(?<!\b(?-i:{noun}) )" for noun in ("War", "Type", "Part", "Phase", "Class", "Act")
)
_OWN_STORY = re.compile(
    rf"\b(?:{_NUMBERED}(?<!\bcan )i(?!(?:{_VIEW})\b)(?=[ ',?!]|\.?$)|my|me|myself|ours?"
    r"|^mine(?! (?:owners?|workers?|safety|closures?|operators?))|mine(?<=of mine)"
    r"|we(?! (?:should|need|can|could|will|may|might|must|know|see|expect|learn)\b))\b"
    r"|^(?:speaking )?as an? (?!result|rule)[\w -]{1,30}(?:,| i\b)"
    r"|\bwe\b.{0,80}\b(?:last (?:night|week|month|year|summer|winter)|yesterday|ago|personally)\b"
    r"|^(?:just )?(?:went|saw|bought|visited|tried|drove|met|worked|lived|grew up|used to)\b"
    r"|^(?:having \w+ed|been there)\b|\b(?:took|gave|told|taught) us\b|[去坐买吃]过(?!程|[于度多])"
    r"|(?<![自忘])我(?![国方]|[很也倒还更不]{0,2}(?:觉得|认为|希望|好奇|担心|怀疑|同意|想知道|期待))"
    r"|(?<!\w)本人|(?<![日他她])本人(?=[是在就曾也])|[俺咱]|(?:作为|身为)一[个名]",
    re.IGNORECASE,
)


def breaks_rules(text: str) -> bool:
    """Whether a comment holds profanity, a link, contact details or a placeholder for them."""
    return is_profane(text) or bool(_CONTACT.search(_plain(text)))


def is_profane(text: str) -> bool:
    return bool(_PROFANITY.search(_plain(text)))


def tells_own_story(text: str) -> bool:
    """Whether a comment speaks of its writer's life. "I wonder" and "我觉得" only give a view."""
    return bool(_OWN_STORY.search(_plain(text)))


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", drop_invisible(text)).translate(_PLAIN_MARKS)
