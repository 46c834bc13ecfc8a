"""The commenter against Wang, Li and Zheng (2021), on inputs small enough to work by hand."""

import itertools
import math
from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from newsprism.models.commenter.clustering import TopicModel, gaussian_kl
from newsprism.models.commenter.vocabulary import END, PAD, START
from newsprism.models.commenter.writers.fast.batch import Comments, batch_comments
from newsprism.models.commenter.writers.fast.config import Decoding
from newsprism.models.commenter.writers.fast.corpus import Discussion
from newsprism.models.commenter.writers.fast.loss import selector_loss, word_log_likelihoods
from newsprism.models.commenter.writers.fast.saliency import (
    gated_attention,
    gumbel_gates,
    hard_gates,
)
from newsprism.models.commenter.writers.fast.search import beam_search
from newsprism.models.commenter.writers.fast.shortlist import Shortlist
from newsprism.models.commenter.writers.fast.source import TITLE, Excerpt
from newsprism.models.layers import Grid
from tests.fiction import mean_loss, tiny_commenter

VARIANTS = {
    "full": {},
    "paper": {"copying": False, "roles": False, "layers": 2, "kl_weight": 1.0},
    "seq2seq-t": {"topics": 0, "saliency": False, "body_words": 0},
    "seq2seq-tc": {"topics": 0, "saliency": False},
    "no topics": {"topics": 0},
    "no saliency": {"saliency": False, "tie_output": True},
    "focus and critic": {"focus": True, "critic": True, "copy_feedback": True},
}


def zeroed(module):
    for parameter in module.parameters():
        parameter.data.zero_()
    return module.eval()


def test_gaussian_kl_matches_torch():
    mean, log_sigma, means = torch.randn(3, 1, 2), torch.randn(3, 1, 2), torch.randn(4, 2)
    normal = torch.distributions.Normal
    expected = torch.distributions.kl_divergence(normal(mean, log_sigma.exp()), normal(means, 1))
    assert_close(gaussian_kl(mean[:, 0], log_sigma[:, 0], means), expected.sum(2))


def test_eq9_terms_of_the_elbo():
    topics = zeroed(TopicModel(vocabulary=8, hidden=2, latent=1, topics=2))
    # z is N(0, 1), and the means are 0 and sqrt(2 ln 3), so q(c|z) is (3/4, 1/4).
    topics.means.data[1] = math.sqrt(2 * math.log(3))
    terms = topics(torch.tensor([[5, 5, 6, END, PAD]]))
    assert terms.log_posterior.exp()[0].tolist() == pytest.approx([0.75, 0.25])
    assert terms.reconstruction.item() == pytest.approx(3 * math.log(8))
    assert terms.latent_kl.item() == pytest.approx(0.25 * math.log(3))
    assert terms.topic_kl.item() == pytest.approx(0.75 * math.log(1.5) + 0.25 * math.log(0.5))


def test_eq14_closed_gates_get_no_attention():
    scores = torch.tensor([[[0.0, math.log(6), 900.0]]])
    attention = gated_attention(scores, torch.tensor([[1.0, 0.5, 0.0]]))
    assert attention.flatten().tolist() == pytest.approx([0.25, 0.75, 0])


def test_eq15_keeps_one_gate_open_and_none_on_padding():
    logits = torch.tensor([[2.0, -1.0, 3.0], [-2.0, -1.0, 5.0]])
    mask = torch.tensor([[True, True, True], [True, True, False]])
    assert hard_gates(logits, mask, mask).tolist() == [[1, 0, 1], [0, 1, 0]]


def test_eq16_gate_is_the_selected_component_of_the_gumbel_softmax():
    beta, noise = torch.tensor([[0.8]]), torch.tensor([[[0.3, -0.2]]])
    closed, selected = math.exp((math.log(0.2) + 0.3) / 0.5), math.exp((math.log(0.8) - 0.2) / 0.5)
    gate = gumbel_gates(beta.logit(), noise, temperature=0.5)
    assert gate.item() == pytest.approx(selected / (closed + selected))


def test_selector_loss_is_the_kl_from_posterior_to_selector():
    value = selector_loss(torch.tensor([[0.5, 0.5]]).log(), torch.tensor([[0.25, 0.75]]).log())
    assert value.item() == pytest.approx(0.5 * math.log(2) + 0.5 * math.log(2 / 3))


def test_eq21_joint_loss_of_a_network_that_knows_nothing():
    model, _ = tiny_commenter(copying=False, kl_weight=1.0, elbo_weight=2.0, saliency_weight=0.5)
    zeroed(model)
    example = Discussion(["the", ".", "ferry"], [9, 9, 0], [-1, -1, 0], [["good", "ferry"]])
    # Two words in the bag, three with END for the decoder, every gate open, and no KL.
    uniform = math.log(len(model.vocabulary))
    expected = 2.0 * 2 * uniform + 0.5 * 1 + 3 * uniform
    assert mean_loss(model, [example]).item() == pytest.approx(expected)


def test_copying_mixes_written_and_copied_words():
    model, _ = tiny_commenter(topics=0)
    zeroed(model)
    words = ["Zorblat", ".", "ferry", "zorblat"]
    example = Discussion(words, [9, 9, 0, 0], [-1, -1, 0, 0], [["zorblat", "ferry"]])
    written = 0.5 / len(model.vocabulary)
    expected = -math.log(0.5 * 2 / 4) - math.log(written + 0.5 / 4) - math.log(written)
    assert model([example])["generation"].total.item() == pytest.approx(expected)


def test_eq20_the_topic_changes_the_next_word():
    model, examples = tiny_commenter()
    network = model.eval().network
    memory = network.encode(model.batch([examples[0].source]))
    hidden, _ = network.decoder(
        network.embed(torch.tensor([[START]])), network.initial_state(memory.summary)
    )
    grid, focus = Grid(torch.tensor([0, 0]), 1), torch.full((2,), TITLE)
    step = network.attend(memory, grid, hidden[0].expand(2, -1), model.topic_vectors[:2], focus)
    with torch.no_grad():
        shortlist = Shortlist(network, memory.words, len(model.vocabulary))
        shortlist.weights.fill_(1)
        first, second = shortlist.next_word(grid, step)
    assert first.sum().item() == pytest.approx(1)
    assert not first.allclose(second)


@torch.no_grad()
def test_a_wide_beam_finds_the_likeliest_comments_that_the_loss_would_score():
    model, _ = tiny_commenter()
    network = model.eval().network
    articles = model.batch([Excerpt(["Zorblat", ".", "ferry"], [9, 9, 0], [-1, -1, 0])])
    memory, topic = network.encode(articles), model.topic_vectors[:1]
    choices = model.vocabulary.encode(["good", "ferry", "zorblat"], articles.extras[0])
    shortlist = Shortlist(network, articles.words, len(model.vocabulary))
    shortlist.weights = torch.isin(shortlist.words, torch.tensor([*choices, END])).float()
    focus = torch.full((6,), TITLE)
    decoding = Decoding(beam_size=6, min_words=2, max_words=2, length_penalty=0)
    drafts = beam_search(network, memory, topic[None], focus[None, :1], shortlist, decoding)

    every = torch.tensor([[*pair, END] for pair in itertools.permutations(choices, 2)])
    owners = torch.zeros(6, dtype=torch.long)
    comments = Comments(every, torch.full((6,), 3), owners, focus, owners == 0, [None] * 6)
    by_word, _ = word_log_likelihoods(network, memory, comments, topic.expand(6, -1))
    scores = by_word.view(6, 3).sum(1)
    assert drafts.scores[0, 0, 6:].isneginf().all()
    assert drafts.words[0, 0, :6].tolist() == every[scores.argsort(descending=True), :2].tolist()
    assert_close(drafts.scores[0, 0, :6], scores.sort(descending=True).values)


@pytest.mark.parametrize("settings", VARIANTS.values(), ids=VARIANTS)
def test_padding_changes_no_loss_and_every_weight_trains(settings):
    model, examples = tiny_commenter(**settings)
    model.eval()
    alone = [model([example]) for example in examples]
    for name, term in model(examples).items():
        assert_close(term.total, sum(terms[name].total for terms in alone))
        assert term.items == sum(terms[name].items for terms in alone)

    mean_loss(model.train(), examples).backward()
    assert all(p.grad is not None and p.grad.isfinite().all() for p in model.parameters())


def test_an_article_is_encoded_once_for_all_its_comments():
    model, examples = tiny_commenter()
    rows = []
    model.network.encoder.register_forward_hook(lambda _, given, __: rows.append(len(given[0])))
    model(examples)
    articles = model.batch([example.source for example in examples])
    assert rows == [5]
    assert len(batch_comments(examples, articles, model.vocabulary).words) == 8


@pytest.mark.parametrize("by_readers", [True, False])
def test_only_readers_comments_teach_the_topics(by_readers):
    model, examples = tiny_commenter()
    mean_loss(model, [replace(example, by_readers=by_readers) for example in examples]).backward()
    assert all(parameter.grad is not None for parameter in model.parameters())
    assert any(p.grad.any() for p in model.network.topics.parameters()) is by_readers
