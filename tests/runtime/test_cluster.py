import sys
import time
from unittest.mock import Mock

import pytest

from newsprism.models.errors import NewsprismError
from newsprism.runtime import cluster


def test_rays_notices_stay_off_standard_output(ray_address, capsys, monkeypatch):
    import ray
    from ray._private.utils import push_error_to_driver

    # pytest has replaced the stream that the session was given.
    monkeypatch.setattr(sys, "stdout", cluster._OwnOutput(sys.stdout))
    worker = ray._private.worker.global_worker
    push_error_to_driver(worker, "notice", "a node is low on disk", job_id=worker.current_job_id)
    out = err = ""
    deadline = time.monotonic() + 30
    while "low on disk" not in out + err and time.monotonic() < deadline:
        time.sleep(0.05)
        seen = capsys.readouterr()
        out, err = out + seen.out, err + seen.err
    assert "low on disk" in err
    assert out == ""


@pytest.mark.parametrize("kind", [Exception, RuntimeError, TimeoutError])
@pytest.mark.parametrize(
    ("address", "message"), [("local", "Ray did not start"), ("head:6379", "could not reach Ray")]
)
def test_a_time_out_while_ray_starts_is_one_message(monkeypatch, kind, address, message):
    monkeypatch.setattr(cluster, "is_connected", lambda: False)
    monkeypatch.setitem(sys.modules, "ray", Mock(init=Mock(side_effect=kind("Timed out.\nA log"))))
    with pytest.raises(NewsprismError, match=f"{message}.*Timed out") as raised:
        cluster.connect(address).__enter__()
    assert raised.type is NewsprismError and "A log" not in str(raised.value)
