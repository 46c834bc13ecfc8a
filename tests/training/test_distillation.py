"""A profiler learns from another's labels."""

import pytest

from newsprism import Analyzer
from newsprism.models import catalog
from newsprism.models.errors import UsageError
from newsprism.ray_jobs.train.distillation import label_articles
from newsprism.ray_jobs.train.job import Hardware, train
from newsprism.runtime.training.corpus import read_rows
from newsprism.runtime.training.evaluation import evaluate_roles
from newsprism.runtime.training.plan import Lesson, make_plan
from tests.fiction import commented_rows, fit, labelled_rows, tiny_profiler, write_rows


def test_a_student_learns_its_teachers_roles_from_articles_alone(ray_address, tmp_path):
    teacher = str(tmp_path / "teacher")
    fit(*tiny_profiler(16), 60).save(tmp_path / "teacher", "wise")
    rows = [
        {**row, "sentences": [s["text"] for s in row["sentences"]]} for row in labelled_rows(60)
    ]
    lesson = Lesson((write_rows(tmp_path / "news.jsonl", rows),), teacher)
    plan = make_plan("profiler", [], recipe="tiny", lesson=lesson)
    train(plan, str(tmp_path / "student"), Hardware(cpus_per_worker=1))

    student = Analyzer(profiler=tmp_path / "student", tasks=["profile"])
    gold = write_rows(tmp_path / "gold.jsonl", labelled_rows(8, seed=1))
    assert evaluate_roles([student], gold, "validation")[0]["micro_f1"] > 80
    card = (tmp_path / "student" / "README.md").read_text()
    assert f"model-labelled by `{catalog.model_id('profiler', teacher)}`" in card

    # The labels are an ordinary output folder, which a second lesson finds done.
    taught = str(tmp_path / "student.checkpoints" / "taught")
    parts = make_plan("profiler", [taught]).train
    assert label_articles(lesson, taught, Hardware().for_scoring()) == parts
    assert len(list(read_rows(parts))) == 60


def test_only_a_profiler_takes_a_lesson(tmp_path):
    data = write_rows(tmp_path / "comments.jsonl", commented_rows(2))
    with pytest.raises(UsageError, match="only a profiler"):
        make_plan("commenter", [data], lesson=Lesson((data,)))
    with pytest.raises(UsageError, match="--unlabelled"):
        make_plan("profiler", [])


def test_a_wrong_teacher_fails_before_any_work(tmp_path):
    plan = make_plan("profiler", [], lesson=Lesson((str(tmp_path),), "wisest"))
    with pytest.raises(UsageError, match="no profiler at 'wisest'"):
        train(plan, str(tmp_path / "student"), Hardware())
