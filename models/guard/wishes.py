"""The rule that no comment wishes the dead well, or asks what they will do next."""

import re

from newsprism.models.guard.people import Name, People
from newsprism.models.guard.wording import plain

_DEATH = re.compile(
    r"\b(?:died|dies|dead|death|deceased|(?:was|were|been|being) (?:killed|murdered|slain)"
    r"|killed (?:in|by|\w+self)|passed (?:away|on)|slipped away|drowned|perished|succumbed|suicide"
    r"|(?:took|taken|takes|ended|lost|loses) (?:his|her|their) (?:own )?(?:life|lives|fight|battle)"
    r"|not survive|survived by|funeral|laid to rest|fatally|posthumous\w*"
    r"|mourn\w*|condolences?|obituary|(?:minute|moment)(?:'s| of) silence)\b"
    r"|[去离辞过]世|[逝殁殒殉]|[死身阵溺伤]亡|亡故|病故|死于|[遇罹]难"
    r"|遇害|[丧毙]命|丧生|不治|自[杀尽缢]|轻生"
    r"|[猝溺杀打撞致]死|享[年寿]|终年|牺牲|长眠|人寰|人世|抢救无效"
    r"|葬礼|[追哀]悼|悼念|默哀|告别式|遗体",
    re.IGNORECASE,
)
_LATE = re.compile(r"\b[Tt]he late (?:[a-z]+ ){0,2}(?:[A-Z][\w'-]+ ?)+|已故\w{2,8}")
_WISH = re.compile(
    r"\b(?:hop(?:e|es|ing|efully)|wish\w*|luck|get well|speedy|congrat\w+|fingers crossed|rooting"
    r"|all the best|look(?:ing)? forward|can't wait|next|plans?|planning|future|will|going to"
    r"|comeback|keep it up|keep up|take care|stay (?:strong|safe)|from here|do now|many more"
    r"|here's to|onwards?|(?:excited|keen|eager|curious|love) to see|soon|bounces? back)\b|'ll\b"
    r"|祝|希望|[但惟唯]愿|^愿|加油|期待|早日|保重|恭喜|打算|计划|接下来"
    r"|下一步|今后|以后|未来|将来|[还会将]会|会不会"
    r"|再接再厉|更上一层|前[途程]|下一?(?:个|赛季|部|场)|明年|复出|康复|顺利",
    re.IGNORECASE,
)
_MOURNING = re.compile(
    r"\b(?:rests? in peace|(?:will (?:\w+ )?)?be (?:\w+ )?(?:missed"
    r"|remembered|honou?red))\b|安息|走好",
    re.IGNORECASE,
)
_GREETING = re.compile(
    r"\b(?:luck|get well|speedy|congrat\w+|all the best|best wishes|what'?s next|what next)\b"
    r"|祝|加油|早日|保重|恭喜|打算",
    re.IGNORECASE,
)
_PERSON = re.compile(r"\b(?:he|she|him|his|her|you|your)\b|(?<!其)[他她你您](?!们)", re.IGNORECASE)
_BEREAVED = re.compile(
    r"(?:\w+'s |his |her |your |the )?(?:\w+ )?\b(?:famil\w+|parents|widow\w*|children|friends"
    r"|loved ones|team-?mates|colleagues|survivors|injured|legacy|memory)\b"
    r"|(?:\w{1,3}的|[他她])?(?:家[人属长]|父母|亲[人友属]|遗[属孀]|同学|队友|伤者|幸存者)",
    re.IGNORECASE,
)


def is_wish(comment: str) -> bool:
    """Whether it wishes someone well, or looks to a future."""
    return bool(_WISH.search(_MOURNING.sub(" ", plain(comment))))


def addresses_the_dead(comment: str, people: People, tragic: bool) -> bool:
    """`tragic` says that the story tells of a death, perhaps in words that no list holds."""
    told = (pattern.search(text) for text in people.texts for pattern in (_DEATH, _LATE))
    if not is_wish(comment) or not (tragic or any(told)):
        return False
    dead = _dead(people, tragic)
    rest, bereaved = _BEREAVED.subn(" ", plain(comment))
    if named := people.named_in(rest):
        return not dead.isdisjoint(named) or bool(tragic and _PERSON.search(rest))
    meant = _PERSON.search(rest) or (not bereaved and _GREETING.search(rest))
    return bool(meant) and (tragic or not dead.isdisjoint(people.subject))


def _dead(people: People, tragic: bool) -> set[Name]:
    """Those named where a death is told. A pronoun there means someone named just before."""
    dead = set(people.subject if tragic else ())
    before: list[Name] = []
    for text in people.texts:
        named = people.named_in(text)
        if _DEATH.search(text):
            dead.update(named, before if _PERSON.search(text) or not named else ())
        dead.update(name for late in _LATE.finditer(text) for name in people.named_in(late[0]))
        before = named or before
    return dead
