"""`newsprism doctor` on a real Ray."""

from typer.testing import CliRunner

from newsprism.cli.main import app


def test_every_check_runs_and_one_failure_exits_with_1(ray_address, tmp_path):
    (tmp_path / "file").touch()
    stores = ["--storage", str(tmp_path / "good"), "--storage", str(tmp_path / "file" / "bad")]
    run = CliRunner().invoke(app, ["doctor", "--address", ray_address, "--tasks=profile", *stores])
    verdicts = [" ".join(line.split()[:2]) for line in run.stdout.splitlines() if line[0] != " "]
    assert verdicts == [
        *("ok ray", "ok release", "ok storage", "FAIL storage"),
        *("ok models", "ok gpus", "ok ddp"),
    ], run.output
    assert "2 workers on 1 node" in run.stdout and run.exit_code == 1
    assert not list(tmp_path.glob("good/*"))
