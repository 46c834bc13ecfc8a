import pytest

from newsprism.models.article import Article
from newsprism.runtime.readers import NotUnderstood
from tests.readers.saving import ARTICLES, TRAM, as_table


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "  \n"])
def test_the_first_line_is_the_title(items, encoding, line_end):
    text = f"\n{TRAM['title']}\n\n{TRAM['body']}\n".replace("\n", line_end)
    (record,) = items("a.txt", text.encode(encoding))
    assert record.article == Article(title=TRAM["title"], body=TRAM["body"])


def test_a_lone_line_is_a_body_only_if_it_reads_as_one(rows):
    assert rows("a.txt", "The fair opens today.\n")[0]["body"] == "The fair opens today."
    assert rows("a.txt", "Fair opens\n") == [(1, "no_body")]
    assert rows("a.txt", " \n") == []


@pytest.mark.parametrize(
    "title", ["Mind, body, spirit", "Opinion | Article", "首页|正文", "Home|News"]
)
def test_a_title_with_separators_is_not_a_header(rows, title):
    assert rows("a.txt", f"{title}\nA fair.")[0]["title"] == title


def test_labelled_titles_mark_several_articles_only_if_one_starts_the_file(rows):
    books = "Title: Rain\nIt is wet.\nTitle: Sun\nIt is dry."
    assert len(rows("a.txt", f"Two new books\n{books}")) == 1
    with pytest.raises(NotUnderstood, match="several articles"):
        rows("a.txt", books)


def test_excels_unicode_text_is_a_table(rows):
    assert rows("a.txt", as_table(ARTICLES, "\t").encode("utf-16")) == ARTICLES


@pytest.mark.parametrize(
    ("first", "is_title"),
    [
        ("VELDEN (Wire) - The tram ran again on Sunday.", False),
        ("青石桥周二恢复通行。", False),
        ("Will the tram run?", True),
        ("Choir tours the U.S.", True),
        ("Waiting for the tram...", True),
    ],
)
def test_a_lead_is_not_taken_for_a_title(rows, first, is_title):
    (found,) = rows("a.txt", f"{first}\n\nSeats were free.")
    assert (found["title"] == first, first in found["body"]) == (is_title, not is_title)


@pytest.mark.parametrize("mark", ["  1 of 2 DOCUMENTS", "End of Document", "Byline: Ada Olk"])
def test_a_file_of_several_articles_is_refused(rows, mark):
    one = f"Fair\n{mark}\nIt opens.\n"
    assert len(rows("a.txt", one)) == 1
    with pytest.raises(NotUnderstood, match="several articles"):
        rows("a.txt", one * 2)


@pytest.mark.parametrize("name", ["a.txt", "part-0"])
def test_a_table_with_few_usual_names_is_not_merged_into_one_article(rows, name):
    found = rows(name, "Page URL,text\nu1,It opens.\nu2,It shuts.\n")
    assert [item["body"] for item in found] == ["It opens.", "It shuts."]
    with pytest.raises(NotUnderstood, match="--body-field story"):
        rows(name, "ref,story\n1,It opens.\n2,It shuts.\n")
