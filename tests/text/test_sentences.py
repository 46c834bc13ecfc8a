import json
import textwrap
from importlib.resources import files
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from newsprism.models.text.sentences import split_sentences

BREAKS = ["\n", "\r\n", "\r", "\u2028", "\x85"]
PIECES = [
    *".!?…。！？\"'“”‘’()（）《》「」[],，：-• \t\n\r\x85\u2028\u2029\u200b\u3000\ud800😀",
    *[
        "Mr.",
        "U.S.",
        "p.m.",
        "No.",
        "1.",
        "1) ",
        "2) ",
        "[2]",
        "The ",
        "said",
        "J",
        "他说",
        "雨",
        "的",
        ". . .",
    ],
    *["REUTERS/Ana Reke ", "HALDEN (Wire) - ", "LONG WAITS ", "Video Player Close ", "wall " * 13],
]


def sentences(text):
    return [text[start:end] for start, end in split_sentences(text)]


def english_samples():
    lines = files("newsprism").joinpath("samples.jsonl").read_text("utf-8").splitlines()
    return [body for line in lines if (body := json.loads(line)["body"]).isascii()]


@pytest.mark.parametrize(
    "marked",
    [
        "Sen. Ames met Lt. Col. A. B. Reke. |They left.",
        "It is sold in the U.S. |The price is $3.50. |Nobody minds.",
        "The U.S. No. 1 seed beat Dr. He on Sept. 3. |She said no. |Then she left.",
        "He lives on Elm Dr. |The house is red.",
        "Q. Why now? |A. Because it broke.",
        "They need a Plan B. |Engineers agree.",
        "The doors closed for good at 5 p.m. |Police arrived at 6 p.m. Friday.",
        "At 5 p.m. Mr. Osei left.",
        "Sales fell at Norvik Inc. |Shares rose. |eBay did not.",
        "It has pears, figs, etc. and more. |Yahoo! Finance said so.",
        '"Why now?" Mr. Reke asked. |"Go!" |The crew left.',
        "\"She said 'stop.' \" |He did.",
        "It was . . . odd... and late... |The end came.",
        "It opened (at last!) Monday. |(It had shut in May.) |Crowds came.",
        "It opened in 1962.[1][2] |It shut in 1990.",
        "The pool closed.|The gym at www.gym.It stayed open.",
        "It opened in 2019.|The pool shut on Monday.|Residents left.|Oona Reke stayed.",
        'They called it a "slow season".|The market shut.',
        "It runs on ASP.Net and Node.Js at shop.example/a.Big or ana.Reke@example.com today.",
        "They saw Mr.Reke and J.Osei in St.Louis on Monday.",
        "1.) Drain it. |2.) Fill it.",
        "a) Drain it |b) Fill it |c) Swim",
        "• 9. Drain it |• 10. Fill it",
        "1. Fares rose by 2. |Then they fell.",
        "临澜社临澜3月1日电（记者林舟）|地铁今天开通。|临澜台3月1日报道的消息属实。",
        "the pool closed. |mr. reke left the u.s. in may. |nobody knew.",
        'He said "it is (not over. |The vote is on Monday. |It may fail.',
        "Fares rise\n|The pool opened.\n\n|and so on",
        "Changes:\n|- new pumps\n|- new tiles\n|1. Drain it.\n|2. Fill it.\n|a) rinse",
        "Halden 2 Ashwick 1\n|Skarra 0 Carrow 0",
        "They waited for Dr.\nOsei. |He was late.",
        "It works.\n|pnpm is needed.",
        "One half\u2029|another half",
        "A ferry in May. |REUTERS/Ana Reke/File Photo |Fares rose. |LONG WAITS |The queue grew.",
        "By Ana Reke |HALDEN, Jan. 9 (Wire) -- NASA Administrator Osei spoke.",
        "It shut. |Slideshow (2 Images) |Crews came.",
        "\u200b\nIt shut.\n\u200b\n|It opened.",
        "他说：“雨停了。我们走吧。”|大家出发了。",
        "“雨停了。”他说，“走吧。”|大家出发了。",
        "“雨停了。”|李明说：“走吧。”",
        "他喊着“加油！”跑了过去。|没人知道。",
        '雨停了。|"走吧。"他说。|"好。"',
        "他想了想……还是走了。|真的吗?|是的!|涨了3.5%。",
        "新款iPhone 15 Pro发布了。|Norvik Inc. 表示欢迎。|It sold out. |大家很高兴。",
        "他打开《旧书。|天黑了。|“没人来。|灯灭了。",
        "地铁开通\n|\u3000\u3000四号线今天开通。\n|一、票价\n|二、时间",
        "临澜市地铁四号线今天上午正式开通，从机\n场到市中心只要半小时。|乘客很多。",
    ],
)
def test_splits_at_the_bars_and_nowhere_else(marked):
    assert sentences(marked.replace("|", "")) == [part.strip() for part in marked.split("|")]


def test_the_reference_cases_pass(shared):
    lines = (shared / "inputs" / "sentences.jsonl").read_text("utf-8").splitlines()
    cases = [json.loads(line) for line in lines]
    assert [sentences(case["text"]) for case in cases] == [case["sentences"] for case in cases]


@pytest.mark.parametrize("line_break", BREAKS)
@pytest.mark.parametrize("width", [50, 64, 72, 80, 100])
def test_hard_wrapping_changes_no_sentence(width, line_break):
    for body in english_samples():
        paragraphs = [textwrap.wrap(p, width, break_on_hyphens=False) for p in body.split("\n")]
        wrapped = (line_break * 2).join(map(line_break.join, paragraphs))
        assert [" ".join(s.split()) for s in sentences(wrapped)] == sentences(body)


@pytest.mark.parametrize("line_break", BREAKS)
def test_any_line_break_ends_a_heading(line_break):
    assert sentences(f"Fares rise{line_break}Crews agree.") == ["Fares rise", "Crews agree."]


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join) | st.text())
def test_spans_are_trimmed_ordered_and_omit_only_space(text):
    spans = split_sentences(text)
    assert all(text[start:end] == text[start:end].strip() != "" for start, end in spans)
    assert all(end <= start for (_, end), (start, _) in pairwise(spans))
    assert "".join("".join(sentences(text)).split()) == "".join(text.split())


@pytest.mark.parametrize("unit", [".", ". ", '."', "(", "《。", " ", "A. ", "AB ", "a\n", '好。"'])
def test_a_long_run_is_split_without_loss(unit):
    # Work that grew with the square of this length would outlast the suite's time-out.
    text = "x" + unit * (300_000 // len(unit)) + "y"
    assert "".join("".join(sentences(text)).split()) == "".join(text.split())
