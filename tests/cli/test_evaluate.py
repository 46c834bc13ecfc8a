import json
import sys
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
import torch

from newsprism.cli.main import main
from newsprism.models.evaluation.topic_map import scatter
from newsprism.models.hub import MIRROR_VARIABLE
from tests.fiction import (
    STEADY_COMMENTER,
    THINGS,
    commented_rows,
    fit,
    guard_rows,
    labelled_rows,
    news,
    tiny_guard,
    tiny_profiler,
    write_rows,
)

COMMENTER = ["commenter", "--commenter", STEADY_COMMENTER, "--allow-sensitive"]


@pytest.fixture
def evaluate(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(MIRROR_VARIABLE, str(tmp_path))  # which holds no judge

    def run(rows, *arguments):
        data = write_rows(tmp_path / "rows.jsonl", rows)
        monkeypatch.setattr(sys, "argv", ["newsprism", "eval", *arguments, "--data", data])
        with pytest.raises(SystemExit) as stopped:
            main()
        out, err = capfd.readouterr()
        return SimpleNamespace(code=stopped.value.code, out=out, err=err)

    return run


def test_a_guard_is_measured_on_articles_and_comments(evaluate, tmp_path):
    model, examples = tiny_guard()
    model.calibrate(model.metrics(fit(model, examples, 60).tally(examples)))
    model.save(tmp_path / "mine", "mine")
    found = json.loads(evaluate(guard_rows(4), "guard", "--guard", "mine", "--json").out)
    assert found["recall/political/en"] == found["recall/tragedy/en"] == 1
    assert (found["false_alarms/light/en"], found["macro_f1/offensive/en"]) == (0, 1)
    run = evaluate([*guard_rows(1), {"text": "Fine."}], "guard")
    assert run.code == 2 and "line 6: label" in run.err


def test_profilers_are_compared_side_by_side_on_the_labelled_sentences(evaluate, tmp_path):
    tiny_profiler()[0].save(tmp_path / "new", "new")
    fit(*tiny_profiler(16), 30).save(tmp_path / "wise", "wise")
    rows, flags = labelled_rows(12), ["profiler", "--profiler=new", "--profiler=wise"]
    for row in rows:
        row["sentences"][0] = row["sentences"][0]["text"]
    new, wise = json.loads(evaluate(rows, *flags, "--json").out).values()
    assert new["sentences"] == wise["sentences"] == sum(len(row["sentences"]) - 1 for row in rows)
    assert wise["micro_f1_gain"] == pytest.approx(wise["micro_f1"] - new["micro_f1"])
    assert 0 < wise["micro_f1_gain/low"] < wise["micro_f1_gain"] < wise["micro_f1_gain/high"]
    cells = {key: count for key, count in wise.items() if key.startswith("confusion/evaluation/")}
    assert sum(cells.values()) == wise["labelled/evaluation"] > 0
    printed = evaluate(rows, *flags).out
    assert printed.split()[:2] == ["new", "wise"] and printed.count("Sentences by their label") == 2


def test_only_the_kind_that_is_measured_may_be_repeated(evaluate):
    run = evaluate(commented_rows(1), *COMMENTER, "--profiler=fast", "--profiler=accurate")
    assert run.code == 2 and "not --profiler" in run.err


def test_a_commenter_that_gives_no_comments_is_told_from_missing_data(evaluate):
    rows = [{**news("tragedy"), "comments": ["How sad."]}]
    run = evaluate(rows, "commenter", "--commenter", STEADY_COMMENTER, "--no-match")
    assert (
        run.code == 1 and "gave no comments on any of the 1" in run.err and "tragedy (1)" in run.err
    )


def test_json_holds_only_numbers_and_a_missing_judge_is_no_failure(evaluate):
    run = evaluate(commented_rows(4), *COMMENTER, "--json")
    found = json.loads(run.out)
    assert run.code == 0 and all(isinstance(value, int | float) for value in found.values())
    assert {"copied", "stock", "readers/stock"} <= found.keys() and "match" not in found
    assert "without Match" in run.err and "Topics (en)" in run.err


def test_match_is_measured_unless_skipped(evaluate, monkeypatch):
    def embed(texts):
        return torch.tensor([[float(thing in text) for thing in THINGS] for text in texts])

    judge = SimpleNamespace(embed=embed)
    monkeypatch.setattr("newsprism.cli.commenter_review.Judge", lambda: judge)
    assert json.loads(evaluate(commented_rows(4), *COMMENTER, "--json").out)["readers/match"] == 1
    run = evaluate(commented_rows(4), *COMMENTER, "--no-match")
    assert "match" not in run.out and "Topics (en)" in run.out and run.err == ""


def test_drafts_and_the_plot_are_written(evaluate):
    rows = commented_rows(4)
    assert evaluate(rows, *COMMENTER, "--drafts=d.jsonl", "--plot=new/p.svg").code == 0
    drafts = [json.loads(line) for line in Path("d.jsonl").read_text().splitlines()]
    assert [(d["title"], d["body"], d["readers"]) for d in drafts] == [
        (row["title"], row["body"], row["comments"]) for row in rows
    ]
    assert all(draft["id"] == draft["result"]["id"] for draft in drafts)
    assert any(draft["result"]["comments"] for draft in drafts)
    dots = ElementTree.parse("new/p.svg").findall(".//{*}use[{*}title]")
    assert {dot[0].text for dot in dots} == {text for row in rows for text in row["comments"]}
    assert len({dot.get("style") for dot in dots}) == 2


@pytest.mark.parametrize("flags", [["profiler", "--plot=p.svg"], [*COMMENTER, "--plot=p.png"]])
def test_a_plot_that_cannot_be_made_is_refused_first(evaluate, flags):
    run = evaluate(commented_rows(1), *flags)
    assert (run.code, run.out) == (2, "") and "--plot" in run.err


def test_a_plot_without_its_extra_is_refused_first(evaluate, monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    run = evaluate(commented_rows(1), *COMMENTER, "--plot=p.svg")
    assert (run.code, run.out) == (2, "") and "newsprism[plot]" in run.err


@pytest.mark.filterwarnings("error")
def test_a_plots_text_is_never_markup():
    text = "</text><script>& $\\x$ 渡轮"
    spoiled = [text + "\x00\ud83d\uffff"] * 3
    root = ElementTree.fromstring(scatter(np.eye(3, 2), np.zeros(3, int), spoiled, [spoiled[:1]]))
    assert root.find(".//{*}script") is None
    assert "".join(root.itertext()).count(text) == 4
