"""From profiled articles to comments, with any writer: plan, write, check."""

import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress

from newsprism.models.article import Comment, Notice, Result
from newsprism.models.commenter.check import Grounding
from newsprism.models.commenter.choice import choose, word_pairs
from newsprism.models.commenter.drafts import Draft, Order, Usage, Writer
from newsprism.models.commenter.planner.model import Planner
from newsprism.models.commenter.planner.plan import Plan
from newsprism.models.commenter.planner.story import Story
from newsprism.models.guard.policy import Policy
from newsprism.models.text.script import in_script


@dataclass(frozen=True)
class Wish:
    """What a call asks of every article."""

    count: int
    seed: int
    topics: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()  # comments that the caller has seen; no writer is shown them


@dataclass
class _Work:
    plan: Plan
    planner: Planner
    grounding: Grounding
    drafts: list[Draft] = field(default_factory=list)
    kept: list[Draft] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)


class Commenting:
    """`planners` is by language. It may be used from several threads, if the writer may."""

    def __init__(self, planners: Mapping[str, Planner], policy: Policy) -> None:
        self._planners, self._policy = planners, policy
        self._lock = threading.Lock()  # threads that take turns at the CPU only slow each other

    def add_comments(self, results: Sequence[Result], writer: Writer, wish: Wish) -> None:
        """Sets `comments` and `withheld`, for articles that the guard has passed."""
        for result in results:
            result.withheld = "too_short"
        if writer.parallel == 1:
            self._comment(results, writer, wish)
            return
        # Each article goes at its own pace, so that second orders leave the endpoint no gaps.
        pool = ThreadPoolExecutor(writer.parallel, "article")
        try:
            list(pool.map(lambda result: self._comment([result], writer, wish), results))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def estimate_usage(self, results: Sequence[Result], writer: Writer, wish: Wish) -> Usage:
        orders = (Order(w.plan.story, w.plan.take(wish.count)) for w in self._plan(results, wish))
        return sum(map(writer.estimate_usage, orders), Counter())

    def still_allowed(self, result: Result) -> list[Comment]:
        """Those of an article's comments that pass the checks on a new draft."""
        comments = result.comments or []
        with self._lock:
            allowed = self._allows(Grounding(Story.of(result)), result, [c.text for c in comments])
        return [
            replace(comment, topic_words=self._unblocked(comment.topic_words))
            for comment in compress(comments, allowed)
        ]

    def _comment(self, results: Sequence[Result], writer: Writer, wish: Wish) -> None:
        with self._lock:
            waiting = works = self._plan(results, wish)
        seen = list(map(word_pairs, wish.exclude))
        for seed in (wish.seed, ~wish.seed):
            orders = [_order(work, writer.briefs(wish.count - len(work.kept))) for work in waiting]
            written = writer.write(orders, wish.count, seed) if orders else []
            with self._lock:
                for work, drafts in zip(waiting, written, strict=True):
                    work.drafts += _wanted(work, drafts, wish)
                    allows = partial(self._allows, work.grounding, work.plan.story.result)
                    kept = choose(work.drafts, wish.count, allows, writer.max_shared_pairs, seen)
                    work.kept = max(kept, work.kept, key=len)
            waiting = [work for work in waiting if len(work.kept) < writer.enough(wish.count)]
        for work in works:
            self._deliver(work, wish.count)

    def _plan(self, results: Sequence[Result], wish: Wish) -> list[_Work]:
        stories = [story for story in map(Story.of, results) if story.answerable]
        seed, works = "\0".join([str(wish.seed), *sorted(wish.exclude)]), []
        for lang, planner in self._planners.items():
            own = [story for story in stories if story.result.lang == lang]
            for plan in planner.plan(own, wish.topics, seed):
                topics = planner.classify(wish.exclude, plan.story)
                for text, topic in zip(wish.exclude, topics, strict=True):
                    plan.avoid(plan.story.answered_by(text), topic)
                works.append(_Work(plan, planner, Grounding(plan.story)))
        return works

    def _allows(self, grounding: Grounding, result: Result, texts: Sequence[str]) -> list[bool]:
        guarded = zip(texts, self._policy.allows(texts, result), strict=True)
        return [allowed and not grounding.fault(text) for text, allowed in guarded]

    def _unblocked(self, words: Sequence[str]) -> list[str]:
        return [word for word in words if not self._policy.blocks(word)]

    def _deliver(self, work: _Work, count: int) -> None:
        story, comments = work.plan.story, []
        for draft in work.kept:
            topic = work.planner.config.topics[draft.topic]
            words = [in_script(word, story.traditional) for word in topic.words]
            comments.append(
                Comment(
                    text=draft.text,
                    topic=draft.topic,
                    topic_name=topic.name,
                    topic_words=self._unblocked(words),
                    score=round(draft.score, 4),
                    evidence=draft.evidence,
                )
            )
        notices = list({notice.code: notice for notice in work.notices}.values())
        if 0 < len(comments) < count:
            message = f"Only {len(comments)} of the drafts were sound and unlike the others."
            notices.append(Notice("fewer_comments", message))
        result = story.result
        result.comments, result.withheld = comments, None if comments else "no_good_candidate"
        result.warnings = [*result.warnings, *notices]


def _order(work: _Work, count: int) -> Order:
    briefs = work.plan.take(count, (draft.topic for draft in work.kept))
    return Order(work.plan.story, briefs, work.notices)


def _wanted(work: _Work, drafts: Sequence[Draft], wish: Wish) -> list[Draft]:
    """Those on the topics that were asked for, in the article's own script."""
    topics, story = work.planner.config.topics, work.plan.story
    return [
        replace(draft, text=in_script(draft.text, story.traditional))
        for draft in drafts
        if not wish.topics or topics[draft.topic].name in wish.topics
    ]
