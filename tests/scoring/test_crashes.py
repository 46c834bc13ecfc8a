"""Runs that die, rows that hurt the model, and runs that meet. Deaths are simulated here."""

import errno
import gzip
import itertools
import json
import time
from collections import Counter
from contextlib import nullcontext, suppress
from unittest.mock import Mock

import pytest

from newsprism import read_results
from newsprism.models.errors import NewsprismError, UsageError
from newsprism.ray_jobs.score.loading import Models
from newsprism.ray_jobs.score.worker import Worker
from newsprism.runtime import storage
from newsprism.runtime.storage import local as disk
from newsprism.runtime.table import commit, lease, manifest, staging
from newsprism.runtime.table.folder import OutputFolder
from tests.scoring import stand_ins
from tests.scoring.sites import Site, ids, jsonl
from tests.scoring.stand_ins import InProcess, Killed


def die_at(*calls):
    counter = itertools.count()

    def before(_):
        if next(counter) in calls:
            raise Killed

    return before


def crash(site, batch, size=2, **options):
    with pytest.raises(Killed):
        site.score(pool=InProcess(size, restarts=False), before=die_at(batch), **options)


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz"])
def test_restart_with_other_workers_scores_only_what_was_not_saved(site, name):
    data = jsonl(ids("a", 60), pad=300)
    site.put(name, gzip.compress(data, 0) if name.endswith("gz") else data)
    limits = {"piece_bytes": 50_000}
    crash(site, batch=4, size=3, limits=limits)
    first = site.scored
    assert first and site.rows() == [] and site.files("articles") == []
    summary = site.score(pool=InProcess(5), limits=limits)
    assert Counter(first + site.scored) == Counter(ids("a", 60))
    assert (summary.read, summary.resumed, len(summary.resumed_runs)) == (60, len(first), 1)
    assert site.ids() == ids("a", 60)
    site.assert_holds(ids("a", 60))


def test_saved_work_is_not_used_for_another_version_or_model(site):
    site.put("a.jsonl", jsonl(ids("a", 10)))
    site.put("b.jsonl", jsonl(ids("b", 30)))
    crash(site, batch=3)
    site.put("a.jsonl", jsonl(ids("new", 10)))  # its old rows share a staged part with b's
    site.score()
    site.assert_holds([*ids("new", 10), *ids("b", 30)])
    crash(site, batch=2, version="2", rescore=True)
    assert site.score(version="3", rescore=True).resumed == 0
    site.assert_holds([*ids("new", 10), *ids("b", 30)])


def test_saved_work_outlives_a_run_over_other_input(site):
    first, other = site.put("a.jsonl", jsonl(ids("a", 30))), site.put("b.jsonl", jsonl(["b"]))
    crash(site, batch=2, inputs=[first])
    site.score([other])
    assert site.score().resumed == 16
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
        writes = itertools.count()

        def mortal(function, writes=writes, step=step):
            def call(*arguments, **options):
                if next(writes) >= step:  # and it stays dead, so no clean-up runs
                    raise Killed
                return function(*arguments, **options)

            return call

        with monkeypatch.context() as patch, suppress(Killed):
            patch.setattr(storage, "write_bytes", mortal(storage.write_bytes))
            patch.setattr(storage, "delete", mortal(storage.delete))
            patch.setattr(storage, "copy", mortal(storage.copy))
            here.score(prune=True, pool=InProcess(restarts=False))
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
        local.score(before=lambda _: local.scored and patch.setattr(disk.os, "fsync", full))
    assert local.ids() == ["old"]
    assert local.score().resumed == 8
    local.assert_holds(ids("a", 30))


def test_commit_is_refused_when_staged_files_lack_rows(site):
    site.put("a.jsonl", jsonl(ids("a", 20)))
    crash(site, batch=1)
    (receipt,) = [url for url in site.files("_newsprism/staging") if url.endswith(".json")]
    storage.write_bytes(receipt, storage.read_bytes(receipt).replace(b'"stop":8', b'"stop":9'))
    with pytest.raises(NewsprismError, match=r"20 rows were read .* but 19 were written"):
        site.score()
    assert site.rows() == []
    site.score()
    site.assert_holds(ids("a", 20))


@pytest.mark.parametrize(
    ("body", "reason"),
    [("RAISE", "model_error"), ("CRASH", "worker_died"), ("POISON", "worker_died")],
)
def test_row_that_hurts_the_model_is_rejected_and_its_neighbours_are_scored(site, body, reason):
    site.put("a.jsonl", jsonl(ids("a", 30), a11=body, a12=body, a29=body))
    site.score(limits={"save_seconds": 30})
    rejects = [(row["line"], row["reason"]) for row in site.rows(rejects=True)]
    assert rejects == [(12, reason), (13, reason), (30, reason)]
    site.assert_holds(set(ids("a", 30)) - {"a11", "a12", "a29"}, rejects=3)


def test_worker_killed_from_outside_costs_no_row(site):
    site.put("a.jsonl", jsonl(ids("a", 40)))
    site.score(before=die_at(1, 2, 5, 9, 14))
    site.assert_holds(ids("a", 40))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (Mock(side_effect=OSError("bad weights")), "could not load the models.*bad weights"),
        (Mock(side_effect=Killed), "died 10 times in a row"),
        (lambda: stand_ins.StandIn("2"), "has other models"),
    ],
)
def test_models_that_do_not_load_fail_the_run_and_reject_nothing(local, build, message):
    local.put("a.jsonl", jsonl(["a"]))
    with pytest.raises(NewsprismError, match=message):
        local.score(models=Models(stand_ins.ids("1"), build))
    assert local.rows(rejects=True) == []


def test_worker_given_up_for_dead_adds_no_row(site):
    class WithZombie(InProcess):
        def run(self, tasks, assignment, progress, check):
            problems = super().run(tasks, assignment, progress, check)
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(staging, "receipts", lambda *_: [])
                zombie = Worker(assignment, stand_ins.Ledger())
                zombie._batch_rows = 3
                zombie.run(tasks[0])
            return problems

    site.put("a.jsonl", jsonl(ids("a", 30)))
    site.score(pool=WithZombie())
    assert len(site.scored) == 60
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


def test_sweep_by_a_run_that_is_out_of_date_deletes_nothing_newer(site):
    folder = OutputFolder(site.output)
    site.put("a.jsonl", jsonl(["a"]))
    site.score()
    stale = manifest.load(folder)
    site.put("b.jsonl", jsonl(["b"]))
    site.score()
    commit.sweep(folder, stale, [])
    site.assert_holds(["a", "b"])


def test_lease_from_another_machine_holds_only_while_it_is_renewed(site, monkeypatch):
    monkeypatch.setattr(lease, "_lock_this_machine", lambda *_: None)
    monkeypatch.setattr(lease, "RENEW_SECONDS", 0.05)
    site.put("a.jsonl", jsonl(["a"]))
    folder = OutputFolder(site.output)
    folder.create()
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
    folder.create()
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
    site.score()
    shown += [row["id"] for row in rows]
    assert shown == [*ids("a", 12), *ids("b", 12), *ids("c", 12), "new"]


def test_reader_never_mixes_two_versions_of_an_object(site):
    site.put("a.jsonl", jsonl(ids("a", 30)))
    site.score()
    rows = read_results(site.output)
    next(rows)
    site.score(version="2", rescore=True)
    with pytest.raises(NewsprismError, match="while they were being read"):
        list(rows)


def test_deleted_output_file_is_noticed_and_scored_again(site):
    site.put("a.jsonl", jsonl(ids("a", 20)))
    site.score()
    storage.delete(site.files("articles")[1])
    with pytest.raises(NewsprismError, match="committed file is missing"):
        site.rows()
    assert site.score().lost_files == 1
    site.assert_holds(ids("a", 20))


@pytest.mark.parametrize("lost", ["", "/manifests", "/manifests/00000001.json"])
def test_results_without_their_manifests_are_left_alone(site, lost):
    for name in "ab":
        site.put(f"{name}.jsonl", jsonl([name]))
        site.score()
    storage.delete(site.files(f"_newsprism{lost}"))
    with pytest.raises(UsageError, match="Restore"):
        site.score()
    assert len(site.plain_rows()) == 2
