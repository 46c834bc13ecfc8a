"""The driver of a training run: data in, Ray Train, a model folder out."""

import json
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from newsprism.models import catalog
from newsprism.models.bundle import TOKENIZER_FILE, VOCABULARY_FILE, WEIGHTS_FILE
from newsprism.models.errors import NewsprismError, UsageError
from newsprism.ray_jobs.score.capacity import Cluster
from newsprism.ray_jobs.training.card import model_card
from newsprism.ray_jobs.training.plan import Plan
from newsprism.runtime import storage
from newsprism.runtime.cluster import connect, cores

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
    plan: Plan, output: str, hardware: Hardware, checkpoints: str | None = None
) -> dict[str, float]:
    """Write the best checkpoint's model to `output`, and return its validation metrics.

    The same plan with the same `checkpoints` resumes, with any number of workers.
    """
    output = storage.normalize(output)
    checkpoints = storage.normalize(checkpoints or f"{output}.checkpoints")
    hardware.check()
    _check_output(output, plan.model_type.kind)
    _check_writable(output)
    _check_writable(checkpoints)
    teacher = plan.lesson.teacher_id if plan.lesson else None
    with connect(hardware.address, workers=hardware.workers * hardware.threads):
        from newsprism.ray_jobs.score.quiet import quiet_ray

        if plan.lesson:
            taught = plan.lesson.label(storage.join(checkpoints, "taught"), hardware.for_scoring())
            plan = replace(plan, train=plan.train + taught)
        with quiet_ray():
            return _train(plan, output, hardware, checkpoints, teacher)


def _check_output(output: str, kind: str) -> None:
    """Only an empty folder, or one that holds a model of this kind, may be written over."""
    names = {obj.url.removeprefix(f"{output}/") for obj in storage.list_objects(output)}
    if catalog.CONFIG_FILE in names:
        try:
            config = json.loads(storage.read_bytes(storage.join(output, catalog.CONFIG_FILE)))
            ours = config["kind"] == kind and "format_version" in config
        except (ValueError, KeyError, TypeError):
            ours = False
    else:
        ours = names <= {WEIGHTS_FILE, TOKENIZER_FILE, VOCABULARY_FILE}  # an interrupted upload
    if not ours:
        raise UsageError(f"{output} holds other files; give --output a new folder or a {kind}'s.")


def _check_writable(folder: str) -> None:
    """Fail now, and not after hours of training."""
    probe = storage.join(folder, ".newsprism-probe")
    storage.write_bytes(probe, b"")
    storage.delete([probe])


def _train(
    plan: Plan, output: str, hardware: Hardware, checkpoints: str, teacher: str | None
) -> dict[str, float]:
    # Imported once connected: a local Ray must be set up before Ray is first imported.
    import ray.train
    from ray.train.torch import TorchConfig, TorchTrainer
    from ray.train.v2.api.config import FailureConfig

    from newsprism.ray_jobs.training import dataset, loop
    from newsprism.ray_jobs.training.progress import say, showing_progress

    schedule, model_type, workers = plan.recipe.training, plan.model_type, hardware.workers
    say("reading the data")
    examples, validation = dataset.read_splits(plan)
    counts = (examples.count(), validation.count())
    say(f"{counts[0]:,} examples to train on and {counts[1]:,} to validate on")
    torch.manual_seed(schedule.seed)
    model = plan.init or model_type.create(plan.config, dataset.decode(examples, model_type))

    resources: dict[str, Any] = {"CPU": hardware.threads}
    if use_gpu := hardware.gpus_per_worker > 0:
        resources["GPU"] = hardware.gpus_per_worker
    say(f"checkpoints go to {storage.join(checkpoints, plan.run_name)}")
    with showing_progress(counts[0], schedule.epochs, f"{workers} x {resources}") as channel:
        filler = next(dataset.decode(examples, model_type))
        assignment = loop.Assignment(
            ray.put(model), plan.recipe, counts[0], filler, hardware.threads, channel
        )
        trainer = TorchTrainer(
            loop.train_worker,
            train_loop_config={"assignment": assignment},
            torch_config=TorchConfig(backend="nccl" if use_gpu else "gloo"),
            scaling_config=ray.train.ScalingConfig(
                num_workers=workers, use_gpu=use_gpu, resources_per_worker=resources
            ),
            datasets={
                "train": dataset.divided(examples, workers, schedule.seed),
                "validation": validation.repartition(workers).materialize(),
            },
            dataset_config=dataset.KeepEveryRow(),
            run_config=ray.train.RunConfig(
                name=plan.run_name,
                storage_path=checkpoints,
                failure_config=FailureConfig(_MAX_FAILURES, controller_failure_limit=3),
                # Ray keeps the latest checkpoint as well as the best.
                checkpoint_config=ray.train.CheckpointConfig(1, model_type.best_metric, "max"),
            ),
        )
        try:
            result = trainer.fit()
        except ray.train.TrainingFailedError as error:
            cause = str(error).strip().splitlines()[-1]
            raise NewsprismError(
                f"training failed: {cause}\nThe same command resumes from the last checkpoint."
            ) from error

    kept = result.best_checkpoints or []
    best, metrics = max(kept, key=lambda checkpoint: checkpoint[1][model_type.best_metric])
    with best.as_directory() as folder:
        storage.upload_folder(Path(folder, loop.MODEL_FOLDER), output)
    card = model_card(plan, model.config.model_dump(), counts, metrics, teacher)
    storage.write_bytes(storage.join(output, catalog.CARD_FILE), card.encode())
    return metrics
