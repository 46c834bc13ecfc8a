"""Whole training runs on Ray Train."""

import json
import re
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from newsprism import Analyzer
from newsprism.models import catalog
from newsprism.models.errors import UsageError
from newsprism.ray_jobs.train.job import Hardware, train
from newsprism.runtime import storage
from newsprism.runtime.training.evaluation import evaluate_comments
from newsprism.runtime.training.plan import make_plan
from tests.backbones import write_backbone
from tests.fiction import commented_rows, guard_rows, labelled_rows, write_rows


def history(folder):
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]


def title(process):
    with suppress(psutil.Error):  # it has ended since it was listed
        return " ".join(process.cmdline())
    return ""


def test_five_uneven_articles_train_a_commenter_on_two_workers_from_s3_to_s3(
    ray_address, bucket, tmp_path, capfd
):
    for split in ("train", "validation"):
        write_rows(tmp_path / f"{split}.jsonl", commented_rows(5))
    storage.upload_folder(tmp_path, f"{bucket}/data")
    plan = make_plan("commenter", [f"{bucket}/data"], recipe="tiny")
    metrics = train(plan, f"{bucket}/model", Hardware(workers=2, cpus_per_worker=1))

    # Five examples make each epoch, so that no row was dropped to even the shards out.
    assert re.findall(r"epoch (\S+) saved", capfd.readouterr().err) == ["1", "2", "3"]
    names = {obj.url.rpartition("/")[2] for obj in storage.list_objects(f"{bucket}/model")}
    assert names == {
        "config.json",
        "model.safetensors",
        "vocabulary.json",
        "README.md",
        "metrics.jsonl",
    }
    assert (
        f"{metrics['perplexity']:.4g}" in storage.read_bytes(f"{bucket}/model/README.md").decode()
    )
    assert storage.list_objects(f"{bucket}/model.checkpoints/*/*/state.safetensors")
    assert len(storage.list_objects(f"{bucket}/model.checkpoints/*/tensorboard/events*")) == 3
    analyzer = Analyzer(commenter=f"{bucket}/model", allow_sensitive=True)
    measured, _ = evaluate_comments(analyzer, f"{bucket}/data", "validation")
    assert measured["articles"] == 5
    assert 0 < measured["rouge_l"] <= 1


def test_fluent_trains_on_two_workers_into_a_folder_that_drafts(ray_address, tmp_path, capfd):
    data = write_rows(tmp_path / "five.jsonl", commented_rows(5))
    model = {"backbone": {"name": write_backbone(tmp_path / "llama")}}
    model |= {"screening": "rules"}
    settings = {"model": model, "training": {"epochs": 2, "batch_size": 1}}
    plan = make_plan("commenter", [data], validation=[data], recipe="fluent", overrides=settings)
    train(plan, str(tmp_path / "model"), Hardware(workers=2, cpus_per_worker=1))

    first, last = map(float, re.findall(r"perplexity ([\d.e+]+)", capfd.readouterr().err))
    assert last < first
    (result,) = Analyzer(commenter=tmp_path / "model").analyze(commented_rows(1))
    assert result.models["commenter"].startswith("model@")


def test_a_guard_trains_on_two_workers_and_keeps_its_thresholds(ray_address, tmp_path):
    data = write_rows(tmp_path / "cases.jsonl", guard_rows(8))
    settings = {"model": {"buckets": 4096}, "training": {"epochs": 2, "batch_size": 2}}
    plan = make_plan("guard", [data], validation=[data], overrides=settings)
    train(plan, str(tmp_path / "guard"), Hardware(workers=2, cpus_per_worker=1))

    policy = Analyzer(commenter="fast", guard=tmp_path / "guard").policy
    comments = ["Good to see the zoo back again.", "Only a grobnik likes the zoo."]
    assert policy.offends(comments, "en") == [False, True]


def test_a_profiler_resumes_after_a_killed_worker_and_a_killed_driver(ray_address, tmp_path):
    data = write_rows(tmp_path / "five.jsonl", labelled_rows(5))
    command = [sys.executable, "-m", "newsprism", "train", "profiler", "--recipe", "tiny"]
    command += ["--data", data, "--validation", data, "--output", str(tmp_path / "model")]
    command += ["--epochs", "12", "--cpus-per-worker", "1", "--address", ray_address]

    def workers():
        family = psutil.Process().children(recursive=True)
        return [process for process in family if "RayTrainWorker" in title(process)]

    def wait_for(pattern):
        for line in driver.stderr:
            if match := re.search(pattern, line):
                return float(match[1])
        pytest.fail(f"the run ended without printing {pattern}")

    with subprocess.Popen(
        [*command, "--workers", "2"], stderr=subprocess.PIPE, text=True
    ) as driver:
        try:
            saved = wait_for(r"epoch (2) saved")
            workers()[0].kill()
            resumed = wait_for(r"resuming after (\S+) of")
            assert resumed >= saved - 1
            assert wait_for(r"epoch (\S+) saved") == resumed + 1
            wait_for(r"epoch (\S+) saved")
            orphans = workers()
        finally:
            driver.kill()
    assert not psutil.wait_procs(orphans, timeout=60)[1]

    again = subprocess.run([*command, "--workers", "1"], capture_output=True, text=True, check=True)
    assert float(re.search(r"resuming after (\S+) of", again.stderr)[1]) > resumed
    assert "epoch 12 saved" in again.stderr
    best = float(re.search(r"macro_f1 +(\S+)", again.stdout)[1])
    assert best >= max(map(float, re.findall(r"macro_f1 ([\d.]+)", again.stderr)))
    assert [row["epoch"] for row in history(tmp_path / "model")] == list(range(1, 13))
    evaluate = [*command[:3], "eval", "profiler", "--profiler", tmp_path / "model", "--json"]
    printed = json.loads(subprocess.check_output([*evaluate, "--data", data]))
    assert printed["macro_f1"] == pytest.approx(best, abs=0.01)


def test_the_same_seed_gives_the_same_model_and_mlflow_its_metrics(ray_address, tmp_path):
    from mlflow import MlflowClient

    rows = labelled_rows(12)
    data = [write_rows(tmp_path / f"part-{at}.jsonl", rows[at::3]) for at in range(3)]
    hardware, uri = Hardware(workers=2, cpus_per_worker=1), (tmp_path / "mlruns").as_uri()
    # The second run's clock also asks for a checkpoint at every step.
    for name, files, mlflow, minutes in (("one", data, None, 10), ("two", data[::-1], uri, 1e-9)):
        training = {"epochs": 2, "batch_size": 3, "checkpoint_minutes": minutes}
        settings = {"model": {"dropout": 0.2}, "training": training}
        plan = make_plan("profiler", files, validation=data, recipe="tiny", overrides=settings)
        train(plan, str(tmp_path / name), hardware, mlflow=mlflow)

    for file in ("model.safetensors", "tokenizer.json"):
        assert (tmp_path / "one" / file).read_bytes() == (tmp_path / "two" / file).read_bytes()
    assert catalog.model_id("profiler", str(tmp_path / "two")).startswith("two@")
    client = MlflowClient(uri)
    (run,) = client.search_runs([client.get_experiment_by_name("newsprism").experiment_id])
    assert (run.info.status, run.data.params["training.epochs"]) == ("FINISHED", "2")
    losses = [
        metric.value for metric in client.get_metric_history(run.info.run_id, "training_loss")
    ]
    assert losses == [row["training_loss"] for row in history(tmp_path / "two")]
    assert len(losses) == 2


def test_a_bad_row_is_named_with_its_line(ray_address, tmp_path):
    rows = labelled_rows(3)
    rows[2]["sentences"][0]["role"] = "lede"
    data = write_rows(tmp_path / "bad.jsonl", rows)
    plan = make_plan("profiler", [data], validation=[data], recipe="tiny")
    with pytest.raises(UsageError, match=r"bad.jsonl line 3: sentences\[0\].role is 'lede'"):
        train(plan, str(tmp_path / "model"), Hardware())


def test_without_validation_data_a_tenth_is_held_out(ray_address, tmp_path):
    from newsprism.ray_jobs.train.dataset import read_splits

    plan = make_plan("profiler", [write_rows(tmp_path / "all.jsonl", labelled_rows(100))])
    kept, held = ([row["example"] for row in part.take_all()] for part in read_splits(plan))
    assert len(kept) + len(held) == 100
    assert 3 < len(held) < 25
    assert not {*kept} & {*held}
