"""The joint loss (Wang et al. 2021, eq. 21)."""

import torch
from torch import Tensor
from torch.nn import functional

from newsprism.models.commenter.clustering import Clustering
from newsprism.models.commenter.vocabulary import START
from newsprism.models.commenter.writers.critic import judged_terms
from newsprism.models.commenter.writers.fast.batch import Articles, Comments
from newsprism.models.commenter.writers.fast.config import FastConfig
from newsprism.models.commenter.writers.fast.network import FastNetwork, Memory
from newsprism.models.layers import Grid, length_mask, recur
from newsprism.models.trainable import Term


def commenter_loss(
    network: FastNetwork, config: FastConfig, articles: Articles, comments: Comments
) -> tuple[dict[str, Term], Clustering | None]:
    """Each term is a sum over one comment's words and a mean over comments, as the ELBO is."""
    memory, count = network.encode(articles), len(comments.words)
    terms, clustering = {}, None
    topics = memory.summary.new_zeros(count, 0)
    if network.topics and network.selector:
        clustering = network.topics(network.known(comments.words))
        topics = clustering.log_posterior.exp() @ network.topics.means  # eq. 19
        # Only readers teach the topics. A model's comment is merely sorted into them.
        real, posterior = comments.by_readers, clustering.log_posterior
        topics = torch.where(real[:, None], topics, topics.detach())
        posterior = torch.where(real[:, None], posterior, posterior.detach())
        kl = clustering.latent_kl + clustering.topic_kl
        negative_elbo = (clustering.reconstruction + config.kl_weight * kl) * real
        terms["elbo"] = Term(negative_elbo.sum(), int(real.sum()), config.elbo_weight)
        prior = network.selector(memory.summary).float().log_softmax(1)[comments.owners]
        selector = selector_loss(posterior, prior)
        terms["selector"] = Term(selector, count, config.selector_weight)
    if network.saliency:
        open_shares = memory.gates.sum(1) / articles.lengths  # eq. 17
        terms["saliency"] = Term(open_shares.sum(), len(open_shares), config.saliency_weight)
    writers = torch.repeat_interleave(comments.lengths)
    likelihoods, merit = (
        each.new_zeros(count).index_add(0, writers, each)
        for each in word_log_likelihoods(network, memory, comments, topics)
    )
    weight = config.critic_weight * config.critic
    terms |= judged_terms(likelihoods, comments.lengths, merit, comments.verdicts, weight)
    terms["generation"] = terms["generation"]._replace(weight=config.generation_weight)
    return terms, clustering


def selector_loss(log_posterior: Tensor, log_prior: Tensor) -> Tensor:
    """L_top, KL(q(c|z) || p(c|X)), summed over comments. Both: [comments, topics]."""
    return (log_posterior.exp() * (log_posterior - log_prior)).sum()


def word_log_likelihoods(
    network: FastNetwork, memory: Memory, comments: Comments, topics: Tensor
) -> tuple[Tensor, Tensor]:
    """log p(y_t | y_<t, X) of every word of every comment, in order, and its merit: [words]."""
    inputs = functional.pad(comments.words[:, :-1], (1, 0), value=START)
    real = length_mask(comments.lengths, inputs.shape[1])
    targets, articles = comments.words[real], len(memory.words)
    owners, topics, focus = (
        values.repeat_interleave(comments.lengths, 0)
        for values in (comments.owners, topics, comments.focus)
    )
    grid = Grid(owners, articles)
    fed = network.feed(memory, grid, inputs[real])
    fed = fed.new_zeros(*real.shape, fed.shape[1]).index_put((real,), fed)
    opening = network.opening(memory, Grid(comments.owners, articles), comments.focus)
    hidden, _ = recur(network.decoder, fed, network.initial_state(opening))  # eq. 2
    step = network.attend(memory, grid, hidden[real], topics, focus)

    known = network.known(targets)
    log_written = -functional.cross_entropy(network.logits(step.features), known, reduction="none")
    if network.switch is None:
        return log_written, step.merit
    copied = (step.attention * (memory.words[owners] == targets[:, None])).sum(1)
    written, share = log_written.exp() * (known == targets), step.copy_share
    return ((1 - share) * written + share * copied + 1e-9).log(), step.merit
