"""The `fluent` commenter's drafts: one for each of an article's top topics."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from newsprism.models.commenter.sifting import Drafted, Hypothesis
from newsprism.models.commenter.steering import article_generator, rank_topics, spread_over_roles
from newsprism.models.fluent.corpus import Story
from newsprism.models.fluent.prompt import markers, prompt, steer
from newsprism.models.fluent.sampling import sample
from newsprism.models.text.words import split_words

if TYPE_CHECKING:
    from newsprism.models.fluent.model import Fluent


@dataclass
class Brief:
    """What is asked of the language model for a batch of stories."""

    shown: list[list[int]]  # each story's sentences, in the article's order
    prompts: list[list[int]]
    topics: Tensor  # [stories, slots]
    focus: Tensor  # [stories, slots], as places in `shown`
    cues: Tensor  # [stories * slots, steps, width]
    draws: Tensor  # [stories * slots, max_tokens]


def draft_batch(fluent: "Fluent", stories: Sequence[Story], slots: int, seed: int) -> list[Drafted]:
    asked = brief(fluent, stories, slots, seed)
    with torch.autocast(fluent.device.type, enabled=False):  # the backbone has its own precision
        written, scores = sample(
            fluent.language,
            asked.prompts,
            asked.cues,
            asked.draws,
            fluent.common_tokens,
            fluent.rare_tokens,
            fluent.config.decoding,
            fluent.network.merit,
        )
    return as_drafts(fluent, stories, asked, written, scores)


def brief(fluent: "Fluent", stories: Sequence[Story], slots: int, seed: int) -> Brief:
    network, language, decoding = fluent.network, fluent.language, fluent.config.decoding
    steered = steer(network, language, stories)
    shown, turns = [], []
    for story, logits in zip(stories, steered.saliency.tolist(), strict=True):
        by_saliency = story.fit(
            spread_over_roles(logits[: len(story.roles)], story.roles), fluent.config
        )
        shown.append(sorted(by_saliency))
        turns.append([shown[-1].index(at) for at in (by_saliency * slots)[:slots]])
    generators = [article_generator(seed, [story.title, *story.sentences]) for story in stories]
    topics = rank_topics(steered.topics, generators, decoding.topic_noise, slots)
    focus = topics.new_tensor(turns)
    cues = network.cues(markers(language, focus.flatten()), network.topics.means[topics.flatten()])
    draws = torch.cat([torch.rand(slots, decoding.max_tokens, generator=g) for g in generators])
    prompts = [prompt(language, *pair) for pair in zip(steered.texts, shown, strict=True)]
    return Brief(shown, prompts, topics, focus, cues, draws.to(cues.device))


def as_drafts(
    fluent: "Fluent",
    stories: Sequence[Story],
    asked: Brief,
    written: Sequence[list[int]],
    scores: Sequence[float],
) -> list[Drafted]:
    texts = fluent.language.tokenizer.backend_tokenizer.decode_batch(list(written))
    answers, drafted = zip(map(_tidy, texts), scores, strict=True), []
    rows = zip(stories, asked.shown, asked.topics.tolist(), asked.focus.tolist(), strict=True)
    for story, shown, topics, focus in rows:
        evidence = [story.indices[at] for at in shown]
        drafts = [
            Hypothesis(text, split_words(text), topic, evidence[place], score, list(evidence))
            for topic, place, (text, score) in zip(topics, focus, answers, strict=False)
            if score > 0
        ]
        body = split_words(" ".join(story.sentences[at] for at in shown))
        drafted.append(Drafted(split_words(story.title), body, drafts))
    return drafted


def _tidy(text: str) -> str:
    text = text.strip()
    return text[0].upper() + text[1:] if text.partition(" ")[0].islower() else text
