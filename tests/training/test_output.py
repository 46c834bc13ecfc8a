"""What a run may write over, and what it calls its model."""

import pytest

from newsprism import Analyzer
from newsprism.models import catalog
from newsprism.models.errors import UsageError
from newsprism.ray_jobs.train.job import Hardware, train
from newsprism.runtime.training.output import ModelOutput
from newsprism.runtime.training.plan import make_plan
from tests.fiction import commented_rows, labelled_rows, news, tiny_profiler, write_rows


@pytest.fixture
def model(tmp_path):
    tiny_profiler()[0].save(tmp_path / "model", "old")
    return tmp_path / "model"


def test_a_model_is_not_overwritten_unasked(model, tmp_path):
    plan = make_plan("profiler", [write_rows(tmp_path / "rows.jsonl", labelled_rows(2))])
    with pytest.raises(UsageError, match=r"(?s)holds the profiler old already.*--overwrite"):
        train(plan, str(model), Hardware())
    ModelOutput(str(model), "profiler", overwrite=True).check(plan.run_name)
    with pytest.raises(UsageError, match="holds other files"):
        ModelOutput(str(model), "guard", overwrite=True).check(plan.run_name)


def test_only_the_run_that_wrote_a_model_may_write_it_again(model, tmp_path):
    output = ModelOutput(str(tmp_path / "copy"), "profiler")
    output.write(model, "new", b'{"run": "first"}\n{"run": "first"}\n', "A card.")
    assert catalog.model_id("profiler", output.url).startswith("new@")
    output.check("first")
    with pytest.raises(UsageError, match="--overwrite"):
        output.check("second")


def test_no_part_of_a_replaced_model_stays(model, tmp_path):
    tiny_profiler()[0].save(tmp_path / "next", "next")
    (model / "vocabulary.json").write_text("[]")
    (model / "notes.txt").write_text("Mine.")
    ModelOutput(str(model), "profiler", overwrite=True).write(tmp_path / "next", "next", b"", "")
    assert not (model / "vocabulary.json").exists() and (model / "notes.txt").exists()


@pytest.mark.parametrize(
    ("url", "name"), [("/m/desk", "desk"), ("s3://m/desk/zh", "desk"), ("/m/fast", "my-fast")]
)
def test_a_model_is_named_for_its_folder_and_never_as_a_bundled_one(url, name):
    assert ModelOutput(url, "profiler").name == name


def test_training_one_language_from_a_model_of_two_keeps_the_other(tmp_path):
    data = [write_rows(tmp_path / "rows.jsonl", commented_rows(1))]
    plan = make_plan("commenter", data, init="fast")
    plan.init.save(tmp_path / "trained", "mine")
    output = ModelOutput(str(tmp_path / "out"), "commenter")
    output.write(tmp_path / "trained", "mine", b"", "", plan.others)
    chinese = [news(None, "zh")]
    ours, bundled = (Analyzer(commenter=c).analyze(chinese)[0] for c in (output.url, "fast"))
    assert ours.comments and ours.comments == bundled.comments
    assert make_plan("commenter", data, init=output.url).others == [tmp_path / "out" / "zh"]
    output.write(tmp_path / "trained", "mine", b"", "")
    assert not (tmp_path / "out" / "zh" / "config.json").exists()
