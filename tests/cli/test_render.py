import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.console import Console

from newsprism.cli.render import show
from newsprism.models.article import ROLES, Comment, Notice, Result, Sentence
from newsprism.report.wording import one_line


def sentence(text, role="main_event", speech=False, subtopic=0):
    return Sentence(text, 0, len(text), role, 0.914, [], speech, subtopic)


def rendered(*results, kept=None, width=80, colour=False):
    console = Console(
        file=io.StringIO(), width=width, color_system="standard" if colour else None, no_color=False
    )
    show(console, [(result, kept or {}) for result in results])
    return console.file.getvalue()


def test_everything_can_be_read_without_colour():
    result = Result(
        "007",
        "en",
        "Ferry returns",
        sentences=[sentence("It is back."), sentence('"Good," he said.', "evaluation", True, 1)],
        comments=[Comment("About time.", 17, ["fare", "price"], 0.6, [0, 1], topic_name="cost")],
        warnings=[Notice("html_removed", "HTML was removed.")],
    )
    article, legend = rendered(result, kept={"desk": "city", "absent": None}).split("Legend")
    assert article.splitlines()[1:] == [
        "Ferry returns",
        "id 007 · language en · desk city",
        "warning: HTML was removed. (html_removed)",
        "",
        "── subtopic 1",
        " 1 main event        91%   It is back.",
        "",
        "── subtopic 2",
        ' 2 evaluation        91% » "Good," he said.',
        "",
        "Comment candidates (machine-generated)",
        " • About time.",
        "   cost · answers sentence 1, and uses 2",
        "",
    ]
    assert all(role.replace("_", " ") in legend for role in ROLES) and "speech" in legend


def test_each_role_has_a_look_of_its_own_and_the_legend_comes_once():
    result = Result("1", "en", "", sentences=[sentence("Words.", role) for role in ROLES])
    text = rendered(result, result, colour=True)
    assert len(set(re.findall(r"\x1b\[([\d;]+)mWords\.", text))) == len(ROLES)
    assert text.count("Legend") == 1


def test_a_withheld_article_says_why_and_an_unasked_task_says_nothing():
    withheld = Result("1", "en", "", comments=[], withheld="too_short")
    assert "No comments: the article is too short." in rendered(withheld)
    assert "omment" not in rendered(Result("1", "en", "", sentences=[sentence("Yes.")]))


def test_text_is_never_markup_or_a_terminal_command():
    text = "[/b][red]:ship:\x1b]0;x\x07\x9b2J\u202e\ud83d"
    comments, warnings = [Comment(text, 0, [], 0, [], topic_name=text)], [Notice("code", text)]
    result = Result(text, text, text, None, [sentence(text)], comments, None, warnings)
    shown = rendered(result, kept={text: text}, width=120)
    assert shown.count("[/b][red]:ship:") == 9
    assert shown.replace("\n", "").isprintable()


@pytest.mark.parametrize("text", ["the ferry " * 40, "雨已经停了，" * 40, "x" * 300])
def test_long_sentences_wrap_and_lose_nothing(text):
    lines = rendered(Result("1", "en", "", sentences=[sentence(text)]), width=60).splitlines()
    assert max(map(cell_len, lines)) <= 60
    column = "".join(line[27:] for line in lines[5 : lines.index("Legend")])
    assert column.replace(" ", "") == text.replace(" ", "")


def test_chinese_fills_its_lines_and_keeps_a_stop_with_its_word():
    text = "临澜电 " + "雨" * 12 + "停。好"
    lines = rendered(Result("1", "zh", "", sentences=[sentence(text)]), width=60).splitlines()
    assert [line[27:] for line in lines[5:7]] == ["临澜电 " + "雨" * 12, "停。好"]


@given(st.text(st.characters(max_codepoint=0x2100)))
def test_one_line_leaves_no_control_character(text):
    assert not re.search("[\x00-\x1f\x7f-\x9f\u2028\u2029]", one_line(text))
