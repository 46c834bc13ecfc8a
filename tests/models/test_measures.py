"""Match, Copied and Stock, on cases small enough to work by hand."""

import pytest
import torch

from newsprism.models.article import Article, Comment, Result
from newsprism.models.evaluation.comments import assess_comments
from newsprism.models.evaluation.measures import copied, match, stock


def test_match_is_the_share_nearest_their_own_article_and_a_tie_is_a_miss():
    comments = torch.tensor([[1.0, 0, 0], [0.6, 0.8, 0], [0, 0.6, 0.8], [0.5, 0, 0.5]])
    assert match(torch.eye(3), comments, [0, 1, 1, 2]) == 2 / 4


def test_match_sets_each_comment_against_only_nineteen_other_articles():
    comment = torch.zeros(39)
    comment[:2] = torch.tensor([0.6, 0.8])  # one of the 38 others beats its own
    assert match(torch.eye(39), comment.expand(400, -1), [0] * 400) == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize(
    ("comment", "share"),
    [
        ("THE FERRY, sailed again!", 1),
        ("So the ferry sailed again then.", 1),  # 4 of 6
        ("The ferry sailed again, which seems good.", 0),  # 4 of 7
        ("The ferry sailed.", 0),
    ],
)
def test_copied_needs_over_sixty_percent_inside_four_grams(comment, share):
    assert copied(["Nothing here.", "The ferry sailed again on Monday."], [[], [comment]]) == share


def test_stock_sees_through_a_template_and_ignores_repeats_under_one_article():
    titles = ["Port Alder ferry", "Bakery"]
    comments = [["Good news for Port Alder!", "Too slow.", "Too slow."], ["good news for bakery."]]
    assert stock(titles, comments) == 2 / 4


def test_withheld_articles_are_counted_and_only_permitted_ones_owe_two_comments():
    def row(texts, withheld=None):
        comments = [Comment(text, topic, [], 0.5, [0]) for topic, text in enumerate(texts)]
        result = Result("1", "en", "Ferry", comments=comments, withheld=withheld)
        return Article(title="Ferry", body="It is back."), ["About time too."], result

    rows = [row(["One.", "Two.", "Three."]), row(["One."])]
    rows += [row([], "political"), row([], "no_good_candidate")]
    found = assess_comments(rows, judge=None)
    expected = {"articles": 4, "withheld/political": 1, "served": 1 / 3}
    expected |= {"comments_per_article": 2, "stock": 2 / 4, "readers/stock": 1}
    assert {name: found[name] for name in expected} == expected
    assert "match" not in found
