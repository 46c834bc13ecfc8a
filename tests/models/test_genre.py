"""The warning on a text that is no news report."""

import pytest

from newsprism import Analyzer
from newsprism.models.profiler.genre import not_a_report
from tests.fiction import NEWS

OTHERS = {
    "My week with a sourdough starter": (
        "I have always been afraid of bread. Last week I finally gave in. My kitchen has smelt of "
        "vinegar ever since. The first loaf was a brick. You should try it all the same."
    ),
    "7 easy ways to keep a shed dry": (
        "Clear the gutters in autumn. Lift the floor off the ground. Paint the north wall twice. "
        "Leave a vent open. Keep ivy away from the roof."
    ),
    "周末爬山日记": "我想爬青石山。上周六我出发了。路比我想的陡。山顶风很大。你也该去。",
}
REPORTS = {
    "Ferry returns": (
        "The Marlow ferry resumed on Monday after a month of repairs, the harbour board said. "
        '"I missed it every day," a passenger said. "We all did. My son asked about it." '
        "Fares may rise in May. The boat was built in 1998."
    ),
    **dict(NEWS.values()),
}


@pytest.fixture(scope="module")
def analyzer():
    return Analyzer(tasks=["profile"])


@pytest.mark.parametrize("title", [*OTHERS, *REPORTS])
def test_only_a_text_that_is_no_report_is_warned_of(analyzer, title):
    (result,) = analyzer.profile([{"title": title, "body": (OTHERS | REPORTS)[title]}])
    notice = not_a_report(title, result.sentences)
    assert (notice and notice.code) == ("not_a_report" if title in OTHERS else None)


def test_an_article_without_sentences_gets_no_warning():
    assert not_a_report("10 tips", []) is None
