"""What is settled and checked before Ray starts."""

import tarfile
from importlib.resources import files

import pytest

from newsprism import Analyzer
from newsprism.models.errors import UsageError
from newsprism.ray_jobs.train.job import Hardware, train
from newsprism.runtime.training.card import model_card
from newsprism.runtime.training.corpus import find_parts, read_rows
from newsprism.runtime.training.evaluation import evaluate_comments, evaluate_roles
from newsprism.runtime.training.plan import make_plan
from newsprism.runtime.training.recipe import parse_overrides
from tests.fiction import commented_rows, labelled_rows, rows_for, write_rows

RECIPES = sorted(path.name for path in files("newsprism.runtime.training.recipes").iterdir())
TEXT = "URL x\r\n\r\nH  Ferry returns \r\n\r\nS1 It sailed.\r\nS2  “Good,” she said.\r\n"
LABELS = "T1\tSpeech 9 11\tS2\nE1\tSpeech:T1\nT2\tMain 1 3\tS1\nT3\tDistant_Evaluation 9 11\tS2  \n"


@pytest.fixture
def data(tmp_path):
    return [write_rows(tmp_path / "labels.jsonl", labelled_rows(5))]


@pytest.mark.parametrize("packed", [False, True])
def test_newsdiscourse_layout_is_read_by_split(tmp_path, packed):
    root = tmp_path / "test" / "corpus"  # a split's name above the corpus means nothing
    for name in ("train/Business/a", "train/Crime/b", "validation/c", "test/Crime/d"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / f"{name}.txt").write_bytes(TEXT.encode())
        (root / f"{name}.ann").write_text(LABELS)
    if packed:
        with tarfile.open(tmp_path / "corpus.tar.gz", "w:gz") as archive:
            archive.add(root, "corpus")
        root = tmp_path / "corpus.tar.gz"
    plan = make_plan("profiler", [str(root)])
    assert [row["category"] for _, row in read_rows(plan.train)] == ["Business", "Crime"]
    ((_, row),) = read_rows(plan.validation)
    assert row.pop("id").endswith("corpus/validation/c") and row.pop("category")
    assert row == {
        "title": "Ferry returns",
        "sentences": [
            {"text": "It sailed.", "role": "main_event", "speech": False},
            {"text": "“Good,” she said.", "role": "evaluation", "speech": True},
        ],
    }


def test_a_folders_test_split_is_never_trained_on_and_no_file_is_passed_over(tmp_path):
    for name in ("train-00000", "train_2", "Dev", "news.test", "test/train"):
        write_rows(tmp_path / f"{name}.jsonl", labelled_rows(1))
    plan = make_plan("profiler", [str(tmp_path)])
    names = [
        [p.file.url.rpartition("/")[2] for p in parts] for parts in (plan.train, plan.validation)
    ]
    assert names == [["train-00000.jsonl", "train_2.jsonl"], ["Dev.jsonl"]]
    write_rows(tmp_path / "latest.jsonl", labelled_rows(1))
    with pytest.raises(UsageError, match=r"latest\.jsonl is in none"):
        make_plan("profiler", [str(tmp_path)])


def test_a_long_article_is_trained_on_in_windows(data):
    plan, (row,) = make_plan("profiler", data), labelled_rows(1)
    examples = plan.model_type.row_reader(plan.config, "fast")(
        {"sentences": row["sentences"] * 300}
    )
    assert [len(example.roles) for example in examples] == [128, 3 + 128, 3 + 44]


def test_results_can_be_trained_on(tmp_path):
    results = Analyzer(tasks=["profile"]).analyze(commented_rows(2))
    path = write_rows(tmp_path / "results.jsonl", [result.to_dict() for result in results])
    plan = make_plan("profiler", [path])
    _, row = next(read_rows(find_parts(path, "train", whole=True)))
    (example,) = plan.model_type.row_reader(plan.config, "fast")(row)
    assert example.probabilities == [sentence.probabilities for sentence in results[0].sentences]


@pytest.mark.parametrize("name", RECIPES)
def test_every_bundled_recipe_is_valid(name, tmp_path):
    kind, recipe = name.removesuffix(".toml").split("-", 1)
    plan = make_plan(kind, [write_rows(tmp_path / "rows.jsonl", rows_for(kind, 1))], recipe=recipe)
    assert isinstance(plan.config, plan.model_type.config_type)


def test_init_takes_the_model_for_the_datas_language(tmp_path):
    row = {"body": "湖城图书馆周一重新开放，读者排起了长队。", "comments": ["终于开门了"]}
    data = [write_rows(tmp_path / "rows.jsonl", [row])]
    plan = make_plan("commenter", data, init="fast", overrides={"model": {"dropout": 0.4}})
    assert (plan.init.config.lang, plan.init.network.dropout.p) == ("zh", 0.4)
    with pytest.raises(UsageError, match="keeps the network's shape"):
        make_plan("commenter", data, init="fast", overrides={"model": {"hidden_size": 7}})


def test_a_guards_card_says_what_it_misses_and_how_its_thresholds_were_fitted(tmp_path):
    plan = make_plan("guard", [write_rows(tmp_path / "rows.jsonl", rows_for("guard", 1))])
    card = model_card(plan, plan.config.model_dump(), (5, 5), {"threshold/tragedy/en": -0.4}, None)
    assert all(part in card for part in ["--guard FOLDER", "misses", "eval guard", "| -0.4 |"])


def test_a_guards_comments_are_held_out_one_by_one():
    from newsprism.ray_jobs.train.dataset import _is_held_out

    assert 3 < sum(_is_held_out({"text": f"Comment {n}", "label": 0}) for n in range(100)) < 25


def test_only_the_same_request_resumes(data, tmp_path):
    name = make_plan("profiler", data).run_name
    assert make_plan("profiler", data, overrides={"name": "mine"}).run_name == name
    assert make_plan("profiler", data, overrides={"training": {"seed": 1}}).run_name != name
    write_rows(tmp_path / "labels.jsonl", labelled_rows(6))
    assert make_plan("profiler", data).run_name != name


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("model.sistem=rl-ip", "model.sistem: there is no such setting"),
        ("model.system=best", "'rl-ip-tt'"),
        ("training.epochs=0", "training.epochs: .*greater than 0"),
        ("epochs", "NAME=VALUE"),
        ("model=3", "model"),
        ("model.backbone=5", "backbone"),
    ],
)
def test_a_bad_setting_is_named(data, setting, message):
    with pytest.raises(UsageError, match=message):
        make_plan("profiler", data, overrides=parse_overrides([setting]))


def test_missing_data_and_recipes_are_named(data, tmp_path):
    with pytest.raises(UsageError, match="no labelled data at"):
        make_plan("profiler", [str(tmp_path / "nothing")])
    with pytest.raises(UsageError, match="one of accurate, fast"):
        make_plan("profiler", data, recipe="huge")
    with pytest.raises(UsageError, match="line 1: comments must be a list"):
        make_plan("commenter", [write_rows(tmp_path / "rows.jsonl", [{"body": "Text."}])])


def test_hardware_and_output_are_checked_first(data, tmp_path):
    plan = make_plan("profiler", data)
    with pytest.raises(UsageError, match="one whole GPU"):
        train(plan, str(tmp_path / "model"), Hardware(workers=2, gpus_per_worker=0.5))
    with pytest.raises(UsageError, match="needs 999 GPUs"):
        train(plan, str(tmp_path / "model"), Hardware(workers=999, gpus_per_worker=1))
    with pytest.raises(UsageError, match="holds other files"):
        train(plan, str(tmp_path), Hardware())
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(UsageError, match="holds other files"):
        train(plan, str(tmp_path), Hardware())


def test_the_bundled_profiler_keeps_its_f1_and_calibration_from_raw_text_too(shared):
    corpus = str(shared / "data" / "newsdiscourse.tar.gz")
    split, raw = (
        evaluate_roles([Analyzer(tasks=["profile"])], corpus, "validation", r)[0]
        for r in (False, True)
    )
    assert split["articles"] == raw["articles"] == 100
    assert split["macro_f1"] >= 52
    assert raw["macro_f1"] >= split["macro_f1"] - 1.5
    assert split["calibration_error"] <= 0.05


def test_the_bundled_profiler_keeps_its_f1_and_calibration_in_chinese(shared):
    corpus = str(shared / "data" / "roles-zh")
    (metrics,) = evaluate_roles([Analyzer(tasks=["profile"])], corpus, "validation")
    assert metrics["micro_f1"] >= 60
    assert metrics["calibration_error"] <= 0.05


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_the_bundled_commenters_give_enough_comments_and_use_half_their_topics(shared, lang):
    data = str(shared / "data" / f"comments-{lang}")
    metrics, _ = evaluate_comments(Analyzer(commenter="fast"), data, "validation")
    assert metrics["served"] >= 0.85
    assert metrics["copied"] <= 0.1
    assert metrics["topics_in_use"] >= 24 / 2
