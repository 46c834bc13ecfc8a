import html

import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsprism.models.text.cleaning import fix_mojibake, replace_surrogates, strip_html

MARKUP = [*"<>/\"'=&; \n", "<p>", "</p>", "<script>", "<!--", "-->", "<a b=", "&#", "9" * 9, "x"]


@pytest.mark.parametrize(
    "text",
    [
        "a < b and c > d",
        "if a<b and c>d",
        "AT&T  and R&D; see example.com/?a=1&copy=2\n",
        "<USER> wrote to <ana@example.com> about Norvik <NVK.O> and Halden <B>.",
        "The <div> element and the <script> tag are old.",
        "I <3 ferries",
        "“[He] said [sic] it [the pool] shut” [1], where [n=40] and 1 = 1.",
    ],
)
def test_plain_text_is_unchanged(text):
    assert strip_html(text) == text


@pytest.mark.parametrize(
    ("page", "shown"),
    [
        ("<p>Tea &amp; cake.</p><script>a<b</script><p>Open.</p>", "Tea & cake.\n\nOpen."),
        ("<P>One<P>Two", "One\n\nTwo"),
        ("<h1>Fares</h1>\n  <p>They\n  rose <b>to</b>day.</p>", "Fares\n\nThey rose today."),
        ("One<br>Two<BR/>Three", "One\nTwo\nThree"),
        ('Heading\nSee <a href="/x?a>b">this</a>.', "Heading\nSee this."),
        ("<style>p {}</style>A<!-- <p>B</p> -->C", "AC"),
        ("<!DOCTYPE html><html><head><title>Site</title></head><body>Text", "Text"),
        ("<table><tr><td>A</td><td>1</td></tr><tr><td>B</td></tr></table>", "A 1\n\nB"),
        ("<pre>a\nb</pre><p>c\nd</p>", "a\nb\n\nc d"),
        ("<p>1 < 2, <USER> said &lt;b&gt;</p>", "1 < 2, <USER> said <b>"),
        ("<p>Text<o:p></o:p></p><script>cut off", "Text"),
        ("<![CDATA[<p>Text</p>]]>", "Text"),
        ("&lt;p&gt;Tea &amp;amp; cake&lt;/p&gt;", "Tea & cake"),
        ("It&#8217;s &pound;5 &#xD83D;", "It’s £5 \ufffd"),
        ('[caption id="a"]<img src="a.jpg" /> The pier.[/caption]Text', "The pier.\n\nText"),
        ('One\n[gallery ids="1,2"]\n[embed]https://a.example/v[/embed]\nTwo', "One\n\nTwo"),
        ("A [b]big[/b] [url=https://a.example]fair[/url] [sic]", "A big fair [sic]"),
        ("<div><script>only()</script></div>", ""),
    ],
)
def test_html_becomes_what_a_browser_shows(page, shown):
    assert strip_html(page) == shown


@given(st.lists(st.text("ab雨<>&\"';#", min_size=1), min_size=1))
def test_escaped_paragraphs_come_back_exactly(paragraphs):
    page = "".join(f"<p>{html.escape(paragraph)}</p>" for paragraph in paragraphs)
    assert strip_html(page) == "\n\n".join(paragraphs)


@given(st.lists(st.sampled_from(MARKUP)).map("".join))
def test_broken_markup_never_makes_the_text_longer(text):
    assert len(strip_html(text)) <= len(text)


@pytest.mark.parametrize(
    "unit", ["<", "<a ", '<a " b="', "<title>", "&", "\n ", "<!x", "[a b=", "[/a] "]
)
def test_a_long_run_of_broken_markup_keeps_the_text_around_it(unit):
    # Work that grew with the square of this length would outlast the suite's time-out.
    shown = strip_html("<p>First</p>" + unit * (300_000 // len(unit)) + " last")
    assert shown.startswith("First") and shown.endswith("last")


@given(st.text(st.sampled_from("a雨😀\ud83d\ude00")))
def test_surrogates_are_replaced_in_place(text):
    expected = ["\ufffd" if 0xD800 <= ord(c) <= 0xDFFF else c for c in text]
    assert list(replace_surrogates(text)) == expected


@pytest.mark.parametrize("misread_as", ["latin-1", "mac-roman"])
@pytest.mark.parametrize("text", ["The café shut.", "It’s “ours” – all of it.", "Renée’s £5"])
def test_mojibake_is_mended(text, misread_as):
    assert fix_mojibake(f"Fine ’\n{text.encode().decode(misread_as)}") == f"Fine ’\n{text}"


@pytest.mark.parametrize("text", ["“SÃO PAULO É”, IRMÃ E MÃE", "“Café”… ＡＢ，ﬁne", "A\x85B"])
def test_sound_text_is_not_taken_for_mojibake(text):
    assert fix_mojibake(text) == text
