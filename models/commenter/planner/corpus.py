"""What the planner learns from: articles with readers' comments, or with model-written ones."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from newsprism.models.article import ROLES
from newsprism.models.commenter.planner.config import PlannerConfig
from newsprism.models.commenter.planner.story import Story
from newsprism.models.commenter.rows import given_comments
from newsprism.models.errors import InvalidArticle
from newsprism.models.guard.rules import breaks_rules
from newsprism.models.text.terms import is_content_term, terms

UNKNOWN = -1  # in place of a comment's sentence or topic
_COMMENT_TERMS = range(5, 80)
_SENTENCE_TERMS = 80
_BINS = 8
_SIGNS = (len(ROLES), 2, _BINS, _BINS, _BINS, _BINS, _BINS, 3)
SIGNS = sum(_SIGNS)


@dataclass
class Outline:
    """For each answerable sentence: its terms, and the signs of its place in the story."""

    sentences: list[list[str]]
    signs: list[list[int]]
    # For training, each comment's masked terms, sentence and topic, and whether a reader wrote it.
    comments: list[list[str]] = field(default_factory=list)
    focus: list[int] = field(default_factory=list)
    topics: list[int] = field(default_factory=list)
    by_readers: list[bool] = field(default_factory=list)


def outline(story: Story) -> Outline:
    sentences, indices = story.result.sentences or [], story.answerable
    title, seen, signs = set(terms(story.title)), set[str](), []
    offsets = [sum(_SIGNS[:at]) for at in range(len(_SIGNS))]
    for place, index in enumerate(indices):
        own = set(filter(is_content_term, story.terms[index]))
        values = (
            ROLES.index(sentences[index].role),
            sentences[index].speech,
            place,
            _BINS * place // len(indices),
            len(story.terms[index]) // 8,
            len(own & title),
            _BINS * len(own - seen) // (len(own) + 1),
            sum(term[0].isdigit() for term in own),
        )
        signs.append([at + min(v, n - 1) for at, v, n in zip(offsets, values, _SIGNS, strict=True)])
        seen |= own
    return Outline([story.terms[index][:_SENTENCE_TERMS] for index in indices], signs)


def masked(comment: str, story: Story) -> list[str]:
    """Without what the article is about, so that clusters are angles and not subjects."""
    subject = story.subject
    return [term for term in terms(comment) if term not in subject]


def example(story: Story, row: Mapping[str, Any], config: PlannerConfig) -> Outline:
    """A comment with empty evidence teaches the topics alone."""
    made, names = outline(story), [topic.name for topic in config.topics]
    places = {index: place for place, index in enumerate(story.answerable)}
    for name in ("comments", "model_comments", "accepted"):
        given = given_comments(row, name)
        usable = (c for c in given if len(terms(c["text"])) in _COMMENT_TERMS)
        clean = (comment for comment in usable if not breaks_rules(comment["text"]))
        for comment in islice(clean, config.readers_per_article if name == "comments" else None):
            topic = comment.get("topic_name")
            if topic is not None and topic not in names:
                raise InvalidArticle(name, f"has the topic {topic!r}, which the recipe lacks")
            evidence = comment.get("evidence", [story.answered_by(comment["text"])])
            made.comments.append(masked(comment["text"], story))
            made.focus.append(places.get(evidence[0], UNKNOWN) if evidence else UNKNOWN)
            made.topics.append(UNKNOWN if topic is None else names.index(topic))
            made.by_readers.append(name == "comments" and not comment.get("machine_generated"))
    return made
