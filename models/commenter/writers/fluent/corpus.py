"""The comments that `fluent` learns from, each under the brief that it answers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

from newsprism.models import catalog
from newsprism.models.commenter.planner.model import Planner
from newsprism.models.commenter.planner.story import Story
from newsprism.models.commenter.rows import COMMENT_FIELDS, given_comments
from newsprism.models.commenter.writers.fluent.config import FluentConfig
from newsprism.models.commenter.writers.fluent.prompt import Prompt, prompt
from newsprism.models.commenter.writers.fluent.signs import signs
from newsprism.models.commenter.writers.screening import Screener
from newsprism.models.commenter.writers.targets import targets
from newsprism.models.guard.rules import breaks_rules
from newsprism.models.settings import Settings
from newsprism.models.text.script import simplified
from newsprism.models.text.words import split_words


@dataclass
class Thread(Prompt):
    """A prompt with comments, in the order of the briefs that they answer."""

    lang: str
    comments: list[str]
    answered: list[int]  # each comment's place in `briefs`
    verdicts: list[bool | None]
    near: list[bool]  # rejected, but a word or two from usable
    signs: list[list[float]]


class _Answer(NamedTuple):
    brief: tuple[int, str]  # a sentence and a topic
    text: str
    verdict: bool | None
    near: bool


class ThreadReader:
    """A comment that does not name its sentence and topic, as a result does, is given the
    likeliest."""

    def __init__(self, config: FluentConfig, profiler: str) -> None:
        self._config, self._screener = config, Screener(profiler, config.lang, config.screening)
        planners = map(Planner.load, catalog.locate("planner", Settings.planner))
        self._planners: dict[str, Planner] = {each.config.lang: each for each in planners}

    def __call__(self, row: Mapping[str, Any]) -> list[Thread]:
        result = self._screener.article(row)
        if not result or not (story := Story.of(result)).answerable:
            return []
        answers = list({answer.text: answer for answer in self._answers(row, story)}.values())
        allowed = compress(answers, self._screener.allows([a.text for a in answers], result))
        ordered = sorted(allowed, key=lambda answer: answer.brief)
        size = self._config.comments_per_example
        return [self._thread(story, ordered[at : at + size]) for at in range(0, len(ordered), size)]

    def _answers(self, row: Mapping[str, Any], story: Story) -> Iterator[_Answer]:
        words, planner = self._config.comment_words, self._planners[story.result.lang]
        names = [topic.name for topic in planner.config.topics]
        for field, verdict in COMMENT_FIELDS.items():
            if verdict is None and self._config.critic_only:
                continue
            for comment in given_comments(row, field):
                text = " ".join(comment["text"].split())
                if len(split_words(text)) > words:
                    text = "".join(targets([text], story.result.lang, words, whole=True))
                if not text or breaks_rules(text):
                    continue
                named = [at for at in comment.get("evidence") or () if at in story.told]
                focus = named[0] if named else story.answered_by(text) or story.answerable[0]
                topic = comment.get("topic_name") or names[planner.classify([text], story)[0]]
                near = verdict is False and comment.get("near") is True
                yield _Answer((focus, str(topic)), simplified(text), verdict, near)

    def _thread(self, story: Story, answers: list[_Answer]) -> Thread:
        briefs = list(dict.fromkeys(answer.brief for answer in answers))
        return Thread(
            **vars(prompt(story, briefs, self._config.layout)),
            lang=story.result.lang,
            comments=[answer.text for answer in answers],
            answered=[briefs.index(answer.brief) for answer in answers],
            verdicts=[answer.verdict for answer in answers],
            near=[answer.near for answer in answers],
            signs=[signs(answer.text, story, answer.brief[0]) for answer in answers],
        )
