import sys
import time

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
