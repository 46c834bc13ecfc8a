"""The joint loss (Wang et al. 2021, eq. 21)."""

import torch
from torch import Tensor
from torch.nn import functional

from newsprism.models.commenter.batch import Articles, Comments
from newsprism.models.commenter.config import CommenterConfig
from newsprism.models.commenter.network import CommenterNetwork, Memory
from newsprism.models.commenter.topics import Clustering
from newsprism.models.commenter.vocabulary import START
from newsprism.models.layers import length_mask, recur
from newsprism.models.trainable import Term


def commenter_loss(
    network: CommenterNetwork, config: CommenterConfig, articles: Articles, comments: Comments
) -> tuple[dict[str, Term], Clustering | None]:
    """Each term is a sum over one comment's words and a mean over comments, as the ELBO is."""
    memory, count = network.encode(articles), len(comments.words)
    terms, clustering = {}, None
    topics = memory.summary.new_zeros(count, 0)
    if network.topics and network.selector:
        clustering = network.topics(network.known(comments.words))
        topics = clustering.log_posterior.exp() @ network.topics.means  # eq. 19
        kl = clustering.latent_kl + clustering.topic_kl
        negative_elbo = clustering.reconstruction + config.kl_weight * kl
        terms["elbo"] = Term(negative_elbo.sum(), count, config.elbo_weight)
        prior = network.selector(memory.summary).float().log_softmax(1)[comments.owners]
        selector = selector_loss(clustering.log_posterior, prior)
        terms["selector"] = Term(selector, count, config.selector_weight)
    if network.saliency:
        open_shares = memory.gates.sum(1) / articles.lengths  # eq. 17
        terms["saliency"] = Term(open_shares.sum(), len(open_shares), config.saliency_weight)
    likelihood = word_log_likelihoods(network, memory, comments, topics).sum()
    terms["generation"] = Term(-likelihood, count, config.generation_weight)
    return terms, clustering


def selector_loss(log_posterior: Tensor, log_prior: Tensor) -> Tensor:
    """L_top, KL(q(c|z) || p(c|X)), summed over comments. Both: [comments, topics]."""
    return (log_posterior.exp() * (log_posterior - log_prior)).sum()


def word_log_likelihoods(
    network: CommenterNetwork, memory: Memory, comments: Comments, topics: Tensor
) -> Tensor:
    """log p(y_t | y_<t, X) of every word of every comment, in order: [words]."""
    inputs = functional.pad(comments.words[:, :-1], (1, 0), value=START)
    state = network.initial_state(memory.summary[comments.owners])
    hidden = recur(network.decoder, network.embed(inputs), state)  # eq. 2
    real = length_mask(comments.lengths, inputs.shape[1])
    targets = comments.words[real]

    # All the words of one article's comments become its queries, so the article is never copied.
    sizes = torch.zeros_like(memory.words[:, 0]).index_add(0, comments.owners, comments.lengths)
    slots = length_mask(sizes, int(sizes.max()))

    def by_article(values: Tensor) -> Tensor:
        return values.new_zeros(*slots.shape, *values.shape[1:]).index_put((slots,), values)

    step = network.attend(
        memory, by_article(hidden[real]), by_article(topics.repeat_interleave(comments.lengths, 0))
    )
    known = network.known(targets)
    log_written = -functional.cross_entropy(
        network.logits(step.features[slots]), known, reduction="none"
    )
    if network.switch is None:
        return log_written
    matches = memory.words[:, None] == by_article(targets)[..., None]
    copied, share = (step.attention * matches).sum(2)[slots], step.copy_share[slots]
    written = log_written.exp() * (known == targets)
    return ((1 - share) * written + share * copied + 1e-9).log()
