"""Batch scoring from Python: what `newsprism score` does, on files or on a Ray Dataset."""

import os
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from newsprism.ray_jobs.score.capacity import Cluster
from newsprism.ray_jobs.score.job import ScoringJob
from newsprism.ray_jobs.score.opening import open_ray
from newsprism.runtime.model_folders import make_settings
from newsprism.runtime.readers import Fields
from newsprism.runtime.scoring.loading import Models
from newsprism.runtime.scoring.progress import Progress
from newsprism.runtime.scoring.request import Request
from newsprism.runtime.table.exit_codes import MAX_REJECT_RATE
from newsprism.runtime.table.summary import Summary

if TYPE_CHECKING:
    from ray.data import Dataset

Location = str | os.PathLike[str]


def score(
    inputs: Location | Iterable[Location],
    output: Location,
    *,
    keep: Sequence[str] = (),
    id_field: str | None = None,
    title_field: str | None = None,
    body_field: str | None = None,
    lang: str | None = None,
    encoding: str | None = None,
    rows_at: str | None = None,
    address: str | None = None,
    workers: int | None = None,
    gpus_per_worker: float = 0.0,
    dry_run: bool = False,
    limit: int | None = None,
    rescore: bool = False,
    only_new: bool = False,
    prune: bool = False,
    force: bool = False,
    max_reject_rate: float = MAX_REJECT_RATE,
    quiet: bool = False,
    **options: Any,
) -> Summary:
    """Score the new and changed files among `inputs`, and commit their rows to `output`.

    The arguments are the options of `newsprism score`; `quiet` turns its progress off, and
    `block_list` may also be a list of words and phrases. If this process is connected to Ray
    already, that Ray is used. A run that fails raises NewsprismError. One that finished but needs
    a look returns a summary whose `exit_code` is 3.
    """
    request = Request(
        inputs=_names(inputs),
        output=os.fspath(output),
        settings=make_settings(**options),
        fields=Fields(
            id_field, title_field, body_field, lang, _names(keep or ()), encoding, rows_at
        ),
        dry_run=dry_run,
        limit=limit,
        rescore=rescore,
        only_new=only_new,
        prune=prune,
        force=force,
        max_reject_rate=max_reject_rate,
    )
    return run(request, Cluster(address, workers, gpus_per_worker), quiet)


def run(request: Request, cluster: Cluster, quiet: bool = False) -> Summary:
    models = Models.from_settings(request.settings)
    return ScoringJob(request, models, partial(open_ray, cluster), Progress(quiet)).run()


def analyze_dataset(
    dataset: "Dataset",
    *,
    id_field: str | None = None,
    title_field: str | None = None,
    body_field: str | None = None,
    lang: str | None = None,
    workers: int | None = None,
    gpus_per_worker: float = 0.0,
    **options: Any,
) -> "Dataset":
    """A lazy Ray Dataset with the columns of `dataset`, and those of each row's result.

    It runs the stages of `score`, whose keywords these are. A row that is no article, or that
    makes a model raise, has its cause in `error` and `error_message`.
    """
    from newsprism.ray_jobs.score.dataset import analyze

    fields = Fields(id_field, title_field, body_field, lang)
    models = Models.from_settings(make_settings(**options))
    models.require()
    return analyze(dataset, fields, models, Cluster(None, workers, gpus_per_worker))


def _names(given: Location | Iterable[Location]) -> tuple[str, ...]:
    if isinstance(given, str | os.PathLike):
        return (os.fspath(given),)
    return tuple(os.fspath(name) for name in given)
