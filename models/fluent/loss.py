"""What `fluent` minimises: the terms of Wang et al. (2021), eq. 21, under fixed topics."""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from newsprism.models.commenter.critic import judged_terms
from newsprism.models.commenter.drafter import tally_terms
from newsprism.models.commenter.loss import selector_loss
from newsprism.models.commenter.vocabulary import END, Vocabulary
from newsprism.models.fluent.backbone import LanguageModel
from newsprism.models.fluent.branches import Branches
from newsprism.models.fluent.config import FluentConfig
from newsprism.models.fluent.corpus import Thread
from newsprism.models.fluent.network import CUE_VECTORS, FluentNetwork
from newsprism.models.fluent.prompt import Steered, markers, pack, prompt, steer
from newsprism.models.layers import length_mask, pad
from newsprism.models.text.words import split_words
from newsprism.models.trainable import Tally, Term


def fluent_loss(
    network: FluentNetwork,
    language: LanguageModel,
    vocabulary: Vocabulary,
    config: FluentConfig,
    examples: Sequence[Thread],
) -> tuple[dict[str, Term], Tally]:
    """The terms, and their counts."""
    device, steered = language.inputs.device, steer(network, language, examples)
    texts = [text for example in examples for text in example.comments]
    owners = torch.repeat_interleave(torch.tensor([len(e.comments) for e in examples])).to(device)
    words = pad(([*vocabulary.encode(split_words(text)), END] for text in texts), device)
    log_posterior = network.topics.eval()(words).log_posterior

    # Saliency is the chance that a reader's comment responds to each sentence.
    responses = pad((e.responses or [0] * len(e.sentences) for e in examples), device)
    saliency = -(responses * steered.saliency.log_softmax(1)).sum()
    selector = selector_loss(log_posterior, steered.topics.log_softmax(1)[owners])
    terms = {
        "selector": Term(selector, len(texts), config.selector_weight),
        "saliency": Term(saliency, int(responses.sum())),
    }
    if config.steering_only:
        totals = {name: term.total.item() for name, term in terms.items()}
        counts = {"comments": len(texts), "responses": terms["saliency"].items}
        return terms, Counter(totals | counts)

    topics = log_posterior.exp() @ network.topics.means
    likelihoods, lengths, merit = _read(network, language, examples, steered, owners, topics)
    verdicts = [v for e in examples for v in e.verdicts]
    terms |= judged_terms(likelihoods, lengths, merit, verdicts, config.critic_weight)
    return terms, tally_terms(terms, lengths, verdicts)


def _read(
    network: FluentNetwork,
    language: LanguageModel,
    examples: Sequence[Thread],
    steered: Steered,
    owners: Tensor,
    topics: Tensor,
) -> tuple[Tensor, Tensor, Tensor]:
    """Each comment's log-likelihood, length in tokens and merit. topics: [comments, latent]."""
    device, texts = owners.device, [text for example in examples for text in example.comments]
    places = owners.new_tensor([e.shown.index(part) for e in examples for part in e.focus])
    written = [[*ids, language.end] for ids in language.encode([f" {text}" for text in texts])]
    targets, lengths = pad(written, device), owners.new_tensor([len(ids) for ids in written])
    cues = network.cues(markers(language, places), topics)
    inputs = torch.cat([cues, language.inputs[targets[:, :-1]]], 1)
    real = length_mask(lengths + CUE_VECTORS - 1, inputs.shape[1])
    prompts = [
        prompt(language, ids, e.shown) for ids, e in zip(steered.texts, examples, strict=True)
    ]
    tokens, steps = pack(language, prompts, owners, inputs, real)
    capacity = int(tokens.articles.bincount().max())
    with network.adapter.applied(language.layers):
        states = Branches(language.model.base_model, len(examples), capacity, device).extend(tokens)
    predicting = steps[real.nonzero()[:, 1] >= CUE_VECTORS - 1]
    states, writers = states[predicting], torch.repeat_interleave(lengths)
    expected = targets[length_mask(lengths, targets.shape[1])]
    losses = functional.cross_entropy(
        (states @ language.outputs.T).float(), expected, reduction="none"
    )
    likelihoods = losses.new_zeros(len(texts)).index_add(0, writers, -losses)
    sums = losses.new_zeros(len(texts), states.shape[1]).index_add(0, writers, states.float())
    merit = network.merit(sums / lengths[:, None], states[lengths.cumsum(0) - 1])
    return likelihoods, lengths, merit
