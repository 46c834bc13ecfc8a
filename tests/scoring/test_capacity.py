"""How many workers a run starts, and what each stage gets."""

import math
from dataclasses import replace

import pytest

from newsprism.models.errors import NewsprismError, UsageError
from newsprism.models.settings import TASKS, Settings
from newsprism.ray_jobs.score.capacity import Cluster, Pool
from newsprism.runtime import cluster
from newsprism.runtime.scoring import loading
from newsprism.runtime.scoring.request import WorkerLimits
from tests.scoring.stand_ins import stand_in

FLUENT = replace(stand_in(Settings()), seconds={"profile": 0.003, "comment": 0.7})


def lay_out(models, workers, gpus=0.0, size=math.inf):
    return Cluster(gpus_per_worker=gpus).lay_out(
        models, TASKS, TASKS, workers, size, WorkerLimits()
    )


@pytest.mark.parametrize(
    ("own", "files"),
    [
        (
            "0::/pod/job",
            {"pod/cpu.max": "150000 100000", "pod/job/cpu.max": "max 100000", "memory.max": "1000"},
        ),
        (
            "3:cpu,cpuacct:/docker/1\n2:memory:/docker/1",
            {
                "cpu/cpu.cfs_quota_us": "200000",
                "cpu/cpu.cfs_period_us": "100000",
                "memory/memory.limit_in_bytes": "1000",
            },
        ),
    ],
)
def test_a_containers_limits_count(tmp_path, monkeypatch, own, files):
    for name, text in {**files, "own": own}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(cluster, "_CGROUPS", tmp_path)
    monkeypatch.setattr(cluster, "_OWN_CGROUP", tmp_path / "own")
    monkeypatch.setattr(cluster.os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert (cluster.cores(), cluster.memory_bytes()) == (2, 1000)


def test_default_workers_fit_in_memory(monkeypatch):
    monkeypatch.setattr(loading, "cores", lambda: 64)
    monkeypatch.setattr(loading, "memory_bytes", lambda: 11 << 30)
    assert Cluster().on_this_machine(FLUENT).workers == 2
    assert Cluster(workers=9).on_this_machine(FLUENT).workers == 9


def test_full_temporary_folder_is_one_message(monkeypatch):
    monkeypatch.setattr(cluster, "_TEMPORARY_BYTES", 1 << 60)
    with pytest.raises(NewsprismError, match=r"temporary folder .* is full"):
        cluster._local_session(1, {}).__enter__()


def test_pool_grows_from_an_empty_cluster_but_a_private_ray_must_have_room():
    said = []
    assert Cluster().fit({}, True, said.append) == (1, None)
    assert Cluster(workers=32).fit({"CPU": 4}, True, said.append) == (32, 32)
    assert all("waits for nodes" in message for message in said) and len(said) == 2
    with pytest.raises(UsageError, match="needs 1 CPU and 1 GPU"):
        Cluster(gpus_per_worker=1).fit({"CPU": 4}, False, print)


def test_the_slowest_stage_has_the_cpus_and_the_gpus():
    assert lay_out(FLUENT, (4, 8), gpus=0.5).pools == {
        "profile": Pool(1, 1),
        "comment": Pool(4, 8, 1, 0.5),
    }
    both = replace(FLUENT, seconds={"profile": 0.6, "comment": 0.7})
    assert [pool.gpus for pool in lay_out(both, (2, 2), gpus=1).pools.values()] == [0.5, 0.5]
    assert lay_out(FLUENT, (4, 4), size=1500).workers == 2


def test_an_endpoint_gets_few_actors_and_blocks_that_fill_its_limit():
    settings = Settings(llm_url="http://localhost:1/v1", llm_model="m", llm_concurrency=600)
    layout = lay_out(replace(stand_in(settings), seconds=dict.fromkeys(TASKS, 0.003)), (64, 64))
    assert (layout.pools["comment"], layout.block_rows) == (Pool(3, 3, calls=3), 200)
    assert layout.pools["profile"].most == 4
