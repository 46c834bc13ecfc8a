"""A training run's record in MLflow. Once it has begun, MLflow's failures do not stop training."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

from newsprism.models.errors import UsageError
from newsprism.runtime.training.plan import TrainingPlan

_EXPERIMENT_VARIABLE = "MLFLOW_EXPERIMENT_NAME"
_RUN_TAG = "newsprism.run"


@dataclass(frozen=True)
class MlflowRun:
    uri: str
    id: str

    @classmethod
    def open(cls, uri: str, name: str, run: str, settings: Mapping[str, Any]) -> Self:
        """A run that is resumed goes on in the same record."""
        title = os.environ.get(_EXPERIMENT_VARIABLE, "newsprism")
        try:
            client = _client(uri)
            found = client.get_experiment_by_name(title)
            experiment = found.experiment_id if found else client.create_experiment(title)
            earlier = client.search_runs([experiment], f"tags.`{_RUN_TAG}` = '{run}'")
            record = earlier[0] if earlier else client.create_run(experiment, None, {_RUN_TAG: run})
            client.update_run(record.info.run_id, "RUNNING", name)
            for key, value in settings.items():
                client.log_param(record.info.run_id, key, value)
        except ImportError as error:
            raise UsageError("--mlflow needs MLflow: pip install 'newsprism[mlflow]'.") from error
        except Exception as error:  # its stores and HTTP library have no error class in common
            raise UsageError(f"the --mlflow server cannot be used: {error}") from error
        return cls(uri, record.info.run_id)

    def log(self, metrics: Mapping[str, float]) -> str | None:
        from mlflow.entities import Metric

        now, step = int(1000 * time.time()), int(metrics["step"])
        # A store of files cannot hold both `macro_f1` and `macro_f1/low`.
        batch = [Metric(key.replace("/", "."), value, now, step) for key, value in metrics.items()]
        return self._try(lambda client: client.log_batch(self.id, batch))

    def close(self, succeeded: bool) -> str | None:
        status = "FINISHED" if succeeded else "FAILED"
        return self._try(lambda client: client.set_terminated(self.id, status))

    def _try(self, call: Callable[[Any], object]) -> str | None:
        """What to tell the user, if it fails."""
        try:
            call(_client(self.uri))
        except Exception as error:
            return f"MLflow missed an update: {error}"
        return None


@contextmanager
def tracked(
    uri: str | None, plan: TrainingPlan, say: Callable[[str], None]
) -> Iterator[MlflowRun | None]:
    if not uri:
        yield None
        return
    tables = {"model": plan.config.model_dump(), "training": plan.recipe.training.model_dump()}
    settings = {f"{name}.{k}": v for name, table in tables.items() for k, v in table.items()}
    run, succeeded = MlflowRun.open(uri, plan.recipe.name, plan.run_name, settings), False
    try:
        yield run
        succeeded = True
    finally:
        if problem := run.close(succeeded):
            say(problem)


def _client(uri: str) -> Any:
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")  # its own seven take minutes
    from mlflow import MlflowClient

    return MlflowClient(uri)
