"""Ray Train callbacks that record each epoch's metrics. They run in its controller, which
may be restarted, so they keep nothing in memory."""

import json
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ray.train import UserCallback
from tensorboardX import SummaryWriter

from newsprism.ray_jobs.train.progress import Channel
from newsprism.runtime import storage
from newsprism.runtime.training.output import HISTORY_FILE
from newsprism.runtime.training.tracking import MlflowRun

Metrics = Mapping[str, float]


@dataclass
class History(UserCallback):
    """Lines of JSON, and TensorBoard's events, in the run's folder on disk or S3."""

    folder: str
    run: str

    def after_report(self, run_context: Any, metrics: list[Any], checkpoint: Any) -> None:
        if "epoch" in metrics[0]:
            self._append(metrics[0])
            self._plot(metrics[0])

    def _append(self, metrics: Metrics) -> None:
        """An epoch that is trained again after a failure takes the place of its first try."""
        url = storage.join(self.folder, HISTORY_FILE)
        lines = storage.read_bytes(url).decode().splitlines() if storage.stat(url) else []
        kept = [line for line in lines if json.loads(line)["epoch"] < metrics["epoch"]]
        text = "\n".join([*kept, json.dumps({"run": self.run, **metrics})]) + "\n"
        storage.write_bytes(url, text.encode())

    def _plot(self, metrics: Metrics) -> None:
        step = int(metrics["step"])
        with tempfile.TemporaryDirectory() as scratch:
            with SummaryWriter(scratch, filename_suffix=f".{step:09}") as writer:
                for name, value in metrics.items():
                    writer.add_scalar(name, value, step)
            storage.upload_folder(scratch, storage.join(self.folder, "tensorboard"))


@dataclass
class Tracked(UserCallback):
    run: MlflowRun
    channel: Channel

    def after_report(self, run_context: Any, metrics: list[Any], checkpoint: Any) -> None:
        if "epoch" in metrics[0] and (problem := self.run.log(metrics[0])):
            self.channel.say(problem)
