"""Drivers that die, rows that hurt a model, and runs that meet."""

import errno
import gzip
import itertools
import json
import time
from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import Mock

import pytest

from newsprism import read_results
from newsprism.models.errors import NewsprismError
from newsprism.runtime import storage
from newsprism.runtime.scoring.ledger import Pulse
from newsprism.runtime.storage import local as disk
from newsprism.runtime.table import lease, manifest
from newsprism.runtime.table.folder import OutputFolder
from tests.scoring.sites import PROFILE, Site, crash, dying_at, ids, jsonl
from tests.scoring.stand_ins import Inline, Killed, stand_in


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz"])
def test_restart_scores_only_what_was_not_saved(site, name):
    data = jsonl(ids("a", 60), pad=300)
    site.put(name, gzip.compress(data, 0) if name.endswith("gz") else data)
    crash(site, block=4)
    first = site.scored
    assert first and site.rows() == [] and site.files("articles") == []
    storage.delete(sorted(site.files("_newsprism/staging"))[0])  # a hole among the saved rows
    summary = site.score(settings=PROFILE, limits={"block_rows": 5})
    assert (len(first), len(site.scored)) == (32, 36)
    assert (summary.read, summary.resumed, len(summary.resumed_runs)) == (60, 24, 1)
    assert site.ids() == ids("a", 60)
    site.assert_holds(ids("a", 60))


def test_waves_show_results_early_and_end_in_one_small_file(site):
    for name in "abcd":
        site.put(f"{name}.jsonl", jsonl(ids(name, 11)) + b"junk\n")
    crash(site, block=4, limits={"wave_seconds": 0})
    assert site.ids() == [*ids("a", 11), *ids("b", 11)] and len(site.files("articles")) == 2
    summary = site.score(settings=PROFILE, limits={"wave_seconds": 0})
    assert (summary.skipped, summary.read, summary.resumed) == (24, 24, 8)
    assert len(site.files("articles")) == len(site.files("rejects")) == 1
    assert site.ids() == [name for prefix in "abcd" for name in ids(prefix, 11)]
    site.assert_holds(site.ids(), rejects=4)


def test_small_files_become_large_ones_as_a_run_goes_on(local, monkeypatch):
    monkeypatch.setattr("newsprism.runtime.table.commit.SMALL_BYTES", 11_000)
    names = ids("a", 240)
    for name in names[::8]:
        local.put(f"{name}.jsonl", jsonl(names[int(name[1:]) :][:8]))
    local.score(limits={"wave_seconds": 0})
    sizes = [obj.size for obj in storage.list_objects(f"{local.output}/articles")]
    assert len(sizes) > 1 and sum(size < 11_000 for size in sizes) <= 1
    local.assert_holds(names)


def test_later_wave_can_still_read_the_stored_rows_of_a_file_that_was_replaced(site):
    for name in "abc":
        site.put(f"{name}.jsonl", jsonl(ids(name, 9)))
    site.score(settings=PROFILE)
    site.score(limits={"wave_seconds": 0})
    assert (site.scored, len(site.commented), len(site.files("articles"))) == ([], 27, 1)


def test_read_that_is_repeated_after_a_wave_deleted_its_files_fails_nothing(local):
    class Repeating(Inline):
        def run(self, flow, shares):
            yield from itertools.islice(super().run(flow, shares), 2)
            try:
                yield from super().run(flow, shares)
            except storage.NotFound as error:
                yield Pulse(error=error)

    for name in "ab":
        local.put(f"{name}.jsonl", jsonl(ids(name, 12)))
        local.score(settings=PROFILE)
    assert local.score(engine=Repeating(), limits={"wave_seconds": 0}).written == 24
    local.assert_holds([*ids("a", 12), *ids("b", 12)])


def test_saved_work_is_not_used_for_another_version_or_model(site):
    site.put("a.jsonl", jsonl(ids("a", 10)))
    site.put("b.jsonl", jsonl(ids("b", 30)))
    crash(site, block=3)
    site.put("a.jsonl", jsonl(ids("new", 10)))  # its old rows share a staged part with b's
    assert site.score(settings=PROFILE).resumed == 14
    site.assert_holds([*ids("new", 10), *ids("b", 30)])
    crash(site, block=2, version="2", rescore=True)
    assert site.score(settings=PROFILE, version="3", rescore=True).resumed == 0
    site.assert_holds([*ids("new", 10), *ids("b", 30)])


def test_saved_work_outlives_a_run_over_other_input(site):
    first, other = site.put("a.jsonl", jsonl(ids("a", 30))), site.put("b.jsonl", jsonl(["b"]))
    crash(site, block=2, inputs=[first])
    site.score([other], settings=PROFILE)
    assert site.score(settings=PROFILE).resumed == 16
    site.assert_holds([*ids("a", 30), "b"])


def test_death_at_every_write_leaves_the_old_rows_or_the_new(site, monkeypatch):
    old, new = ["a", "b", "c"], ["a", "new1", "new2"]
    for step in itertools.count():
        here = Site(storage.join(site.root, str(step)))
        for name in old:
            here.put(f"{name}.jsonl", jsonl([name]))
        here.score()
        here.put("b.jsonl", jsonl(["new1", "new2"]))
        here.remove("c.jsonl")
        with dying_at(step, monkeypatch):
            here.score(prune=True)
            break
        assert sorted(here.ids()) in (old, new)
        here.score(prune=True)
        here.assert_holds(new)
    assert step > 8


def test_files_of_a_dead_commit_go_even_if_nothing_is_left_to_score(site, monkeypatch):
    site.put("a.jsonl", jsonl(["a"]))
    site.score()
    site.put("b.jsonl", jsonl(["b"]))
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(manifest, "append", Mock(side_effect=Killed))
        site.score()
    assert (site.ids(), len(site.plain_rows())) == (["a"], 2)
    site.remove("b.jsonl")
    site.score()
    assert [row["id"] for row in site.plain_rows()] == ["a"]


def test_full_disk_loses_nothing_that_was_committed(local, monkeypatch):
    local.put("a.jsonl", jsonl(["old"]))
    local.score()
    local.put("a.jsonl", jsonl(ids("a", 30)))
    with monkeypatch.context() as patch, pytest.raises(NewsprismError, match="disk is full"):
        full = Mock(side_effect=OSError(errno.ENOSPC, "No space left on device"))
        local.score(before=lambda _: local.commented and patch.setattr(disk.os, "fsync", full))
    assert local.ids() == ["old"]
    assert local.score().resumed == 8
    local.assert_holds(ids("a", 30))


def test_commit_is_refused_when_staged_files_lack_rows(site):
    site.put("a.jsonl", jsonl(ids("a", 20)))
    crash(site, block=1)
    (receipt,) = [url for url in site.files("_newsprism/staging") if url.endswith(".json")]
    storage.write_bytes(receipt, storage.read_bytes(receipt).replace(b'"stop":8', b'"stop":9'))
    with pytest.raises(NewsprismError, match=r"20 rows were read .* but 19 were written"):
        site.score(settings=PROFILE)
    assert site.rows() == []
    site.score(settings=PROFILE)
    site.assert_holds(ids("a", 20))


@pytest.mark.parametrize(
    ("body", "reason"),
    [("RAISE", "model_error"), ("RUDE", "model_error"), ("MEMORY", "out_of_memory")],
)
def test_row_that_hurts_a_model_is_rejected_and_its_neighbours_are_scored(local, body, reason):
    local.put("a.jsonl", jsonl(ids("a", 30), a11=body, a12=body, a29=body))
    assert local.score().exit_code == (3 if body == "MEMORY" else 0)
    rejects = [(row["line"], row["reason"]) for row in local.rows(rejects=True)]
    assert rejects == [(12, reason), (13, reason), (30, reason)]
    local.assert_holds(set(ids("a", 30)) - {"a11", "a12", "a29"}, rejects=3)


def test_row_that_ran_out_of_memory_is_scored_alone_by_the_next_run(local):
    def short_of_memory(articles):
        if "a3" in [article.id for article in articles]:
            raise MemoryError

    local.put("a.jsonl", jsonl(ids("a", 20)))
    for _ in range(4):
        assert local.score(before=short_of_memory).retrying == 1
    assert (local.score().exit_code, local.scored, local.commented) == (0, ["a3"], ["a3"])
    local.assert_holds(ids("a", 20))
    assert local.score().read == 0


def test_memory_error_that_passes_rejects_nothing(local):
    local.put("a.jsonl", jsonl(["a"]))
    assert local.score(before=Mock(side_effect=[MemoryError, None, None])).written == 1


def test_outage_fails_the_run_and_rejects_nothing(local):
    local.put("a.jsonl", jsonl(ids("a", 3), a1="OUTAGE"))
    with pytest.raises(NewsprismError, match=r"^the endpoint is down"):
        local.score()
    assert local.rows(rejects=True) == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"build": Mock(side_effect=OSError("bad weights"))},
            "could not load the models.*bad weights",
        ),
        ({"build": stand_in(PROFILE, "2").build}, "has other models"),
    ],
)
def test_models_that_do_not_load_fail_the_run_and_reject_nothing(local, change, message):
    local.put("a.jsonl", jsonl(["a"]))
    with pytest.raises(NewsprismError, match=message):
        local.score(models=replace(stand_in(PROFILE), **change), settings=PROFILE)
    assert local.rows(rejects=True) == []


def test_rows_that_were_staged_twice_are_committed_once(site):
    class Twice(Inline):
        def run(self, flow, shares):
            other = replace(flow, limits=replace(flow.limits, block_rows=3))
            yield from itertools.islice(super().run(other, shares), 7)
            yield from super().run(flow, shares)

    site.put("a.jsonl", jsonl(ids("a", 30)))
    site.score(engine=Twice())
    assert len(site.scored) == 51 and site.ids() == ids("a", 30)
    site.assert_holds(ids("a", 30))


def test_second_run_is_refused_while_the_first_lives(site):
    def meanwhile(_):
        with pytest.raises(lease.Busy, match="another run"):
            Site(site.root).score()

    site.put("a.jsonl", jsonl(["a"]))
    site.score(before=meanwhile)
    site.assert_holds(["a"])


def test_run_that_was_overtaken_commits_nothing(site, monkeypatch):
    monkeypatch.setattr(lease, "hold", lambda *_: nullcontext(Mock()))
    site.put("a.jsonl", jsonl(["a"]))

    def overtake(_):
        site.put("b.jsonl", jsonl(["b"]))
        Site(site.root).score()

    with pytest.raises(manifest.Overtaken):
        site.score(before=overtake)
    site.score()
    site.assert_holds(["a", "b"])


def test_lease_from_another_machine_holds_only_while_it_is_renewed(site, monkeypatch):
    monkeypatch.setattr(lease, "_lock_this_machine", lambda *_: None)
    monkeypatch.setattr(lease, "RENEW_SECONDS", 0.05)
    site.put("a.jsonl", jsonl(["a"]))
    folder = OutputFolder(site.output)
    folder.mark()
    with lease.hold(folder, "rival", print), pytest.raises(lease.Busy):
        site.score()
    abandoned = {"run": "rival", "host": "far", "renewed": time.time()}
    storage.write_bytes(folder.state("lease.json"), json.dumps(abandoned).encode())
    monkeypatch.setattr(lease, "EXPIRY_SECONDS", 0.2)
    site.score()
    site.assert_holds(["a"])


def test_run_that_loses_its_lease_stops_and_leaves_the_new_lease(site, monkeypatch):
    monkeypatch.setattr(lease, "RENEW_SECONDS", 0.01)
    folder = OutputFolder(site.output)
    folder.mark()
    with lease.hold(folder, "first", print) as held, pytest.raises(manifest.Overtaken):
        while True:
            storage.write_bytes(folder.state("lease.json"), b'{"run": "second"}')
            held.check()
    assert b"second" in storage.read_bytes(folder.state("lease.json"))


def test_reader_goes_on_exactly_when_a_commit_deletes_its_files(site):
    for name in "abcd":
        site.put(f"{name}.jsonl", jsonl(ids(name, 12)))
        site.score()
    rows = read_results(site.output)
    shown = [next(rows)["id"] for _ in range(14)]
    site.put("a.jsonl", jsonl(["again"]))
    site.put("d.jsonl", jsonl(["new"]))
    site.score(force=True)
    shown += [row["id"] for row in rows]
    assert shown == [*ids("a", 12), *ids("b", 12), *ids("c", 12), "new"]


def test_reader_never_mixes_two_versions_of_an_object(site, monkeypatch):
    monkeypatch.setattr("newsprism.runtime.table.commit.SMALL_BYTES", 0)
    site.put("a.jsonl", jsonl(ids("a", 30)))
    site.score(limits={"file_bytes": 1})
    rows = read_results(site.output)
    next(rows)
    site.score(version="2", rescore=True)
    with pytest.raises(NewsprismError, match="while they were being read"):
        list(rows)
