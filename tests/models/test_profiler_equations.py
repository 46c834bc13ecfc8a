"""The profiler against Choubey and Huang (2021), on inputs small enough to work by hand."""

import itertools
import math
from typing import get_args

import pytest
import torch
from torch.testing import assert_close

from newsprism.models.article import ROLES
from newsprism.models.errors import NewsprismError
from newsprism.models.layers import BiLSTM
from newsprism.models.profiler import loss
from newsprism.models.profiler.config import System
from newsprism.models.profiler.critics import inverted_pyramid, text_tiling
from newsprism.models.profiler.encoder import attention_pool
from newsprism.models.profiler.metrics import role_metrics, tally_labels
from newsprism.models.profiler.network import Encoded
from newsprism.models.profiler.pointer import Pointer
from newsprism.models.profiler.predictor import SplitArticle, label_articles
from tests.fiction import fit, mean_loss, tiny_profiler

SYSTEMS = get_args(System)


def test_bilstm_equals_a_packed_lstm():
    ours, packed = BiLSTM(3, 2, layers=2), torch.nn.LSTM(3, 2, 2, bidirectional=True)
    for layer, (suffix, lstms) in itertools.product(
        range(2), [("", ours.forwards), ("_reverse", ours.backwards)]
    ):
        for name, value in lstms[layer].named_parameters():
            getattr(packed, f"{name[:-1]}{layer}{suffix}").data.copy_(value)
    rows, lengths = torch.randn(2, 5, 3), torch.tensor([5, 2])
    states = ours(rows, lengths)
    alone, (last, _) = packed(rows[1, :2])
    assert_close(states[1, :2], alone)
    assert_close(BiLSTM.summary(states, lengths)[1], last[-2:].flatten())


def test_eq1_attention_is_a_softmax_within_each_sentence():
    states = torch.tensor([[4.0, 0.0], [0.0, 4.0], [7.0, 7.0]])
    scores = torch.tensor([0.0, math.log(3), 500.0])
    pooled = attention_pool(states, scores, torch.tensor([0, 0, 1]), 2)
    assert_close(pooled, torch.tensor([[1.0, 3.0], [7.0, 7.0]]))


def test_eq2_scores_only_later_sentences_and_the_sentinel():
    pointer = Pointer(2, 2)
    pointer.score.weight.data.zero_()
    sentences, document, lengths = torch.randn(1, 4, 2), torch.randn(1, 2), torch.tensor([4])
    starts = torch.tensor([[True, False, True, False]])
    # With equal scores: one of {1, 2, 3, end}, then one of {3, end}.
    likelihood = pointer.log_likelihood(sentences, document, lengths, starts)
    assert likelihood.item() == pytest.approx(math.log(1 / 4 * 1 / 2))


def test_eq2_score_is_the_papers_formula():
    pointer = Pointer(2, 3)
    sentences, document = torch.randn(1, 2, 2), torch.randn(1, 2)
    state, _ = pointer.cell(sentences[:, 0], (document, torch.zeros(1, 2)))
    query = pointer.state_projection(state)[0]
    second, end = (
        pointer.score.weight[0] @ torch.cat([key * query, key - query]).tanh()
        for key in (pointer.sentence_projection(sentences[0, 1]), pointer.sentinel)
    )
    stop = pointer.log_likelihood(
        sentences, document, torch.tensor([2]), torch.tensor([[True, False]])
    )
    assert_close(stop[0], end - torch.logaddexp(second, end))


def test_eq2_is_a_distribution_and_sampling_follows_it():
    pointer = Pointer(4, 4)
    every = torch.tensor([[True, *rest, False] for rest in itertools.product([0, 1], repeat=2)]) > 0
    sentences, document = torch.randn(1, 4, 4) * 3, torch.randn(1, 4)

    def copies(count):
        return sentences.expand(count, -1, -1), document.expand(count, -1), torch.full((count,), 3)

    shares = pointer.log_likelihood(*copies(4), every).exp()
    assert shares.sum().item() == pytest.approx(1)
    drawn = pointer.segment(*copies(4000), sample=True)
    assert_close((drawn[:, None] == every).all(2).float().mean(0), shares, atol=0.03, rtol=0)


def test_eq3_compares_sentence_subtopic_and_document():
    network = tiny_profiler()[0].network
    mask, sentences = torch.ones(1, 3, dtype=torch.bool), torch.tensor([[[1.0], [3.0], [8.0]]])
    encoded = Encoded(sentences, torch.zeros(1, 3), torch.tensor([[4.0]]), torch.tensor([3]), mask)
    features = network.features(encoded, torch.tensor([[True, False, True]]))
    # T is 2, 2 and 8, and D is 4: [S - T, S * T, T - D, T * D].
    assert features.tolist() == [[-1, 2, -2, 8], [1, 6, -2, 8], [0, 64, 4, 32]]


def test_eq4_classification_loss():
    logits = torch.tensor([[0.5, 0.25, 0.25], [0.1, 0.8, 0.1]]).log()
    targets = torch.tensor([[1.0, 0, 0], [0, 0.5, 0.5]])
    value = loss.role_loss(logits, targets, torch.tensor([1.0, 1.0, 2.0]))
    assert value.item() == pytest.approx(-math.log(0.5) - 0.5 * math.log(0.8) - math.log(0.1))


def test_reward_is_macro_plus_micro_f1_of_each_article():
    predicted, gold = torch.tensor([0, 0, 1, 1, 5]), torch.tensor([0, 1, 1, 1, 5])
    expected = [(2 / 3 + 4 / 5) / 2 + 3 / 4, 2.0]
    assert loss.rewards(predicted, gold, torch.tensor([4, 1])).tolist() == pytest.approx(expected)


def test_eq4_reinforces_a_winning_actor_and_else_imitates_the_best_critic():
    critics = torch.tensor([[1.0, 1.0, 1.2], [0.6, 1.4, 0.2]])
    choice, factor = loss.actor_critic(torch.tensor([1.5, 1.2, 1.2]), critics)
    assert choice.tolist() == [0, 2, 1]
    assert factor.tolist() == pytest.approx([1.5 - 0.8, 1, 1])


@pytest.mark.parametrize(
    ("system", "rewards", "expected"),
    [
        # Of three sentences under a uniform pointer, the actor's {0} has probability 1/3, the
        # pyramid's {0, 1} has 1/3 * 1/2, and TextTiling's {0} has 1/3.
        ("joint-ip", [], math.log(6)),
        ("self-critic", [1.5, 1.0], 0.5 * math.log(3)),
        ("rl-ip", [1.0, 1.5], math.log(6)),
        ("rl-tt", [1.0, 1.5], math.log(3)),
        ("rl-ip-tt", [1.0, 1.5, 1.2], math.log(6)),
        ("rl-ip-tt", [1.9, 1.5, 1.1], 0.6 * math.log(3)),
    ],
)
def test_each_system_has_its_own_pointer_loss(system, rewards, expected, monkeypatch):
    model, (_, article, *_) = tiny_profiler(system=system)
    for field in ("sentences", "speech", "probabilities"):
        del getattr(article, field)[3:]
    article.roles = [ROLES.index(role) for role in ("evaluation", "main_event", "main_event")]
    model.network.pointer.score.weight.data.zero_()
    given = iter(rewards)
    monkeypatch.setattr(loss, "rewards", lambda *_: torch.tensor([next(given)]))
    monkeypatch.setattr(Pointer, "segment", lambda *_, **__: torch.tensor([[True, False, False]]))
    assert model([article])["pointer"].total.item() == pytest.approx(expected)


def test_inverted_pyramid_starts_where_importance_rises_and_around_history():
    story = {
        "main_event": True,
        "current_context": False,
        "evaluation": False,
        "none": False,
        "previous_event": True,
        "historical_event": True,
        "anecdotal_event": False,
        "expectation": True,
        "consequence": True,
    }
    assert inverted_pyramid([ROLES.index(role) for role in story]) == list(story.values())


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (
            "Ferry crews checked engines, ropes, decks, lights, radios, fuel, flags.",
            "Bakers knead dough using flour, yeast, salt, butter, seeds, honey.",
        ),
        ("渡轮船员检查了发动机。", "面包师傅揉好新鲜麦粉。"),
    ],
)
def test_text_tiling_finds_a_change_of_subject(first, second):
    starts = text_tiling([first] * 12 + [second] * 12)
    assert [index for index, begins in enumerate(starts) if begins] == [0, 12]
    assert text_tiling([first, second]) == [True, False]


def test_macro_f1_averages_the_roles_that_the_labels_have():
    tally = tally_labels([0, 0, 8, None], [0, 8, 8, 3], [True, False, None], [True, True, True])
    metrics = role_metrics(tally)
    assert metrics["macro_f1"] == pytest.approx(100 * (2 / 3 + 2 / 3) / 2)
    assert metrics["micro_f1"] == metrics["f1/speech"] == pytest.approx(100 * 2 / 3)


@pytest.mark.parametrize(
    "settings",
    [{"system": system} for system in SYSTEMS]
    + [{"word_encoder": encoder} for encoder in ("convolution", "linear")],
    ids=str,
)
def test_padding_changes_no_loss_or_label_and_every_weight_trains(settings):
    model, articles = tiny_profiler(**settings)
    model.eval()
    alone = [model([article]) for article in articles]
    for name, term in model(articles).items():
        assert_close(term.total, sum(terms[name].total for terms in alone))
    passages = [(article.title, article.sentences) for article in articles]
    together, apart = model.label(passages), [model.label([passage]) for passage in passages]
    assert_close(together.probabilities, torch.cat([labels.probabilities for labels in apart]))
    assert together.starts.equal(torch.cat([labels.starts for labels in apart]))

    mean_loss(model.train(), articles).backward()
    assert all(p.grad is not None and p.grad.isfinite().all() for p in model.parameters())


@pytest.mark.parametrize("system", ["hierarchical", "rl-ip-tt"])
def test_a_tiny_profiler_learns_a_tiny_corpus(system):
    model, articles = tiny_profiler(24, system=system)
    metrics = model.metrics(fit(model, articles[:16], 60).tally(articles[16:]))
    assert metrics["micro_f1"] > 90
    assert metrics["f1/speech"] > 90


def test_weights_that_are_nan_give_an_error_and_no_endless_loop():
    model = tiny_profiler()[0].eval()
    model.network.encoder.norm.weight.detach().fill_(torch.nan)
    with pytest.raises(NewsprismError, match="not numbers"):
        label_articles(model, [SplitArticle("", "It sailed. All cheered.", [(0, 10), (11, 23)])])
