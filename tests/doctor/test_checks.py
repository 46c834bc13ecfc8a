"""The doctor's reasoning, without Ray."""

import threading

import pytest

from newsprism.models.errors import UsageError
from newsprism.models.settings import Settings
from newsprism.ray_jobs.doctor import stores
from newsprism.ray_jobs.doctor.ddp import Placement, judge
from newsprism.ray_jobs.doctor.findings import FailedCheck, conclude
from newsprism.ray_jobs.doctor.gpus import compare_gpus
from newsprism.ray_jobs.doctor.job import examine
from newsprism.ray_jobs.doctor.nodes import Node, ask_here, attempt, working_nodes
from newsprism.ray_jobs.doctor.software import check_models, compare_releases
from newsprism.runtime import storage


def node(name, cpus=4, gpus=0):
    return Node(name, name, cpus, gpus)


def test_heads_and_dead_nodes_get_no_work_and_nodes_of_one_host_are_told_apart():
    rows = [("0", "head", True, {}), ("1", "a", False, {"CPU": 2}), ("2", "a", True, {"CPU": 2})]
    rows += [(name, "b", True, {"CPU": 1, "GPU": 1}) for name in "34"]
    keys = ("NodeID", "NodeManagerHostname", "Alive", "Resources")
    found = working_nodes(dict(zip(keys, row, strict=True)) for row in rows)
    assert found == [Node("2", "a", 2, 0), Node("3", "b/3", 1, 1), Node("4", "b/4", 1, 1)]


def test_failure_that_many_nodes_share_is_one_line_and_a_remedy():
    answers = {"a": None, **dict.fromkeys("bcdef", FailedCheck("it is full.", "Empty it."))}
    (finding,) = conclude("storage", answers, "fine")
    assert str(finding) == "FAIL storage  b, c, d and 2 more: it is full.\n              Empty it."


def test_probe_that_hangs_or_raises_is_a_failure():
    release = threading.Event()
    assert "no answer in 0.05 s" in ask_here(release.wait, 0.05).problem
    release.set()
    assert "ZeroDivisionError" in attempt(lambda: 1 / 0).problem
    assert "AWS_ENDPOINT_URL" in attempt(lambda: storage.normalize("gs://news")).remedy


def test_sound_stores_pass_and_keep_no_probe(tmp_path, bucket):
    for url in (str(tmp_path), f"{bucket}/results"):
        assert stores.exercise(url) is None
        assert storage.list_objects(url) == []


def test_folder_without_the_drivers_marker_is_not_shared_and_stays_untouched(tmp_path):
    url = str(tmp_path / "results")
    assert "every node mounts" in stores.visit(url, f"{url}/marker").remedy
    assert not list(tmp_path.iterdir())


def test_store_that_ignores_conditional_writes_fails(tmp_path, monkeypatch):
    write = storage.write_bytes
    monkeypatch.setattr(storage, "write_bytes", lambda url, data, if_absent: write(url, data))
    assert "If-None-Match" in stores.exercise(str(tmp_path)).remedy
    assert not list(tmp_path.iterdir())


def test_node_with_another_release_is_named():
    (finding,) = compare_releases("v2", {"a": "v2", "b": "v1"})
    assert not finding.ok and finding.detail == "b: has v1, and the driver has v2."


def test_model_that_the_driver_lacks_fails_before_any_node_is_asked(tmp_path):
    (finding,) = check_models(Settings(str(tmp_path), tasks=("profile",)), [node("a")], 5)
    assert not finding.ok and finding.detail.startswith("the driver: no profiler at")


@pytest.mark.parametrize(
    ("declared", "found", "ok", "detail"),
    [
        (0, 0, True, "none; Ray and torch agree"),
        (2, 2, True, "2 x H100; Ray and torch agree"),
        (1, 2, True, "1 x H100; torch finds more than Ray on a"),
        (2, 0, False, "a: Ray has 2 GPUs, and torch finds 0."),
    ],
)
def test_gpus_fail_only_if_ray_promises_more_than_torch_finds(declared, found, ok, detail):
    (finding,) = compare_gpus([node("a", gpus=declared)], {"a": ["H100"] * found})
    assert (finding.ok, finding.detail) == (ok, detail)


@pytest.mark.parametrize(
    ("nodes", "ranks", "backend"),
    [
        ([node("a")], "aa", "gloo"),
        ([node("a", cpus=1)], "a", "gloo"),
        ([node("a"), node("b", gpus=1)], "ab", "gloo"),
        ([node("a"), node("b", gpus=2)], "bb", "nccl"),
        ([node("a"), node("b", gpus=1), node("c", gpus=4)], "bc", "nccl"),
    ],
)
def test_ddp_step_spans_the_nodes_that_training_would_use(nodes, ranks, backend):
    layout = Placement.over(nodes)
    assert ("".join(each.name for each in layout.nodes), layout.backend) == (ranks, backend)


def test_ddp_step_passes_only_with_the_mean_gradient_on_every_node():
    layout = Placement.over([node("a"), node("b")])
    assert judge(layout, [("a", 1.5), ("b", 1.5)]).ok
    assert not judge(layout, [("a", 1.0), ("b", 2.0)]).ok
    assert not judge(layout, [("a", 3.0), ("b", 3.0)]).ok
    assert not judge(layout, [("a", 1.5), ("a", 1.5)]).ok


def test_url_for_an_address_is_bad_usage():
    with pytest.raises(UsageError, match="ray job submit"):
        examine("http://127.0.0.1:8265", (), Settings(), 1, print, print)
