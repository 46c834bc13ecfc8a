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
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow as pa
import pytest

from newsprism import Analyzer, Article, Result, analyze_dataset
from newsprism.models.errors import NewsprismError
from newsprism.models.settings import Settings
from newsprism.ray_jobs.score import engine, opening
from newsprism.ray_jobs.score.capacity import Cluster
from newsprism.ray_jobs.score.opening import open_ray
from newsprism.runtime import storage
from tests.scoring.sites import PROFILE, Site, ids, jsonl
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


def test_kill_9_of_a_worker_and_then_the_driver_leaves_every_row_once(
    bucket, ray_address, tmp_path
):
    site, log = Site(bucket), tmp_path / "log"
    site.put("a.jsonl", jsonl(["first"]))
    site.put("b.jsonl.gz", gzip.compress(jsonl(ids("b", 1500), pad=30), 0))
    with driver(site, log, 2, ray_address) as first:
        wait_for(lambda: saved(site))
        os.kill(int(logged(log)[-1][0]), signal.SIGKILL)
        wait_for(lambda: site.ids() == ["first"])  # a wave, while the run goes on
        first.kill()
        assert first.communicate()[0] == ""  # Ray would report the death there
    wait_until_idle()  # or the two runs' workers overlap, for longer on a busy machine
    with driver(site, log, 3, ray_address) as second:
        output, errors = second.communicate()
    assert (second.returncode, first.returncode) == (0, -signal.SIGKILL), errors
    summary = json.loads(output)
    assert summary["read"] == 1500 and summary["resumed"] > 0
    assert all(re.match(r"Joining Ray|\[\d+ (s|min)", line) for line in errors.splitlines()), errors
    assert len(logged(log)) < 1800 and len(site.files("articles")) == 1
    site.assert_holds(["first", *ids("b", 1500)])


def test_rows_that_kill_or_hang_a_worker_become_rejects_for_the_next_run(local, ray_address):
    local.put("a.jsonl", jsonl(ids("a", 20), pad=600, a3="CRASH", a12="HANG", a17="RAISE"))
    options = {"models": stand_in(Settings()), "engine": partial(open_ray, Cluster(workers=2))}
    summary = local.score(**options, limits={"hang_seconds": 3})
    reasons = [(row["position"], row["reason"]) for row in local.rows(rejects=True)]
    assert reasons == [(3, "worker_died"), (12, "model_timeout"), (17, "model_error")]
    assert (summary.written, summary.workers, summary.retrying) == (17, 2, 2)
    statistics = storage.read_bytes(local.folder.state("ray-stats.txt")).decode()
    for stage in ("read", "ProfileStage", "CommentStage"):
        assert (
            re.search(rf"\({stage}\)(?s:.*?)num rows per block: .* (\d+) total", statistics)[1]
            == "20"
        )
    wait_until_idle()

    def mended(self, articles):
        return [self.profiled(article) for article in articles]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tests.scoring.stand_ins.StandIn.profile", mended)
        assert (local.score().reused, local.commented) == (17, ["a3", "a12", "a17"])
    local.assert_holds(ids("a", 20))


def test_a_short_run_whose_child_dies_goes_on_with_ray(local, ray_address, monkeypatch):
    answers = iter([False])  # as if no Ray ran when it began
    monkeypatch.setattr(opening, "is_connected", lambda: next(answers, True))
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    local.put("a.jsonl", jsonl(ids("a", 12), a9="CRASH"))
    log = Path(local.root, "log")
    options = {"models": stand_in(PROFILE, log=log), "engine": partial(open_ray, Cluster())}
    local.score(settings=PROFILE, **options)
    assert [(row["position"], row["reason"]) for row in local.rows(True)] == [(9, "worker_died")]
    assert [name for _, name in logged(log)].count("a0") == 1  # the child's block was kept
    local.assert_holds({*ids("a", 12)} - {"a9"}, rejects=1)
    wait_until_idle()


def test_an_endpoints_stage_never_times_out_and_its_outage_ends_the_run(local, ray_address):
    def slow(task, articles):
        time.sleep(2 * (task == "comment"))

    settings = Settings(llm_url="http://localhost:1/v1", llm_model="m", llm_concurrency=8)
    options = {
        "settings": settings,
        "engine": partial(open_ray, Cluster()),
        "limits": {"hang_seconds": 1.5},
    }
    local.put("a.jsonl", jsonl(ids("a", 40), a39="OUTAGE"))
    with pytest.raises(NewsprismError, match=r"^the endpoint is down$"):
        local.score(models=stand_in(settings, before=slow), **options)
    assert saved(local) and local.rows(rejects=True) == []
    wait_until_idle()


def test_workers_that_never_start_fail_the_run_and_are_released(local, ray_address, monkeypatch):
    monkeypatch.setattr(engine, "is_private", lambda: False)
    local.put("a.jsonl", jsonl(["a"]))
    options = {
        "models": stand_in(Settings()),
        "engine": partial(open_ray, Cluster(gpus_per_worker=1)),
    }
    with pytest.raises(NewsprismError, match="no worker has been heard from"):
        local.score(**options, limits={"stall_seconds": 4})
    wait_until_idle()


def test_workers_that_die_as_they_load_fail_the_run(local, ray_address, monkeypatch):
    class Impatient(engine.Coordinator):  # a worker takes seconds to start, so each counts for five
        def open(self, work, scoring=False):
            history = super().open(work, scoring)
            return replace(history, deaths=5 * history.deaths)

    monkeypatch.setattr(engine, "Coordinator", Impatient)
    local.put("a.jsonl", jsonl(["a"]))
    models = replace(stand_in(PROFILE), build=lambda *_: os._exit(1))
    with pytest.raises(NewsprismError, match="times in a row while loading the models"):
        local.score(settings=PROFILE, models=models, engine=partial(open_ray, Cluster(workers=1)))
    wait_until_idle()


def test_no_private_name_of_ray_is_used():
    for path in (
        path for folder in ("ray_jobs", "runtime") for path in (ROOT / folder).rglob("*.py")
    ):
        assert not re.search(r"\b(ray(\.\w+)*|dataset)\._(?!_version__)", path.read_text()), path


def test_sigterm_stops_cleanly_and_frees_the_output_for_a_run_that_resumes(
    local, ray_address, tmp_path
):
    local.put("a.jsonl", jsonl(ids("a", 2000)))
    with driver(local, tmp_path / "log", 1, ray_address) as process:
        wait_for(lambda: saved(local))
        process.terminate()
        errors = process.communicate()[1]
    assert (process.returncode, errors.splitlines()[-1]) == (
        143,
        "Interrupted. Run the same command to resume.",
    )
    assert "Traceback" not in errors and "SIGTERM" not in errors
    assert local.files("_newsprism/lease.json") == []
    wait_until_idle()
    assert local.score(settings=PROFILE, limits={"block_rows": 256}).resumed > 0
    local.assert_holds(ids("a", 2000))


def test_a_delta_table_goes_through_the_stages_and_keeps_its_columns(ray_address, tmp_path):
    import deltalake
    import ray.data

    lines = (ROOT / "newsprism" / "samples.jsonl").read_text(encoding="utf-8").splitlines()
    bodies = [json.loads(line)["body"] for line in lines] + [None]
    given = pa.table({"id": range(len(bodies)), "text": bodies, "comments": [4] * len(bodies)})
    deltalake.write_deltalake(tmp_path / "in", given)
    dataset = analyze_dataset(
        ray.data.read_delta(str(tmp_path / "in")), commenter="fast", workers=1
    )
    dataset.write_delta(str(tmp_path / "out"))
    *rows, bad = deltalake.DeltaTable(tmp_path / "out").to_pyarrow_table().sort_by("id").to_pylist()
    assert [(row["text"], row["input_comments"]) for row in rows] == [(b, 4) for b in bodies[:-1]]
    assert all(
        row["sentences"] and row["comments"] is not None and not row["error"] for row in rows
    )
    assert (bad["id"], bad["sentences"], bool(bad["error"])) == (len(rows), None, True)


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
    score += ("--tasks=profile",)
    comment = ("comment", site.output, "--address", ray_address, "--workers=1", "--commenter=fast")
    given = [json.loads(line) for line in source.read_text(encoding="utf-8").splitlines()]
    with ThreadPoolExecutor() as thread:
        articles = [Article(row["id"], row["title"], row["body"]) for row in given]
        expected = thread.submit(Analyzer(commenter="fast").analyze, articles)
        assert "articles/s" in newsprism(*score)[0]
        assert "articles/s" in newsprism(*comment)[0]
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
