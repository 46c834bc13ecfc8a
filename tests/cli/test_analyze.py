import gzip
import io
import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from newsprism import Analyzer
from newsprism.cli.main import main
from tests.chat_server import chat_server
from tests.fiction import STEADY_COMMENTER, news

BODY = "The ferry returned to service on Monday. Fares will rise in May. Riders were pleased."


def write(name, *rows):
    lines = (row if isinstance(row, str) else json.dumps(row) for row in rows)
    Path(name).write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return name


def articles(count):
    return [{"id": f"{i:03}", "title": "Ferry returns", "body": BODY} for i in range(count)]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def analyze(monkeypatch, capfd):
    def run(*arguments, tasks="profile"):
        monkeypatch.setattr(sys, "argv", ["newsprism", "analyze", "--tasks", tasks, *arguments])
        with pytest.raises(SystemExit) as stopped:
            main()
        out, err = capfd.readouterr()
        rows = [json.loads(line) for line in out.splitlines()] if "--json" in arguments else None
        return SimpleNamespace(code=stopped.value.code, out=out, err=err, rows=rows)

    return run


def test_json_is_what_the_python_api_gives(analyze):
    (article,) = articles(1)
    flags = ["--json", "--comments", "2", "--seed", "4", "--commenter", "fast"]
    run = analyze(write("a.jsonl", article), *flags, tasks="profile,comment")
    (expected,) = Analyzer(commenter="fast", comments=2, seed=4).analyze([article])
    assert (run.code, run.err, run.rows) == (0, "", [expected.to_dict()])


def test_the_operator_can_lift_the_guard_and_block_words(analyze):
    write("a.jsonl", news("political"), news(None))
    flags = ["a.jsonl", "--commenter", STEADY_COMMENTER]
    guarded = analyze(*flags, tasks="comment").out
    assert "No comments: looks like politics" in guarded and "Who pays" in guarded
    flags += ["--allow-sensitive", "--block-list", write("blocked.txt", "# ours", "PAYS")]
    lifted = analyze(*flags, tasks="comment").out
    assert "looks like politics" not in lifted and "pays" not in lifted and "Good to see" in lifted


def test_text_shows_the_sentences_and_a_legend(analyze):
    Path("story.txt").write_text(f"[bold]Ferry returns\n\n{BODY}\n")
    run = analyze("story.txt")
    assert run.code == 0
    assert all(part in run.out for part in ["[bold]Ferry", "Fares will rise in May.", "Legend"])
    assert "\x1b" not in run.out


def test_results_keep_the_order_of_files_and_rows_across_batches(analyze):
    rows = articles(70)
    run = analyze(write("z.jsonl", *rows[:40]), write("a.jsonl", *rows[40:]), "--json")
    assert [row["id"] for row in run.rows] == [row["id"] for row in rows]


def test_flags_name_the_fields_and_keep_others(analyze):
    write("a.csv", "Ref,Top,Story,Desk", f"007,Ferry returns,{BODY},city")
    names = ["--id-field", "Ref", "--title-field", "Top", "--body-field", "Story"]
    (row,) = analyze("a.csv", "--json", *names, "--keep", "Desk", "--lang", "zh").rows
    assert (row["id"], row["title"], row["lang"]) == ("007", "Ferry returns", "zh")
    assert row["kept"] == {"Desk": "city"}


def test_reads_standard_input(analyze, monkeypatch):
    stream = io.BytesIO(json.dumps(articles(1)[0]).encode())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(stream))
    assert [row["id"] for row in analyze("-", "--json").rows] == ["000"]


def test_a_result_is_one_line_whatever_its_text_holds(analyze):
    body = "The ferry is back.\u2028Fares will rise\x85in May \ud83d."
    (row,) = analyze(write("a.jsonl", {"body": body}), "--json").rows
    assert all(row["cleaned_body"][s["start"] : s["end"]] == s["text"] for s in row["sentences"])


@pytest.mark.parametrize(("bad", "code"), [(1, 0), (9, 3)])
def test_rejects_are_named_and_change_the_exit_code_when_most_rows_are(analyze, bad, code):
    run = analyze(write("a.jsonl", *articles(1), *["{broken"] * bad), "--json")
    assert (run.code, len(run.rows)) == (code, 1)
    assert "a.jsonl, line 2" in run.err and run.err.count("rejected:") == bad


def test_a_damaged_file_is_named_and_the_others_are_analysed(analyze):
    Path("cut.jsonl.gz").write_bytes(gzip.compress(json.dumps(articles(1)[0]).encode())[:-30])
    run = analyze("cut.jsonl.gz", write("a.jsonl", *articles(2)), "--json")
    assert (run.code, len(run.rows)) == (3, 2)
    assert "cut.jsonl.gz" in run.err


@pytest.mark.parametrize(
    ("name", "remedy"), [("b.csv", "--body-field Story"), ("b.docx", ".jsonl")]
)
def test_a_file_that_cannot_be_read_is_a_usage_error_only_alone(analyze, name, remedy):
    write(name, "Headline,Story", f"Ferry,{BODY}")
    alone, beside = analyze(name), analyze(name, write("a.jsonl", *articles(1)), "--json")
    assert (alone.code, alone.out) == (2, "")
    assert (beside.code, len(beside.rows)) == (3, 1)
    assert all(name in run.err and remedy in run.err for run in (alone, beside))


def test_a_stray_file_in_a_folder_is_named_and_is_no_failure(analyze):
    write("a.jsonl", *articles(1))
    write("logo.png", "PNG")
    run = analyze(".", "--json")
    assert (run.code, len(run.rows)) == (0, 1)
    assert "logo.png" in run.err


def test_a_folder_with_only_stray_files_is_a_usage_error(analyze):
    write("logo.png", "PNG")
    run = analyze(".")
    assert run.code == 2 and "logo.png" in run.err


@pytest.mark.parametrize(
    ("flags", "gone"), [([], "stdout"), (["--json"], "stdout"), (["--json"], "stderr")]
)
def test_a_reader_that_leaves_early_is_no_failure(flags, gone):
    write("a.jsonl", "{broken", *articles(2))
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "newsprism", "analyze", "a.jsonl", "--tasks=profile", *flags]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, gone: writing}
    done = subprocess.run(command, text=True, **pipes)
    os.close(writing)
    assert done.returncode == 0
    if gone == "stdout":
        assert [line.partition(":")[0] for line in done.stderr.splitlines()] == ["rejected"]
    else:
        assert len(done.stdout.splitlines()) == 2


def test_an_empty_file_is_no_failure(analyze):
    run = analyze(write("a.jsonl"))
    assert (run.code, run.out) == (0, "")
    assert "no articles" in run.err


@pytest.mark.parametrize(
    "mistake",
    [
        ["missing.jsonl"],
        ["--comments", "99"],
        ["--lang", "fr"],
        ["--profiler", "nowhere"],
        ["--block-list", "absent.txt"],
        ["--tasks=comment", "--commenter=fast", "--guard", "nowhere"],
    ],
)
def test_a_mistake_is_named_before_any_result(analyze, mistake):
    run = analyze(write("a.jsonl", *articles(1)), *mistake)
    assert (run.code, run.out) == (2, "")
    assert mistake[-1] in run.err


def test_a_kept_field_that_no_row_has_is_an_error(analyze):
    run = analyze(write("a.jsonl", *articles(1)), "--keep", "desk")
    assert run.code == 2 and "no row has the field desk" in run.err


def test_its_own_output_is_read_again(analyze):
    (article,) = articles(1)
    first = analyze(write("a.jsonl", article | {"desk": "city"}), "--json", "--keep", "desk")
    assert analyze(write("b.jsonl", *first.rows), "--json", "--keep", "desk").rows == first.rows


def test_topic_and_style_reach_the_llm(analyze):
    Path("style.txt").write_text("Never use the word lovely.")
    with chat_server() as server:
        flags = ["--llm-url", server.url, "--llm-model", "toy", "--style", "style.txt"]
        flags += ["--topic", "cost", "--topic", "Doubt", "--allow-sensitive", "--json"]
        (row,) = analyze(write("a.jsonl", news(None)), *flags, tasks="profile,comment").rows
    assert {comment["topic_name"] for comment in row["comments"]} == {"cost", "doubt"}
    assert all("the word lovely" in call["messages"][0]["content"] for call in server.calls)


def test_topics_are_listed_with_examples_in_one_language(monkeypatch, capfd):
    monkeypatch.setattr(sys, "argv", ["newsprism", "topics", "--lang", "zh"])
    with pytest.raises(SystemExit):
        main()
    listed = capfd.readouterr().out
    assert "cost (zh)" in listed and "“" in listed and "(en)" not in listed
