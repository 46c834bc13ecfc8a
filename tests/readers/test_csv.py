import csv

import pytest

from newsprism.runtime.readers import DamagedObject, NotUnderstood
from tests.readers.saving import ARTICLES, CHOIR, TRAM, as_table


def row(id_, title, body):
    return {"id": id_, "title": title, "body": body}


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize(
    "above",
    [
        "",
        "sep={s}\n",
        "Weekly export{s}{s}\n{s}{s}\n",
        "Content\n\n",
        "News, views; and more\nExported{s}2026-03-01\nRows{s}3\nBy{s}Desk\nText{s}full\n",
    ],
)
def test_the_header_is_found_below_title_rows(rows, separator, above):
    text = above.format(s=separator) + as_table(ARTICLES, separator) + f"{separator * 2}\n"
    assert rows("a.csv", text) == ARTICLES


def test_flags_find_an_unusual_header_below_title_rows(rows):
    text = "Export;;\n\nRef;Caption;Story\n1;Fair;It opens, at last.\n"
    flags = {"id": "ref", "title": "Caption", "body": "STORY"}
    assert rows("a.csv", text, **flags) == [row("1", "Fair", "It opens, at last.")]
    with pytest.raises(NotUnderstood, match=r"(?s)Ref, Caption, Story.*--body-field Story"):
        rows("a.csv", text)


def test_a_cell_that_says_text_is_not_a_header(rows):
    with pytest.raises(NotUnderstood, match="ref, kind, blob"):
        rows("a.csv", "ref,kind,blob\n1,text,First.\n2,video,Second.\n")


@pytest.mark.parametrize("above", ["", "Export\n"])
def test_one_column_is_a_table(rows, above):
    found = rows("a.csv", above + 'Text\n"Yes, it is; so."\nNo; it is not.\n')
    assert [item["body"] for item in found] == ["Yes, it is; so.", "No; it is not."]


def test_the_lines_of_a_long_first_article_are_not_taken_for_rows(rows):
    body = "Rain, wind, hail; then sun.\n" * 20_000
    assert [item["body"] for item in rows("a.csv", as_table([{"url": "u", "text": body}]))] == [
        body
    ]


def test_a_pandas_index_and_empty_extra_cells_do_no_harm_but_a_short_row_is_a_reject(rows):
    text = ",id,body,title\n0,1,First.,A\n1,2,Second.\n2,3,Third.,C,,\n"
    expected = [row("1", "A", "First."), (3, "bad_csv"), row("3", "C", "Third.")]
    assert rows("a.csv", text) == expected


def test_spaces_after_separators_are_not_text(rows):
    text = 'id, title, body\n1, Fair, "Yes, today."\n2, Show, No.\n'
    assert rows("a.csv", text) == [row("1", "Fair", "Yes, today."), row("2", "Show", "No.")]


def test_quotes_escaped_with_backslashes_are_read(rows):
    text = as_table(ARTICLES, doublequote=False, escapechar="\\", quoting=csv.QUOTE_ALL)
    assert rows("a.csv", text) == ARTICLES


def test_a_backslash_before_a_closing_quote_is_text(rows):
    articles = [{**CHOIR, "body": "Saved, in C:\\"}, TRAM]
    assert rows("a.csv", as_table(articles)) == articles


def test_quotes_in_a_tsv_without_quoting_are_text(rows):
    articles = [
        row("1", '"Yes" wins', '"We won," she said.'),
        row("2", "Open", '"A quote that never ends.'),
        row("3", "Closed", 'The pipe measures 12"'),
    ]
    text = "id\ttitle\tbody\n" + "".join("\t".join(a.values()) + "\n" for a in articles)
    assert rows("a.tsv", text) == articles


def test_a_quoted_line_break_in_the_middle_column_stays_in_its_row(rows):
    assert rows("a.tsv", 'id\tbody\ttitle\n1\t"One.\nTwo."\tA\n') == [row("1", "A", "One.\nTwo.")]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ('9,Open,"never closed', "bad_csv"),
        ("9,Wide,Unquoted, with a comma.", "bad_csv"),
        ("9,Wide" + "," * 30_000, "bad_csv"),
        ("9,Empty,", "no_body"),
        ("Total: 2", "bad_csv"),
        ("9,Missing,NA", "no_body"),
        ("9,Missing,\\N", "no_body"),
        ("\ufeffid,title,body", "repeated_header"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_row_costs_one_row_and_has_its_true_line(rows, line, reason):
    text = as_table([TRAM]) + line + "\n" + as_table([CHOIR]).partition("\n")[2]
    assert rows("a.csv", text) == [TRAM, (5, reason), CHOIR]


def test_positions_do_not_count_title_rows_or_blank_ones(items):
    found = items("a.csv", "Export\n\nid,body\n1,A.\n,\n2,\n3,C.\n")
    assert [(item.position, item.line) for item in found] == [(0, 4), (1, 6), (2, 7)]


@pytest.mark.parametrize("text", ["", "\n", "id,title,body\n"])
def test_a_table_may_have_no_rows(rows, text):
    assert rows("a.csv", text) == []


@pytest.mark.parametrize(
    ("content", "cause"), [(b"PK\x03\x04rest", "Office file"), (bytes(range(256)), "not text")]
)
def test_another_type_of_file_under_this_name_is_explained(rows, content, cause):
    with pytest.raises(NotUnderstood, match=cause):
        rows("a.csv", content)


@pytest.mark.parametrize(
    "text",
    [
        '"3","Fair","The fair opens on the green today."\n"3","Show","It is off."\n',
        "https://a.example/1\tFair\tIt opens.\tarticle\nhttps://a.example/2\tShow\tNo.\tvideo\n",
        "1,article,Yes\n2,article,No\n",
        "Fair opens\tThe fair opens on the green\n",
        "1,青石桥周二恢复通行。\n",
    ],
)
def test_a_row_of_data_is_never_taken_for_the_header(rows, text):
    with pytest.raises(NotUnderstood, match="no header row"):
        rows("a.csv", text)


@pytest.mark.parametrize("separator", ",\t")
def test_row_names_have_no_cell_in_the_header(rows, separator):
    text = '"id" "body"\n"1" "a" "First."\n"2" "b" "Second."\n'.replace(" ", separator)
    assert rows("a.csv", text) == [row("a", "", "First."), row("b", "", "Second.")]


def test_an_unquoted_comma_in_every_row_is_not_taken_for_row_names(rows):
    assert rows("a.csv", "id,body\n1,Yes, it is.\n2,No, it is not.\n") == [
        (2, "bad_csv"),
        (3, "bad_csv"),
    ]


@pytest.mark.parametrize(
    ("cell", "body"),
    [
        (r"One.\n\nTwo.", "One.\n\nTwo."),
        (r"Saved in C:\new, with \n in it.", r"Saved in C:\new, with \n in it."),
        (str(["One.", "It's two."]), "One.\n\nIt's two."),
        ('["One.", "Two."]', "One.\n\nTwo."),
        ("['One.'\n 'Two.']", "One.\n\nTwo."),
        ('["Yes"] wins [again]', '["Yes"] wins [again]'),
    ],
)
def test_line_breaks_and_lists_that_a_cell_spells_out_are_read(rows, cell, body):
    assert rows("a.tsv", as_table([row("1", "A", cell)], "\t")) == [row("1", "A", body)]


def test_lines_that_each_leave_a_quote_open_are_not_reread_without_end(rows):
    with pytest.raises(DamagedObject, match="not closed"):
        rows("a.csv", "id,body\n" + "1,Text.\n" * 40_000 + ("a" * 1000 + '","b\n') * 3000)


def test_a_stray_quote_or_space_leaves_the_other_cells_quoted(rows):
    text = 'id,title,body\n1,"Yes" wins,"It is, so."\n2,"B" ,"No, ""sir""." \n'
    assert rows("a.csv", text) == [
        row("1", '"Yes" wins', "It is, so."),
        row("2", "B", 'No, "sir".'),
    ]


@pytest.mark.parametrize("first", [("id", "body"), ("body", "title", "id")])
def test_joined_tables_may_differ_in_their_columns(rows, first):
    text = as_table([{name: CHOIR[name] for name in first}]) + as_table([TRAM])
    choir = CHOIR if "title" in first else CHOIR | {"title": ""}
    assert rows("a.csv", text) == [choir, (3, "repeated_header"), TRAM]


def test_rows_are_not_taken_for_titles_above_a_later_header(rows):
    text = as_table([{"url": "u", "body": CHOIR["body"]}]) + as_table([TRAM])
    first, *rest = rows("a.csv", text)
    assert (first["body"], rest) == (CHOIR["body"], [(3, "bad_csv"), (4, "bad_csv")])
    text = as_table([CHOIR]).partition("\n")[2] + as_table([TRAM])
    assert rows("a.csv", text) == [(1, "bad_csv"), TRAM]
