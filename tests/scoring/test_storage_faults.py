"""A fault of one object costs that object; a fault of the store ends the run with its cause."""

import errno
import io

import pytest

from newsprism.runtime import storage
from newsprism.runtime.readers import Record, read_inputs
from newsprism.runtime.storage import s3_client
from newsprism.runtime.table import lease, staging
from newsprism.runtime.table.folder import OutputFolder
from tests.runtime.fault_proxy import fault_proxy
from tests.scoring.sites import Site, ids, jsonl
from tests.scoring.stand_ins import Inline


@pytest.fixture
def faults(minio, monkeypatch):
    monkeypatch.setattr(s3_client, "PAUSES", (0,) * len(s3_client.PAUSES))
    with fault_proxy(int(minio.meta.endpoint_url.rpartition(":")[2])) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{proxy.server_port}")
        yield proxy.faults


def test_run_outlasts_passing_faults(bucket, faults):
    site = Site(bucket)
    site.put("a.jsonl", jsonl(ids("a", 20)))
    faults.update({m: ["busy", "drop", "lose_answer", None] * 50 for m in ("GET", "PUT", "POST")})
    assert site.score().exit_code == 0
    faults.clear()
    site.assert_holds(ids("a", 20))


def test_full_store_loses_nothing_that_was_committed(bucket, faults):
    site = Site(bucket)
    site.put("a.jsonl", jsonl(["old"]))
    site.score()
    site.put("a.jsonl", jsonl(ids("a", 30)))
    with pytest.raises(storage.StorageError, match="store is full"):
        site.score(before=lambda _: site.commented and faults.update(PUT=["full"] * 99))
    faults.clear()
    assert site.ids() == ["old"]
    assert site.score().resumed == 8
    site.assert_holds(ids("a", 30))


def test_credentials_that_fail_during_a_run_end_it(bucket, tmp_path, monkeypatch):
    site = Site(bucket)
    site.output = str(tmp_path / "out")
    for name in "abc":
        site.put(f"{name}.jsonl", jsonl([name]))
    with monkeypatch.context() as patch:

        def engine_with_other_keys(progress):
            patch.setenv("AWS_SECRET_ACCESS_KEY", "rotated")
            return Inline()(progress)

        with pytest.raises(storage.AccessError, match="credentials are wrong"):
            site.score(engine=engine_with_other_keys)
    assert site.score().exit_code == 0
    site.assert_holds(["a", "b", "c"])


def test_expired_credentials_are_not_taken_for_damaged_or_absent_state(bucket, faults):
    folder = OutputFolder(bucket)
    storage.write_bytes(folder.state("staging", "parts", "part.json"), b"{}")
    readers = [
        ([], folder.exists),
        ([], lambda: lease.Lease(folder, "run", None).acquire(print)),
        ([None, None], lambda: staging.receipts(folder)),
    ]
    for listings, read in readers:
        faults["GET"] = [*listings, "expired"]
        with pytest.raises(storage.AccessError, match=r"(?s)^cannot read .*have expired"):
            read()


@pytest.mark.parametrize(("fault", "remedy"), [("denied", "policy"), ("archived", "Restore it")])
def test_object_that_s3_refuses_costs_only_itself(bucket, faults, tmp_path, fault, remedy):
    site = Site(bucket)
    for name in "abc":
        site.put(f"{name}.jsonl", jsonl([name]))
    items = read_inputs(site.input)
    next(items)
    faults["GET"] = [fault]
    refused, last = items
    assert (refused.reason, last.article.id) == ("unreadable", "c")
    assert remedy in refused.message

    def engine_that_meets_a_refusal(progress):
        faults["GET"] = [fault]
        return Inline()(progress)

    site.output = str(tmp_path / "out")
    summary = site.score(engine=engine_that_meets_a_refusal)
    assert (summary.exit_code, summary.written) == (3, 2)


def test_file_without_permission_costs_only_itself(local, monkeypatch):
    locked = local.put("a.jsonl", jsonl(["a"]))
    local.put("b.jsonl", jsonl(["b"]))

    class GuardedFile(io.FileIO):  # root may read any file, whatever its mode
        def __init__(self, name):
            if name == locked:
                raise PermissionError(errno.EACCES, "Permission denied")
            super().__init__(name)

    monkeypatch.setattr(io, "FileIO", GuardedFile)
    refused, record = read_inputs(local.input)
    summary = local.score()
    assert isinstance(record, Record) and summary.exit_code == 3
    assert [(p.kind, p.message) for p in summary.problems] == [("unreadable", refused.message)]
    local.assert_holds(["b"])
