"""What each Ray Train worker runs, for every kind of model."""

import json
import os
import random
import socket
import statistics
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray.train
import ray.train.torch
import torch
from torch import distributed

from newsprism.models.profiler.features import CACHE_VARIABLE
from newsprism.models.trainable import Tally, Trainable
from newsprism.ray_jobs.train.dataset import decode
from newsprism.ray_jobs.train.progress import Channel
from newsprism.runtime.home import newsprism_home
from newsprism.runtime.process import use_threads
from newsprism.runtime.training.learner import Learner, total_over_workers
from newsprism.runtime.training.recipe import Recipe

MODEL_FOLDER = "model"
_STATE_FILE = "state.safetensors"
_POSITION_FILE = "position.json"
_LAST = -1e30  # a score below any validated checkpoint's


@dataclass(frozen=True)
class Assignment:
    """All that a worker needs, so that it shares no folder with the driver."""

    model: ray.ObjectRef  # to the Trainable that training starts from
    recipe: Recipe
    examples: int  # in one epoch, over all workers
    filler: Any  # an example for a worker whose data has run out
    threads: int
    channel: Channel


def train_worker(config: dict[str, Assignment]) -> None:
    _Worker(config["assignment"]).run()


def _from_every_worker(own: Any) -> list[Any]:
    gathered: list[Any] = [None] * distributed.get_world_size()
    distributed.all_gather_object(gathered, own)
    return gathered


class _Worker:
    def __init__(self, assignment: Assignment) -> None:
        use_threads(assignment.threads)
        os.environ.setdefault(CACHE_VARIABLE, str(newsprism_home() / "features"))
        self.job, self.schedule = assignment, assignment.recipe.training
        self.rank = ray.train.get_context().get_world_rank()
        self.device = ray.train.torch.get_device()
        hosts = Counter(_from_every_worker(socket.gethostname()))
        self.tell("workers: " + ", ".join(f"{count} on {host}" for host, count in hosts.items()))
        model = ray.get(assignment.model)
        self.model_type = type(model)
        self.seen, self.total = 0, assignment.examples * self.schedule.epochs
        self.began = 0  # examples seen before this pass
        if checkpoint := ray.train.get_checkpoint():
            with checkpoint.as_directory() as folder:
                # The saved weights belong with the saved vocabulary, not with one made anew.
                model = self.model_type.load(Path(folder, MODEL_FOLDER))
                self.learner = Learner(model, self.schedule, self.device)
                self.learner.restore(Path(folder, _STATE_FILE))
                position = json.loads(Path(folder, _POSITION_FILE).read_text())
                self.seen, self.began = position["seen"], position["began"]
            self.tell(f"resuming after {self.epoch:.2f} of {self.schedule.epochs} epochs")
        else:
            self.learner = Learner(model, self.schedule, self.device)
        self.validation = list(decode(ray.train.get_dataset_shard("validation"), self.model_type))
        self.saved_at, self.saved_seen = time.monotonic(), self.seen
        self.losses: list[float] = []

    @property
    def epoch(self) -> float:
        return self.seen / self.job.examples

    def run(self) -> None:
        while self.seen < self.total:
            self.one_pass()
            self.began = self.seen
            if self.seen > self.saved_seen:
                self.end_epoch()

    def one_pass(self) -> None:
        """Every worker takes every step, until no worker has data left. A resumed pass has the
        order that it had, and skips what was learned."""
        seed = hash((self.schedule.seed, self.rank, self.began)) % 2**32
        torch.manual_seed(seed)
        examples = decode(ray.train.get_dataset_shard("train"), self.model_type, seed)
        batches = self.learner.batches(examples, random.Random(seed))
        self.learner.skip(batches, self.seen - self.began)
        while True:
            batch = next(batches, [])
            due = time.monotonic() - self.saved_at > 60 * self.schedule.checkpoint_minutes
            size, votes = total_over_workers([len(batch), due], self.device)
            if not size or self.seen >= self.total:
                return
            if votes and self.seen > self.saved_seen:
                # Only for resuming: if the clock could pick the model, a seed would not fix it.
                self.checkpoint(self.learner.snapshot(), {self.model_type.best_metric: _LAST})
                self.tell(f"epoch {self.epoch:.3g} saved")
            loss = self.learner.backward(batch or [self.job.filler], counted=bool(batch))
            self.learner.update(self.seen / self.total)
            self.seen += int(size)
            self.losses.append(loss)
            if self.rank == 0:
                self.job.channel.step(self.seen, loss)

    def end_epoch(self) -> None:
        model = self.learner.snapshot()
        metrics = model.metrics(self.validate(model))
        model.calibrate(metrics)
        progress = {"epoch": self.epoch, "step": self.learner.steps}
        progress["training_loss"] = statistics.fmean(self.losses)
        self.checkpoint(model, metrics | progress)
        shown = ", ".join(f"{key} {value:.4g}" for key, value in metrics.items() if "/" not in key)
        self.tell(f"epoch {self.epoch:.3g} saved; validation {shown}")
        self.losses = []

    def checkpoint(self, model: Trainable[Any], metrics: dict[str, float]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            saved = None
            if self.rank == 0:
                model.save(Path(folder, MODEL_FOLDER), self.job.recipe.name)
                self.learner.save(Path(folder, _STATE_FILE))
                position = {"seen": self.seen, "began": self.began}
                Path(folder, _POSITION_FILE).write_text(json.dumps(position))
                saved = ray.train.Checkpoint.from_directory(folder)
            ray.train.report(metrics, checkpoint=saved)
        self.saved_at, self.saved_seen = time.monotonic(), self.seen

    def validate(self, model: Trainable[Any]) -> Tally:
        """Counts over every validation example, from all workers."""
        tally: Tally = Counter()
        for batch in self.learner.batches(self.validation, random.Random(0)):
            tally.update(model.tally(batch))
        total: Tally = Counter()
        for part in _from_every_worker(tally):
            total.update(part)
        return total

    def tell(self, message: str) -> None:
        if self.rank == 0:
            self.job.channel.say(message)
