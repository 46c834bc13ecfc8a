"""How work is divided, and how staged parts are put together again."""

from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsprism.models.errors import UsageError
from newsprism.models.settings import Settings
from newsprism.ray_jobs.score.capacity import Cluster
from newsprism.ray_jobs.score.ledger import Pulse
from newsprism.ray_jobs.score.plan import Section
from newsprism.ray_jobs.score.progress import Progress
from newsprism.ray_jobs.score.request import Request
from newsprism.ray_jobs.score.tasks import pack
from newsprism.runtime.readers import Piece
from newsprism.runtime.storage import StoredObject
from newsprism.runtime.table.staging import Span, follow


def tasks_for(sizes, workers, suffix="jsonl"):
    objects = [StoredObject(f"/{n:06}.{suffix}", size, "v") for n, size in enumerate(sizes)]
    return pack([Section(Piece.whole(obj)) for obj in objects], {}, workers, Request(("in",), "o"))


@given(st.lists(st.integers(0, 10**9), min_size=1, max_size=30), st.integers(1, 64))
def test_every_lane_of_every_object_is_in_one_task(sizes, workers):
    lanes = {}
    for task in tasks_for(sizes, workers):
        sources = [share.section.key[0] for share in task.shares]
        assert sources == sorted(set(sources))
        for share in task.shares:
            lanes.setdefault((share.section.key, share.lanes), []).append(share.lane)
    assert len(lanes) == len(sizes)
    assert all(found == list(range(count)) for (_, count), found in lanes.items())


@pytest.mark.parametrize(
    ("sizes", "suffix"),
    [([10**9], "jsonl.gz"), ([400_000], "jsonl"), ([4000] * 20_000, "txt"), ([3e7] * 9, "csv")],
)
def test_workers_get_even_loads_from_few_tasks(sizes, suffix):
    loads = Counter(dict.fromkeys(range(8), 0))
    tasks = tasks_for([int(size) for size in sizes], 8, suffix)
    for task in tasks:
        loads[min(loads, key=loads.get)] += task.size
    assert min(loads.values()) > 0.9 * max(loads.values())
    assert len(tasks) < 150


@pytest.mark.parametrize(("profiler", "count"), [("fast", 1), ("accurate", 2)])
def test_a_small_file_is_shared_only_if_its_model_is_slow(profiler, count):
    request = Request(("in",), "o", Settings(profiler, tasks=("profile",)))
    section = Section(Piece.whole(StoredObject("/a.jsonl", 150_000, "v")))
    assert len(pack([section], {}, 2, request)) == count


@given(st.lists(st.sets(st.integers(1, 19)), min_size=1, max_size=3), st.randoms())
def test_overlapping_attempts_give_a_chain_with_each_row_once(attempts, random):
    spans = [
        Span("a", "v", "p", 0, 1, start, stop, 20 if stop == 20 else None)
        for cuts in attempts
        for start, stop in pairwise([0, *sorted(cuts), 20])
    ]
    whole = len(attempts[0]) + 1
    spans = spans[:whole] + [span for span in spans[whole:] if random.random() < 0.5]
    random.shuffle(spans)
    chain = follow((span, span) for span in spans)
    assert [row for span in chain.receipts for row in range(span.start, span.stop)] == [*range(20)]
    assert (chain.stop, chain.total) == (20, 20)


@pytest.mark.parametrize(
    ("cluster", "present", "ceiling", "size", "said"),
    [
        (Cluster(), {"CPU": 6}, {}, 6, ""),
        (Cluster(workers=9), {"CPU": 6}, {}, 6, "room for 6 of the 9"),
        (Cluster(workers=9), {}, {"CPU": 40}, 9, "will add nodes"),
        (Cluster(gpus_per_worker=0.4), {"CPU": 32, "GPU": 2}, {}, 4, ""),
    ],
)
def test_pool_fits_the_cluster(cluster, present, ceiling, size, said):
    messages = []
    assert cluster.fit(present, ceiling, messages.append) == size
    assert said in "".join(messages) and bool(said) == bool(messages)


def test_cluster_with_no_room_for_a_worker_is_refused():
    with pytest.raises(UsageError, match="needs 1 CPU and 1 GPU, and Ray has 8 CPUs and 0 GPUs"):
        Cluster(gpus_per_worker=1).fit({"CPU": 8}, {}, print)


def test_progress_in_a_log_is_plain_lines_with_the_rate(capsys, monkeypatch):
    now = 0.0
    monkeypatch.setattr("newsprism.ray_jobs.score.progress.time.monotonic", lambda: now)
    progress = Progress()
    for now in range(61):
        progress.update(Pulse(scored=50 if 0 < now <= 20 else 0, working=True), 0.25)
    lines = capsys.readouterr().err.split("\n")
    assert lines[0] == "[10 s] 500 articles, 50.0 articles/s, at least 25% done"
    assert len(lines) == 7 and lines[5].endswith("none for 40 s")
