"""A quick analyzer that fails on request, and a way through the stages that needs no Ray."""

import json
import os
import signal
import time
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from newsprism.models.article import ROLES, Comment, Notice, Result, Sentence
from newsprism.models.errors import NewsprismError
from newsprism.ray_jobs.score.child import in_turn
from newsprism.runtime.scoring.loading import Models
from newsprism.runtime.table.commit import in_threads


class Killed(BaseException):
    """Stands for kill -9 of the driver: no `except Exception` sees it."""


class StandIn:
    """An article whose body is RAISE, CRASH, HANG, POISON or MEMORY does that to the profiler.

    One whose body is RUDE or OUTAGE upsets the commenter. `log` gets a line with the process id for
    each profiled article, and `before` is called with each task and its articles.
    """

    def __init__(self, settings, device, *, models, log=None, pause=0.0, before=None):
        self.settings, self.models, self.log, self.pause = settings, models, log, pause
        self.before = before or (lambda task, articles: None)
        self.poisoned, self.usage = False, Counter()

    def load(self, task):
        pass

    def profile(self, articles):
        real = [article for article in articles if article.id != "canary"]
        if real:
            self.before("profile", real)
        bodies = {article.body for article in articles}
        self.poisoned |= "POISON" in bodies
        if "RAISE" in bodies or self.poisoned:
            raise RuntimeError("the model is upset")
        if "MEMORY" in bodies:
            raise MemoryError
        if "CRASH" in bodies:
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(3600 if "HANG" in bodies else self.pause * len(real))
        if self.log:
            with Path(self.log).open("a") as file:
                file.write("".join(f"{os.getpid()} {article.id}\n" for article in real))
        return [self.profiled(article) for article in articles]

    def profiled(self, article):
        text = article.body.encode("utf-8", "replace").decode()
        odds = [0.92] + [0.01] * 8
        return Result(
            id=article.id,
            lang=article.lang or "en",
            title=article.title,
            sentences=[Sentence(text, 0, len(text), ROLES[0], 0.92, odds, False, 0)],
            warnings=[Notice("short", "The body is short.")] if len(text) < 10 else [],
            models={"profiler": self.models["profiler"], "commenter": None, "guard": None},
        )

    def comment(self, results, comments=None):
        if real := [result for result in results if result.id != "canary"]:
            self.before("comment", real)
        texts = {result.sentences[0].text for result in results}
        if "RUDE" in texts:
            raise RuntimeError("the commenter is upset")
        if "OUTAGE" in texts:
            raise NewsprismError("the endpoint is down")
        self.usage += self.estimate_usage(results)
        return [self.commented(result) for result in results]

    def commented(self, result):
        short = len(result.sentences[0].text) < 10
        text = json.dumps([self.settings.seed, *self.settings.block_list])
        return replace(
            result,
            comments=[] if short else [Comment(text, 3, ["ferry"], 0.62, [0])],
            withheld="too_short" if short else None,
            models=result.models | {"commenter": self.models["commenter"]},
        )

    def take_usage(self):
        usage, self.usage = self.usage, Counter()
        return usage

    def estimate_usage(self, results):
        return Counter(llm_calls=len(results) * self.settings.calls_endpoint)


def stand_in(settings, version="1", kind=StandIn, **options):
    """A `version` is an upgrade of the bundled profiler."""
    commenter = "stand-in@1" if "comment" in settings.tasks else None
    ids = {"profiler": f"stand-in@{version}", "commenter": commenter, "guard": None}
    chosen = {"profiler": settings.profiler.replace("fast", "stand-in"), "commenter": "stand-in"}
    seconds = {"profile": 0.01, "comment": 0.003}
    build = partial(kind, models=ids, **options)
    return Models(settings, ids, chosen, seconds, build, check=bool)  # a lambda would not pickle


@dataclass
class Inline:
    """Takes each block through the stages in turn, for tests of plans and commits. Nothing here
    dies or is retried: test_on_ray.py has that."""

    workers: int = 1
    opened: int = 0
    execute = staticmethod(in_threads)

    def __call__(self, progress):
        self.opened += 1
        return nullcontext(self)

    def run(self, flow, shares):
        return in_turn(flow, shares, flow.limits.block_rows)

    def rehearse(self, models, call, timeout):
        return call("cpu")
