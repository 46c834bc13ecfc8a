"""The job on a real Ray, with real deaths."""

import gzip
import json
import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from pathlib import Path
from unittest.mock import Mock

import pytest

from newsprism import Analyzer, Article, Result
from newsprism.models.errors import NewsprismError
from newsprism.ray_jobs.score.capacity import Cluster
from newsprism.ray_jobs.score.pool import RayPool
from newsprism.ray_jobs.score.progress import Progress
from tests.scoring.sites import Site, ids, jsonl
from tests.scoring.stand_ins import stand_in

ROOT = Path(__file__).parents[2]


def wait_for(condition):
    deadline = time.monotonic() + 240
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def logged(log):
    """The process id and the article id of everything that the stand-in has scored."""
    return [line.split() for line in log.read_text().split("\n")[:-1]] if log.exists() else []


def saved(site):
    return any(url.endswith(".json") for url in site.files("_newsprism/staging"))


def wait_until_idle():
    import ray

    wait_for(lambda: ray.available_resources().get("CPU") == ray.cluster_resources()["CPU"])


@contextmanager
def driver(site, log, workers, address):
    command = [sys.executable, "-m", "tests.scoring.driver", site.input, site.output, str(log)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, str(workers), address], cwd=ROOT, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def test_kill_9_of_a_worker_and_then_the_driver_leaves_every_row_once(site, ray_address, tmp_path):
    site.put("a.jsonl.gz", gzip.compress(jsonl(ids("a", 1000), pad=30), 0))
    log = tmp_path / "log"
    with driver(site, log, 2, ray_address) as first:
        wait_for(lambda: saved(site))
        os.kill(int(logged(log)[-1][0]), signal.SIGKILL)
        assert any("A worker died" in line for line in first.stderr)
        first.kill()
        assert first.communicate()[0] == ""  # Ray would report the death there
    with driver(site, log, 3, ray_address) as second:
        output, errors = second.communicate()
    assert (second.returncode, first.returncode) == (0, -signal.SIGKILL), errors
    summary = json.loads(output)
    assert summary["read"] == 1000 and summary["resumed"] > 0
    assert all(re.match(r"Joining Ray|\[\d+ (s|min)", line) for line in errors.splitlines()), errors
    assert len(logged(log)) < 1300
    site.assert_holds(ids("a", 1000))


def test_rows_that_kill_or_hang_a_worker_become_rejects(local, ray_address):
    local.put("a.jsonl", jsonl(ids("a", 20), pad=600, a3="CRASH", a12="HANG", a15="RAISE"))
    models, pool = stand_in(own_process=True), Cluster(workers=2).open
    summary = local.score(models=models, pool=pool, limits={"hang_seconds": 3, "piece_bytes": 1e6})
    reasons = [(row["position"], row["reason"]) for row in local.rows(rejects=True)]
    assert reasons == [(3, "worker_died"), (12, "model_timeout"), (15, "model_error")]
    assert (summary.written, summary.workers) == (17, 2)
    wait_until_idle()


def test_workers_that_never_start_fail_the_run_and_are_released(local, ray_address):
    local.put("a.jsonl", jsonl(["a"]))
    pool = Mock(return_value=nullcontext(RayPool(1, gpus=1)))
    with pytest.raises(NewsprismError, match="no worker has been heard from"):
        local.score(models=stand_in(), pool=pool, limits={"stall_seconds": 2})
    wait_until_idle()


def test_run_needs_none_of_rays_private_names(local, ray_address, monkeypatch):
    from ray._private import state, worker
    from ray.data import Dataset

    class WithoutExecutor:
        def __init__(self, dataset):
            self.iter_batches = dataset.iter_batches

    mapped = Dataset.map_batches
    monkeypatch.setattr(Dataset, "map_batches", lambda *a, **k: WithoutExecutor(mapped(*a, **k)))
    monkeypatch.delattr(worker, "print_to_stdstream")
    with monkeypatch.context() as patch:
        patch.delattr(state.GlobalState, "get_max_resources_from_cluster_config")
        with Cluster(workers=1).open(Progress(quiet=True)) as pool:
            assert pool.size == 1
    local.put("a.jsonl", jsonl(ids("a", 3)))
    local.score(models=stand_in(), pool=Cluster(workers=1).open)
    local.assert_holds(ids("a", 3))
    wait_until_idle()


def test_interrupt_frees_the_output_for_a_run_that_resumes(local, ray_address, tmp_path):
    local.put("a.jsonl", jsonl(ids("a", 2000)))
    with driver(local, tmp_path / "log", 1, ray_address) as process:
        wait_for(lambda: saved(local))
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert local.files("_newsprism/lease.json") == []
    assert local.score(limits={"piece_bytes": 32 << 20, "batch_rows": 256}).resumed > 0
    local.assert_holds(ids("a", 2000))
    wait_until_idle()


def test_bundled_models_go_from_minio_to_minio_through_the_command(bucket, ray_address):
    site = Site(bucket)
    source = ROOT / "newsprism" / "samples.jsonl"
    site.put("samples.jsonl", source.read_bytes())

    def newsprism(*arguments):
        command = [sys.executable, "-X", "importtime", "-m", "newsprism", *arguments]
        done = subprocess.run(command, capture_output=True, text=True)
        lines = done.stderr.splitlines()
        assert done.returncode == 0, [line for line in lines if "import time" not in line]
        return done.stdout, {line.rpartition("|")[2].strip() for line in lines}

    score = ("score", site.input, "--output", site.output, "--address", ray_address, "--workers=1")
    score += ("--commenter=fast",)
    given = [json.loads(line) for line in source.read_text(encoding="utf-8").splitlines()]
    with ThreadPoolExecutor() as thread:
        articles = [Article(row["id"], row["title"], row["body"]) for row in given]
        expected = thread.submit(Analyzer(commenter="fast").analyze, articles)
        assert "articles/s" in newsprism(*score)[0]
    rows = [json.loads(line) for line in newsprism("export", site.output)[0].splitlines()]
    assert {row["lang"] for row in rows} == {"en", "zh"}
    for found, wanted in zip(map(Result.from_dict, rows), expected.result(), strict=True):
        assert (found.id, found.models) == (wanted.id, wanted.models)
        assert [(s.text, s.role) for s in found.sentences] == [
            (s.text, s.role) for s in wanted.sentences
        ]
        assert len(found.comments) == len(wanted.comments)

    summary, imported = newsprism(*score, "--json")
    assert (json.loads(summary)["read"], json.loads(summary)["skipped"]) == (0, len(given))
    assert "pyarrow" in imported and not imported & {"ray", "torch"}
