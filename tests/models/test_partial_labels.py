"""Articles of which only some sentences have a role."""

import pytest
import torch

from newsprism.models.profiler.corpus import parse_row
from newsprism.models.profiler.loss import rewards
from tests.fiction import mean_loss, tiny_profiler

FARES = {"text": "Fares may rise.", "role": "expectation"}


@pytest.mark.parametrize("first", ["It sailed.", {"text": "It sailed.", "role": None}])
def test_a_sentence_without_a_role_is_context_and_adds_no_loss(first):
    article = parse_row({"sentences": [first, FARES]})
    assert (article.sentences, article.roles) == (["It sailed.", "Fares may rise."], [None, 7])
    model = tiny_profiler()[0].eval()
    term = model([article])["role"]
    chance = model.label([("", article.sentences)]).probabilities[1, 7]
    expected = -model.network.role_weights[7] * chance.log()
    assert (term.items, term.total.item()) == (1, pytest.approx(expected.item(), rel=1e-4))
    assert mean_loss(model.train(), [article]).isfinite()


def test_the_rest_of_a_body_is_context():
    row = {"body": "It sailed. All cheered. Fares may rise. Nobody minds.", "sentences": [FARES]}
    assert parse_row(row).roles == [None, None, 7, None]
    assert parse_row({**row, "body": "Another text."}).roles == [7]


def test_an_article_without_any_role_gives_no_example():
    assert parse_row({"sentences": ["It sailed."]}).windows() == []


def test_an_unlabelled_sentence_changes_no_reward():
    found = rewards(torch.tensor([0, 5, 1]), torch.tensor([0, -1, 2]), torch.tensor([3]))
    assert found.equal(rewards(torch.tensor([0, 1]), torch.tensor([0, 2]), torch.tensor([2])))


def test_a_corrected_role_wins_over_the_probabilities_beside_it():
    soft = [0.1] * 7 + [0.2, 0.1]
    sentences = [{**FARES, "probabilities": soft}, {**FARES, "probabilities": soft, "role": "none"}]
    assert parse_row({"sentences": sentences}).targets() == [soft, [0] * 8 + [1]]
