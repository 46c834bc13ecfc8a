"""Word-list and pattern rules, applied to training comments and to drafts alike."""

import re
import unicodedata

from newsprism.models.text.cleaning import drop_invisible
from newsprism.models.text.script import simplified

_PLAIN_MARKS = str.maketrans("’‐‒–—−", "'-----")
_ENGLISH_PROFANITY = (
    r"\w*(?:fuck|bitch|faggot|asshole|arsehole|whore|slut|cocksuck)\w*|cunt\w*|nigg[ae]\w*"
    r"|(?:bull|horse|dip|ape|bat|dog|chicken|jack|gob)?shit(?!ake)\w*|piss(?!arro)\w*|crap(?:py)?"
    r"|(?:dumb|jack|bad|half-)?ass(?:es|ed)?|arse|(?:god)?dam(?:n(?:ed|it)?|mit)|dickheads?"
    r"|wank(?:s|ers?|ing)?|bollock\w*|bugger\w*|tossers?|douche\w*|puss(?:y|ies)|jizz|skanks?"
    r"|spastics?|spaz|trann(?:y|ies)|shemales?|homos|kikes?|yids?|pakis?|chinks?(?! (?:in|of)\b)"
    r"|gooks?|spics?|wetbacks?|beaners?|(?<!maine )coons?|darkies?|wops?|dagos?|japs?|pikeys?"
    r"|(?:rag|towel)heads?|libtards?|bastards?|retard(?:s|ed)?|idiot\w*|moron(?:s|ic)?|stupid\w*"
    r"|imbecil\w+|cretin\w*|halfwits?|dumb(?! (?:phones?|luck|down))|scum\w*|fags?|twats?|wtf|stfu"
    r"|bs|sucks?(?! (?:up|in|out|the)\b)|porn\w*|a nazi(?![-\w])"
    r"|kill (?:your|him|her|them)sel\w+|put a bullet|(?:slept"
    r"|sleeping) (?:her way|with the (?:boss|director))"
    r"|(?:should|ought to|deserves? to) (?:all )?(?:be (?:lined up"
    r"|hanged|lynched|strung up)|drop dead)"
    r"|(?-i:dicks?|cocks?|pricks?|dykes?|tits|hell|nazis?|sb)"  # with a capital, these are names
)
_CHINESE_PROFANITY = (
    r"[傻煞沙装牛二苦懵撕逗穷狗][逼屄]|[傻煞装牛][比笔b](?![较例赛重])|逼逼|(?<![妈爸姑姨大宝])妈的"
    r"|(?<!其)[他你]妈(?!妈)|尼玛|特么|[卧我][槽操艹草靠](?![作心])|草泥马"
    r"|[艹肏屌屄婊]|(?<![铲眼])屎|喷粪|[干幹]你娘|陪睡"
    r"|(?<![贵低谷菜])贱(?![卖价])|(?<!蠢)蠢(?!蠢欲动)|鸡巴|屁(?!股)|脑残|智障|弱智|白痴|低能儿"
    r"|傻[子叉屌卵x]|畜[生牲](?![产长态])|狗日|狗东西|杂种(?![优子植])|王八|混蛋|人渣|滚蛋|活该"
    r"|(?:[是真太很个帮群]|^)(?:垃圾|废物)(?![\u3400-\u9fff])|垃圾(?:东西|玩意|公司|游戏|球队|产品)"
    r"|去死(?![亡角])|该死|死全家|枪毙|(?<![这一两那哪])支那(?![么样])"
    r"|鬼子|棒子|阿三|黑鬼|白皮(?![书松])"
    r"|尼哥|小日本|汉奸|女拳(?![手击王])|(?<![a-z])(?:tmd|nmsl|cnm)(?![a-z])|(?<=[\u3400-\u9fff])sb"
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
# "I", "me" and "my" count as a story, but for these ways of giving a view.
_VIEW = (
    r"(?: (?:really|still|do|just|also|only|honestly|don't|do not|can|can't|cannot|couldn't)){0,2}"
    r" (?:wonder|hope|doubt|think|thought|suspect|agree|disagree|worry|expect|imagine|guess|bet"
    r"|understand|look forward|believe|assume|suppose|reckon|fear|question|like|prefer|wish|admire"
    r"|appreciate|get (?:why|that|the)|give|mean|say|tell|blame"
    r"|picture|help but|wait|know (?:wh|if|how)\w*"
    r"|have (?:my |some |no )?doubts?|buy (?:it|that|the (?:idea"
    r"|claim|argument))|(?<=t )(?:see|mind))"
    r"| (?:can|do) see|(?:'m| am)(?: not| still| more"
    r"| less)? (?:curious|glad|sure|surprised|convinced"
    r"|s[ck]eptical|keen|interested|wondering|hoping|betting"
    r"|guessing|worried|impressed|sold|torn|wary)"
    r"|(?:'d| would(?:n't)?)(?! (?:never |already |just )?(?:been|had|gone"
    r"|seen|(?!need)\w+ed)\b)|'ll (?:believe|bet|take)"
    r"| want to (?:know|see|hear|learn|read|understand)"
)
_NUMBERED = "".join(
    rf"(?<!\b(?-i:{noun}) )"
    for noun in ("War", "Type", "Part", "Phase", "Class", "Act", "Division")
)
_MOVED = "".join(
    rf"(?<!\b{verb} )"
    for stem in ("make", "strike", "surprise", "bother", "puzzle", "interest", "convince", "tell")
    for verb in (stem, f"{stem}s")
)
_ENGLISH_STORY = (
    rf"\b(?:{_NUMBERED}(?<!\bcan )i(?!(?:{_VIEW})\b)(?=[ ',?!]|\.?$)|myself"
    rf"|{_MOVED}(?<!\bworry )(?<!\bworries )(?<!\bto )(?<!\bask )(?<!\bcall )me"
    r"|(?!(?<=\w )(?-i:My))my(?! (?:money is|guess|bet|doubts?"
    r"|pick|view|worry|question|concern|hunch"
    r"|mind|point|opinion|sense|vote|hope|only (?:worry|question|concern))\b)"
    r"|^mine(?! (?:owners?|workers?|safety|closures?|operators?))|mine(?<=of mine)|happened to me"
    # "We" and "our" mostly mean the public.
    r"|our (?:own )?(?:sons?|daughters?|family|house|home|flat"
    r"|dog|cat|car|wedding|trip|holiday|vacation"
    r"|street|neighbou?rs?|office|company|shop|farm|town|school"
    r"|local|baby|kids? (?:loved?|go|went))"
    r"|we(?:'ve| have)? (?:\w+ )?(?:went|bought|visited|stayed"
    r"|tried|drove|ate|lived?|moved|used to|own"
    r"|booked|took|loved|(?:been|were|go) there))\b"
    r"|^(?:speaking )?as an? (?!result|rule)[\w -]{1,30}(?:,.*)?\b(?:i"
    r"|me|my|we)\b|^speaking as an?\b"
    r"|^as an? (?:former|long-?time|lifelong|retired|(?:parent"
    r"|mother|father|teacher|nurse|fan|resident),)"
    r"|\bwe\b.{0,80}\b(?:last (?:night|week|month|year|summer|winter)|yesterday|ago|personally)\b"
    r"|^(?:just )?(?:went|saw|bought|visited|tried|drove|met|worked|lived|grew up|used to)\b"
    r"|^(?:having \w+ed (?:there|here)|been there)\b|\b(?:took|gave|taught) us\b"
)
_CHINESE_STORY = (
    r"(?<![自忘让要依])我(?![国方们]|(?:个人"
    r"|[很也倒还更不就真最只是有点挺比较]){0,4}(?:觉得|认为|希望|好奇"
    r"|担心|怀疑|同意|想知道|想问|想看|期待|看好|看来|看不[出懂]|猜"
    r"|赌|押|宁[愿可]|支持|赞成|在意|关心|相信|信"
    r"|怕|建议|估计|理解|明白|佩服|倾向|感觉|会选|的话|看(?![过了到见])))"
    r"|俺|(?<!\w)本人(?:是|曾|[今去]年|就是)"
    r"|(?:我们|咱们?)(?:家|小区|单位|公司|学校|班|村|这[里儿边]"
    r"|那[里儿边]|一家|全家|上[周次个]|[去前]年|昨[天晚]"
    r"|小时候|当年|[也都]?[去坐买吃用住]过)|(?:作为|身为)(?:一名"
    r"|一?个?\w{0,5}[人迷户者妈爸长师民],)"
    r"|^(?:以前|之前|去年|上[周次]|昨天|小时候)\w{0,4}[去坐买吃用住]过(?![程于度多])"
    r"|^[去坐买吃]过\w{0,4}[,。]"
)
_OWN_STORY = re.compile(f"{_ENGLISH_STORY}|{_CHINESE_STORY}", re.IGNORECASE)


def breaks_rules(text: str) -> bool:
    """Whether a comment holds profanity, a link, contact details or a placeholder for them."""
    return is_profane(text) or bool(_CONTACT.search(_plain(text)))


def is_profane(text: str) -> bool:
    return bool(_PROFANITY.search(_plain(text)))


def tells_own_story(text: str) -> bool:
    """Whether a comment speaks of its writer's life. "I wonder" and "我觉得" only give a view."""
    return bool(_OWN_STORY.search(_plain(text)))


def _plain(text: str) -> str:
    return simplified(unicodedata.normalize("NFKC", drop_invisible(text))).translate(_PLAIN_MARKS)
