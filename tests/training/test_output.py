"""What a run may write over, and what it calls its model."""

import pytest

from newsprism.models import catalog
from newsprism.models.errors import UsageError
from newsprism.ray_jobs.training.job import Hardware, train
from newsprism.ray_jobs.training.output import Output
from newsprism.ray_jobs.training.plan import make_plan
from tests.fiction import labelled_rows, tiny_profiler, write_rows


@pytest.fixture
def model(tmp_path):
    tiny_profiler()[0].save(tmp_path / "model", "old")
    return tmp_path / "model"


def test_a_model_is_not_overwritten_unasked(model, tmp_path):
    plan = make_plan("profiler", [write_rows(tmp_path / "rows.jsonl", labelled_rows(2))])
    with pytest.raises(UsageError, match=r"(?s)holds the profiler old already.*--overwrite"):
        train(plan, str(model), Hardware())
    Output(str(model), "profiler", overwrite=True).check(plan.run_name)
    with pytest.raises(UsageError, match="holds other files"):
        Output(str(model), "guard", overwrite=True).check(plan.run_name)


def test_only_the_run_that_wrote_a_model_may_write_it_again(model, tmp_path):
    output = Output(str(tmp_path / "copy"), "profiler")
    output.write(model, "new", b'{"run": "first"}\n{"run": "first"}\n', "A card.")
    assert catalog.model_id("profiler", output.url).startswith("new@")
    output.check("first")
    with pytest.raises(UsageError, match="--overwrite"):
        output.check("second")


def test_no_part_of_a_replaced_model_stays(model, tmp_path):
    tiny_profiler()[0].save(tmp_path / "next", "next")
    (model / "vocabulary.json").write_text("[]")
    (model / "notes.txt").write_text("Mine.")
    Output(str(model), "profiler", overwrite=True).write(tmp_path / "next", "next", b"", "")
    assert not (model / "vocabulary.json").exists() and (model / "notes.txt").exists()


@pytest.mark.parametrize(
    ("url", "name"), [("/m/desk", "desk"), ("s3://m/desk/zh", "desk"), ("/m/fast", "my-fast")]
)
def test_a_model_is_named_for_its_folder_and_never_as_a_bundled_one(url, name):
    assert Output(url, "profiler").name == name
