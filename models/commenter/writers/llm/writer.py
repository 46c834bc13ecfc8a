"""The `llm` writer: one call for each brief, so that any chat model can follow it."""

from collections import Counter
from collections.abc import Mapping, Sequence

import torch

from newsprism.models.article import Notice
from newsprism.models.commenter.drafts import Draft, Order, Usage, Writer
from newsprism.models.commenter.planner.topics import Topic
from newsprism.models.commenter.writers.llm.answer import comment_in
from newsprism.models.commenter.writers.llm.chat import Chat, Messages, Rejection
from newsprism.models.commenter.writers.llm.local import LocalChat
from newsprism.models.commenter.writers.llm.prompt import estimate_tokens, prompts, system_prompt
from newsprism.models.settings import Settings
from newsprism.models.text.terms import content_terms

_USUAL_ANSWER_TOKENS = 40


def open_chat(settings: Settings, device: torch.device) -> Chat:
    if not settings.llm_url:
        return LocalChat(settings.llm_model, device)
    from newsprism.models.commenter.writers.llm.endpoint import (
        Endpoint,  # the client takes a while to import
    )

    return Endpoint(settings)


class LlmWriter(Writer):
    """`topics` has the planner's, by language."""

    def __init__(self, chat: Chat, style: str, topics: Mapping[str, Sequence[Topic]]) -> None:
        self._chat, self._system, self._topics = chat, system_prompt(style), topics
        self.parallel = chat.parallel

    def warm_up(self) -> None:
        self._chat.check()

    def take_usage(self) -> Usage:
        return self._chat.take_usage()

    def write(self, orders: Sequence[Order], count: int, seed: int) -> list[list[Draft]]:
        return list(map(self._drafts, orders))

    def estimate_usage(self, order: Order) -> Usage:
        asked = self._prompts(order)
        return Counter(
            llm_calls=len(asked),
            input_tokens=sum(estimate_tokens(p.system + p.article + p.brief) for p in asked),
            output_tokens=len(asked) * _USUAL_ANSWER_TOKENS,
        )

    def _drafts(self, order: Order) -> list[Draft]:
        story, replies = order.story, self._chat.ask(self._prompts(order))
        for at, reply in enumerate(replies):
            if isinstance(reply, Rejection):
                alone = Order(story, [order.briefs[at]])
                (replies[at],) = self._chat.ask(self._prompts(alone, shorter=True))
        subject, drafts = content_terms(story.text), []
        for brief, reply in zip(order.briefs, replies, strict=True):
            if isinstance(reply, Rejection):
                message = f"The LLM would not take this article: {reply.cause}"
                order.notices.append(Notice("llm_rejected", message))
            # An answer with no word of the story is about something else, such as planted orders.
            elif (text := comment_in(reply)) and content_terms(text) & subject:
                evidence = story.evidence(text, brief.focus, story.answerable)
                drafts.append(Draft(text, brief.topic, evidence[0], brief.score, evidence))
        return drafts

    def _prompts(self, order: Order, shorter: bool = False) -> list[Messages]:
        topics = self._topics[order.story.result.lang]
        return prompts(self._system, order.story, order.briefs, topics, shorter)
