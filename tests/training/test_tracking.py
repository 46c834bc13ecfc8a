"""A run's record in MLflow."""

import shutil

from mlflow import MlflowClient

from newsprism.runtime.training.tracking import MlflowRun


def test_a_resumed_run_keeps_its_record_and_an_outage_is_only_reported(tmp_path):
    uri = (tmp_path / "mlruns").as_uri()
    first, again = (MlflowRun.open(uri, "mine", "profiler-1", {"training.seed": 0}) for _ in "12")
    assert first == again != MlflowRun.open(uri, "mine", "profiler-2", {})
    metrics = {"step": 4, "macro_f1": 50.0, "macro_f1/low": 45.0}
    assert first.log(metrics) is None
    assert MlflowClient(uri).get_run(first.id).data.metrics["macro_f1.low"] == 45
    shutil.rmtree(tmp_path / "mlruns")
    assert "MLflow missed an update" in first.log(metrics)
