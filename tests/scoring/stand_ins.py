"""A quick analyzer that fails on request, and a pool that needs no Ray."""

import os
import signal
import time
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from newsprism.models.article import ROLES, Comment, Notice, Result, Sentence
from newsprism.ray_jobs.score.ledger import Ledger
from newsprism.ray_jobs.score.loading import Models
from newsprism.ray_jobs.score.worker import ModelBroken, Worker


class Killed(BaseException):
    """Stands for kill -9 where there is no process to kill: no `except Exception` sees it."""


class StandIn:
    """An article whose body is RAISE, CRASH, HANG or POISON does that; CRASH ends the process.

    `log` gets a line with the process id for each article. `before` is called for each batch.
    """

    def __init__(self, version="1", log=None, pause=0.0, own_process=False, before=None):
        self.models = ids(version)
        self.log, self.pause, self.own_process, self.before = log, pause, own_process, before
        self.poisoned = False

    def analyze(self, articles):
        real = [article for article in articles if not article.id.startswith("canary")]
        if real and self.before:
            self.before(real)
        bodies = {article.body for article in articles}
        self.poisoned |= "POISON" in bodies
        if "RAISE" in bodies or self.poisoned:
            raise RuntimeError("the model is upset")
        if "CRASH" in bodies:
            if self.own_process:
                os.kill(os.getpid(), signal.SIGKILL)
            raise Killed
        time.sleep(3600 if "HANG" in bodies else self.pause * len(real))
        if self.log:
            with Path(self.log).open("a") as file:
                file.write("".join(f"{os.getpid()} {article.id}\n" for article in real))
        return [self.result(article) for article in articles]

    def result(self, article):
        text = article.body.encode("utf-8", "replace").decode()
        odds = [0.92] + [0.01] * 8
        sentences = [Sentence(text, 0, len(text), ROLES[0], 0.92, odds, False, 0)]
        short = len(text) < 10
        return Result(
            id=article.id,
            lang=article.lang or "en",
            title=article.title,
            sentences=sentences,
            comments=[] if short else [Comment("Good news.", 3, ["ferry"], 0.62, [0])],
            withheld="too_short" if short else None,
            warnings=[Notice("short", "The body is short.")] if short else [],
            models=dict(self.models),
        )


def ids(version):
    return {"profiler": f"stand-in@{version}", "commenter": "stand-in@1", "guard": None}


def stand_in(version="1", **options):
    return Models(ids(version), partial(StandIn, version, **options))


@dataclass
class InProcess:
    """Runs tasks in turn and, as Ray does, repeats one whose worker dies, unless told not to."""

    size: int = 2
    restarts: bool = True
    opened: int = 0
    tasks: list = field(default_factory=list)

    def __call__(self, progress):
        self.opened += 1
        return nullcontext(self)

    def run(self, tasks, assignment, progress, check):
        self.tasks += tasks
        ledger, problems = Ledger(), []
        worker = Worker(assignment, ledger)
        for task in tasks:
            while True:
                try:
                    problems += worker.run(task)
                    break
                except (Killed, ModelBroken):
                    if not self.restarts:
                        raise
                    worker = Worker(assignment, ledger)
            check()
        progress.update(ledger.pulse(), 1.0)
        return problems

    def call(self, function, timeout):
        return function()
