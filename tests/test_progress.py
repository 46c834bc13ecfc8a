"""What scoring and training say while they run."""

from unittest.mock import Mock

import pytest

from newsprism.ray_jobs.train import progress as training
from newsprism.runtime.scoring import progress as scoring
from newsprism.runtime.scoring.ledger import Pulse


@pytest.mark.parametrize(
    ("share", "ending"),
    [(0, "articles/s"), (0.999, "at least 99% done"), (1, "articles/s, saving the results")],
)
def test_scoring_says_how_far_it_is(monkeypatch, capsys, share, ending):
    monkeypatch.setattr(scoring, "_LOG_SECONDS", 0)
    scoring.Progress().update(Pulse(working=True), share)
    assert capsys.readouterr().err.endswith(f"{ending}\n")


@pytest.mark.parametrize(
    ("messages", "said"), [([], "which need 2 GPUs"), (["workers: 2 on a"], "is slow")]
)
def test_training_waits_for_workers_only_until_they_run(monkeypatch, capsys, messages, said):
    queue = Mock(get_nowait_batch=lambda count: messages)
    monkeypatch.setattr(training, "Channel", lambda *_: Mock(queue=queue))
    monkeypatch.setattr(training, "_SILENCE_SECONDS", -1)
    with training.showing_progress(10, 1, "2 GPUs"):
        pass
    assert said in capsys.readouterr().err.splitlines()[-1]
