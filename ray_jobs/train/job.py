"""The driver of a training run: data in, Ray Train, a model folder out."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

from newsprism.models import catalog
from newsprism.models.errors import NewsprismError, UsageError
from newsprism.ray_jobs.score.capacity import Cluster
from newsprism.ray_jobs.train.distillation import label_articles
from newsprism.runtime import storage
from newsprism.runtime.cluster import connect, cores
from newsprism.runtime.training.card import model_card
from newsprism.runtime.training.output import HISTORY_FILE, ModelOutput
from newsprism.runtime.training.plan import TrainingPlan
from newsprism.runtime.training.tracking import MlflowRun, tracked

if TYPE_CHECKING:
    from ray.data import Dataset
    from ray.train import Result

_MAX_FAILURES = 3


@dataclass(frozen=True)
class Hardware:
    workers: int = 1
    gpus_per_worker: float = 0
    cpus_per_worker: int | None = None  # on this machine, an even share; on a cluster, one
    address: str | None = None

    @property
    def is_local(self) -> bool:
        return (self.address or os.environ.get("RAY_ADDRESS", "local")) == "local"

    @property
    def threads(self) -> int:
        return self.cpus_per_worker or (max(1, cores() // self.workers) if self.is_local else 1)

    def for_scoring(self) -> Cluster:
        """The same hardware, as scoring uses it: one worker to a GPU, or to a core."""
        workers = self.workers * (1 if self.gpus_per_worker else self.threads)
        return Cluster(self.address, workers, self.gpus_per_worker)

    def check(self) -> None:
        if self.gpus_per_worker > 1 or (self.gpus_per_worker % 1 and self.workers > 1):
            raise UsageError(
                "DDP gives each worker one whole GPU: use --gpus-per-worker 1, and --workers for "
                "the number of GPUs."
            )
        wanted, found = self.workers * self.gpus_per_worker, torch.cuda.device_count()
        if self.is_local and wanted > found:
            raise UsageError(f"training needs {wanted:g} GPUs, and this machine has {found}.")


def train(
    plan: TrainingPlan,
    output: str,
    hardware: Hardware,
    checkpoints: str | None = None,
    *,
    overwrite: bool = False,
    mlflow: str | None = None,
) -> dict[str, float]:
    """Write the best checkpoint's model to `output`, and return its validation metrics.

    The same plan with the same `checkpoints` resumes, with any number of workers.
    """
    target = ModelOutput(storage.normalize(output), plan.model_type.kind, overwrite)
    checkpoints = storage.normalize(checkpoints or f"{target.url}.checkpoints")
    plan = replace(
        plan, recipe=plan.recipe.model_copy(update={"name": plan.recipe.name or target.name})
    )
    hardware.check()
    target.check(None if plan.lesson else plan.run_name)
    _check_writable(target.url)
    _check_writable(checkpoints)
    teacher = plan.lesson.teacher_id if plan.lesson else None
    with connect(hardware.address, workers=hardware.workers * hardware.threads):
        # Imported once connected: a local Ray must be set up before Ray is first imported.
        from newsprism.ray_jobs.score.quiet import quiet_ray
        from newsprism.ray_jobs.train import dataset, loop
        from newsprism.ray_jobs.train.progress import say

        if plan.lesson:
            taught = label_articles(
                plan.lesson, storage.join(checkpoints, "taught"), hardware.for_scoring()
            )
            plan = replace(plan, train=plan.train + taught)
            target.check(plan.run_name)
        with quiet_ray(), tracked(mlflow, plan, say) as record:
            say("reading the data")
            splits = [dataset.shuffled(s, hardware.workers) for s in dataset.read_splits(plan)]
            counts = (splits[0].count(), splits[1].count())
            say(f"{counts[0]:,} examples to train on and {counts[1]:,} to validate on")
            result = _fit(plan, splits[0], splits[1], hardware, checkpoints, record)

    kept = result.best_checkpoints or []
    best, reported = max(kept, key=lambda checkpoint: checkpoint[1][plan.model_type.best_metric])
    metrics = {k: value for k, value in reported.items() if k not in ("step", "training_loss")}
    history = storage.read_bytes(storage.join(checkpoints, plan.run_name, HISTORY_FILE))
    with best.as_directory() as folder:
        model = Path(folder, loop.MODEL_FOLDER)
        config = catalog.read_config(model, target.kind)["model"]
        card = model_card(plan, config, counts, metrics, teacher)
        target.write(model, plan.recipe.name, history, card, plan.others)
    return metrics


def _check_writable(folder: str) -> None:
    """Fail now, and not after hours of training."""
    probe = storage.join(folder, ".newsprism-probe")
    storage.write_bytes(probe, b"")
    storage.delete([probe])


def _fit(
    plan: TrainingPlan,
    examples: "Dataset",
    validation: "Dataset",
    hardware: Hardware,
    checkpoints: str,
    record: MlflowRun | None,
) -> "Result":
    import ray.train
    from ray.train.torch import TorchConfig, TorchTrainer
    from ray.train.v2.api.config import FailureConfig

    from newsprism.ray_jobs.train import dataset, loop
    from newsprism.ray_jobs.train.history import History, Tracked
    from newsprism.ray_jobs.train.progress import say, showing_progress

    schedule, model_type, workers = plan.recipe.training, plan.model_type, hardware.workers
    torch.manual_seed(schedule.seed)
    if model := plan.init:
        model.adapt(dataset.decode(examples, model_type))
    else:
        model = model_type.create(plan.config, dataset.decode(examples, model_type))

    resources: dict[str, Any] = {"CPU": hardware.threads}
    if use_gpu := hardware.gpus_per_worker > 0:
        resources["GPU"] = hardware.gpus_per_worker
    folder, count = storage.join(checkpoints, plan.run_name), examples.count()
    say(f"checkpoints, {HISTORY_FILE} and TensorBoard's events go to {folder}")
    with showing_progress(count, schedule.epochs, f"{workers} x {resources}") as channel:
        filler = next(dataset.decode(examples, model_type))
        assignment = loop.Assignment(
            ray.put(model), plan.recipe, count, filler, hardware.threads, channel
        )
        callbacks: list[Any] = [History(folder, plan.run_name)]
        callbacks += [Tracked(record, channel)] if record else []
        trainer = TorchTrainer(
            loop.train_worker,
            train_loop_config={"assignment": assignment},
            torch_config=TorchConfig(backend="nccl" if use_gpu else "gloo"),
            scaling_config=ray.train.ScalingConfig(
                num_workers=workers, use_gpu=use_gpu, resources_per_worker=resources
            ),
            datasets={"train": examples, "validation": validation},
            dataset_config=dataset.FixedShards(),
            run_config=ray.train.RunConfig(
                name=plan.run_name,
                storage_path=checkpoints,
                failure_config=FailureConfig(_MAX_FAILURES, controller_failure_limit=3),
                # Ray keeps the latest checkpoint as well as the best.
                checkpoint_config=ray.train.CheckpointConfig(1, model_type.best_metric, "max"),
                callbacks=callbacks,
            ),
        )
        try:
            return trainer.fit()
        except ray.train.TrainingFailedError as error:
            cause = str(error).strip().splitlines()[-1]
            raise NewsprismError(
                f"training failed: {cause}\nThe same command resumes from the last checkpoint."
            ) from error
