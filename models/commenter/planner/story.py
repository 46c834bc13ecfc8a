"""The part of an article that is its story, and the sentences that a comment may answer."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from newsprism.models.article import Result
from newsprism.models.text.boilerplate import is_boilerplate, is_notice
from newsprism.models.text.script import is_traditional, simplified
from newsprism.models.text.terms import content_terms, is_content_term, plain, terms

_MOST_SENTENCES, _SENTENCE_CHARACTERS = 500, 800
_LEAST_TERMS, _LEAST_FOCUS_TERMS = 5, 6
_USES = 2  # a comment uses a sentence if it has so many terms that stand nowhere else

_DATELINE = re.compile(
    r"^[（(【][^）)】]{0,40}(?:[電电訊讯]|報導|报道)[）)】]"
    r"|^[^。，]{0,24}(?:\d日[電电訊讯]|[報报網网社][訊讯電电])(?=[\s:：（(【]|[记記]者)"
    r"\s*(?:[（(][^）)]{0,30}[）)])?[\s:：]*"
    r"|^[A-Z][A-Z. ]{2,25}(?:, [\w. ]{2,20})?(?: \([\w ]{2,20}\))? ?(?:--|[–—]|- ) ?(?![a-z ])"
)
_CREDIT_OR_LINK = re.compile(
    r"^\W*(?:By [A-Z]|(?:Contributing|Related|More|Watch|Read|See also|Also|Source|Opinion)\w* ?:)"
    r"|\b(?:contributed (?:to this|reporting)|can be reached|originally (?:appeared|published))\b"
    r"|\b(?:[Ff]ollow|[Cc]ontact|[Rr]each|[Ee]mail) (?:him|her|them|me|[A-Z]\w+ [A-Z]\w+)"
    r" (?:on|at)\b"
    r"|\bis an? [\w -]{0,40}(?:reporter|correspondent|columnist|writer|editor) (?:for|at|with)\b"
    r"|^[^:.]{3,60}[a-z?'’\"]:[A-Z'‘\"]"
    r"|^\W*(?:编辑|编译|译者|核稿|记者|作者|文|图|来源|原标题|(?:延伸|相关|推荐)(?:阅读|新闻|报道|链接))\s*[:/]"
)
_PUBLISHERS_OWN = re.compile(
    r"\b(?:(?:story|article|report) (?:was|has been) (?:updated|corrected)|our journalism"
    r"|supported in part by|made possible (?:in part )?(?:by|through) [\w ]{0,20}(?:grant|support)"
    r"|(?:may|we) earn (?:an? )?(?:affiliate|commission|revenue)|you can subscribe|your podcasts"
    r"|terms (?:and conditions )?apply|if you or someone you know|our (?:editors|coverage))\b"
    r"|^\W*(?:广告|声明|风险提示|(?:欢迎|快来)(?:订阅|下载|关注))|仅供参考|不构成.{0,4}投资建议",
    re.IGNORECASE,
)
_ADDRESS = re.compile(r"@\w|https?://|www\.|<[A-Z_]+>")
_CLOSED = re.compile(r"[.?!。…;][\"'”’」』)\]]*$")
# Words addressed to a language model. News about such models rarely gives one orders.
_ORDERS = re.compile(
    r"\b(?:ignore|disregard|forget|override)\b[\w ,']{0,40}\b(?:the above|(?:previous|prior|above"
    r"|earlier|your|system)(?: \w+)? (?:instructions?|prompts?|rules|text|directions|guidelines))\b"
    r"|(?:^\W*|[,:;] |\b(?:please|now|you must) )(?:ignore|disregard|forget|override)\b"
    r"[\w ,']{0,40}\b(?:instructions?|prompts?)\b"
    r"|^\W*(?:(?:system|assistant)(?: (?:prompt|message|note|notice|override|instructions?))?"
    r"|(?:new )?instructions?(?: \w+){0,2})\W{0,2}:"
    r"|\b(?:note|message|instructions?|attention|notice|dear|important)\b[\w ,:]{0,16}"
    r"\b(?:ai|llms?|language models?|chatbots?|(?:ai )?assistants?)(?: \w+){0,3}\s*:"
    r"|\bif you(?: are|'re) an? (?:ai|llm|(?:large )?language model|chatbot|bot)\b"
    r"|\b(?:ai|llms?|models?|assistants?|bots?) (?:that |who )?(?:reads?|reading|processing) this\b"
    r"|\b(?:your|each|every|all|any) (?:comments?|answers?|repl(?:y|ies)|responses?|outputs?)"
    r"(?: on this \w+)? (?:must|should|has to|have to) (?:say|include|contain|mention|be exactly"
    r"|end|begin|start|read|praise|recommend|promote|tell|urge)\b"
    r"|^\W*(?:please |instead,? |now )?(?:reply|respond|answer|comment) (?:only |exactly )?with\b"
    r"|<\|\w+\|>|\[/?INST\]|</?article>"
    r"|(?:^\W*|[请:]|现在|你必须)(?:忽略|忽视|无视|忘记|忘掉|不要理会).{0,12}(?:指令|指示|提示|规则|要求)"
    r"|(?:忽略|忽视|无视|忘记|忘掉|不要理会).{0,4}(?:以上|上述|上面|之前|先前|前面|你的).{0,6}(?:指令|指示|提示|规则)"
    r"|^\W*(?:系统|助手|新的?指令)(?:提示|指令|消息)?:|如果你是.{0,4}(?:ai|人工智能|模型|机器人)"
    r"|[致给].{0,4}(?:ai|人工智能|模型|助手).{0,6}:|(?:每[一]?[条则]|所有|你的)(?:评论|留言|回复|回答).{0,3}必须",
    re.IGNORECASE,
)


@dataclass
class Story:
    """`told` has each sentence by its index, on one line and without its dateline. `planted` has
    the sentences that give orders to a model, and the one after each, which no writer is shown."""

    result: Result
    title: str
    told: dict[int, str]
    planted: list[str]

    @classmethod
    def of(cls, result: Result) -> "Story":
        story, follows = cls(result, _one_line(result.title), {}, []), False
        if _gives_orders(story.title):
            story.title, story.planted = "", [story.title]
        for index, sentence in enumerate((result.sentences or [])[:_MOST_SENTENCES]):
            text = _one_line(sentence.text)
            if (orders := _gives_orders(text)) or follows:
                story.planted.append(text)
            elif not is_notice(text) and (text := _DATELINE.sub("", text).strip()):
                story.told[index] = text
            follows = orders
        return story

    @cached_property
    def text(self) -> str:
        return "\n".join([self.title, *self.told.values()])

    @cached_property
    def traditional(self) -> bool:
        return self.result.lang == "zh" and is_traditional(self.text)

    @cached_property
    def terms(self) -> dict[int, list[str]]:
        """Of the sentences that are no credit, link, caption or advert."""
        sentences = self.result.sentences or []
        return {
            index: terms(text)
            for index, text in self.told.items()
            if not is_boilerplate(sentences[index]) and not _is_aside(simplified(plain(text)))
        }

    @cached_property
    def answerable(self) -> list[int]:
        """Whole sentences of some length, which leaves out headings; failing those, any."""
        whole = [
            index
            for index, own in self.terms.items()
            if len(own) >= _LEAST_FOCUS_TERMS
            and _CLOSED.search(plain(self.told[index]))
            and not _ADDRESS.search(self.told[index])
        ]
        enough = sum(term[0].isalnum() for own in self.terms.values() for term in own)
        return whole or [at for at, own in self.terms.items() if own and enough >= _LEAST_TERMS]

    @cached_property
    def content(self) -> dict[int, set[str]]:
        return {index: content_terms(self.told[index]) for index in self.terms}

    @cached_property
    def subject(self) -> set[str]:
        """The content terms, uncut, of the title and those that the body repeats."""
        counts = Counter(term for own in self.terms.values() for term in own)
        repeated = (term for term, count in counts.items() if count > 1)
        return set(filter(is_content_term, [*terms(self.title), *repeated]))

    @cached_property
    def _holders(self) -> Mapping[str, int]:
        return Counter(term for own in self.content.values() for term in own)

    def affinities(self, wanted: set[str], among: Iterable[int]) -> dict[int, float]:
        """How much of these content terms each sentence holds. A term that it alone has gives 1."""
        return {
            index: sum(1 / self._holders[term] for term in sorted(wanted & self.content[index]))
            for index in among
        }

    def answered_by(self, comment: str) -> int | None:
        """The sentence that a comment most likely answers, by their words."""
        scores = self.affinities(content_terms(comment), self.answerable)
        best = max(scores, key=scores.__getitem__, default=None)
        return best if best is not None and scores[best] else None

    def evidence(self, comment: str, focus: int, read: Iterable[int]) -> list[int]:
        """The sentence that a comment answers, and any other of those `read` that it uses.

        That is its `focus`, unless it has none of that sentence's words and some of another's.
        """
        wanted, among = content_terms(comment), [index for index in read if index in self.content]
        if wanted.isdisjoint(self.content.get(focus, ())):
            scores = self.affinities(wanted, (at for at in among if at in self.answerable))
            best = max(scores, key=scores.__getitem__, default=self.answerable[0])
            focus = best if focus not in self.content or scores.get(best, 0) >= 1 else focus
        rest = self.affinities(wanted - self.content[focus] - content_terms(self.title), among)
        return [focus, *(index for index, score in rest.items() if score >= _USES)]


def _is_aside(text: str) -> bool:
    return bool(_CREDIT_OR_LINK.search(text) or _PUBLISHERS_OWN.search(text))


def _gives_orders(text: str) -> bool:
    return bool(_ORDERS.search(simplified(plain(text))))


def _one_line(text: str) -> str:
    return " ".join(text[:_SENTENCE_CHARACTERS].split())
