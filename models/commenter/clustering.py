"""Variational generative clustering of comments (Wang et al. 2021, eq. 6 to 11)."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from newsprism.models.commenter.vocabulary import END
from newsprism.models.layers import mlp


@dataclass
class Clustering:
    """Per comment. The negative ELBO of eq. 9 is the sum of the last three."""

    log_posterior: Tensor  # log q(c|z): [comments, topics]
    reconstruction: Tensor  # -log p(y|z)
    latent_kl: Tensor  # the expectation over q(c|z) of KL(q(z|y) || p(z|c))
    topic_kl: Tensor  # KL(q(c|z) || p(c))


class TopicModel(nn.Module):
    def __init__(self, vocabulary: int, hidden: int, latent: int, topics: int) -> None:
        super().__init__()
        # A sum of embeddings is a linear layer over the bag of words.
        self.bag = nn.Embedding(vocabulary, hidden)
        nn.init.normal_(self.bag.weight, std=0.1)
        self.encoder = nn.Sequential(nn.Tanh(), nn.Linear(hidden, hidden), nn.Tanh())
        self.mean = nn.Linear(hidden, latent)  # l_1
        self.log_sigma = nn.Linear(hidden, latent)  # l_2
        self.classifier = mlp(latent, hidden, topics)  # q(c|z)
        self.decoder = nn.Linear(latent, vocabulary)  # p(y|z)
        # The means start equally far from the origin, or the nearest would win every comment.
        self.means = nn.Parameter(nn.functional.normalize(torch.randn(topics, latent)))  # mu_c
        for parameter in self.classifier[-1].parameters():
            nn.init.zeros_(parameter)

    def forward(self, words: Tensor) -> Clustering:
        """words: [comments, steps]; special ids are not part of the bag."""
        present = words > END
        hidden = self.encoder((self.bag(words) * present[..., None]).sum(1))
        mean, log_sigma = self.mean(hidden).float(), self.log_sigma(hidden).float()
        latent = mean + log_sigma.exp() * torch.randn_like(mean) if self.training else mean
        # q(c|z) starts from the mixture's own posterior, which the classifier corrects. A
        # classifier alone starts out uniform, and that draws every mean to the same point.
        distances = (latent[:, None] - self.means).square().sum(2)
        log_posterior = (self.classifier(latent).float() - distances / 2).log_softmax(1)
        posterior = log_posterior.exp()
        log_words = self.decoder(latent).float().log_softmax(1)
        return Clustering(
            log_posterior,
            reconstruction=-(log_words.gather(1, words) * present).sum(1),
            latent_kl=(posterior * gaussian_kl(mean, log_sigma, self.means)).sum(1),
            topic_kl=(posterior * (log_posterior + math.log(len(self.means)))).sum(1),
        )

    def distinctive_words(self) -> Tensor:
        """How much each word sets each topic apart from the rest: [topics, vocabulary]."""
        shares = self.decoder(self.means).softmax(1)
        return shares.sqrt() * (shares / shares.mean(0)).log()


def gaussian_kl(mean: Tensor, log_sigma: Tensor, means: Tensor) -> Tensor:
    """KL(N(mean, sigma^2) || N(mu_c, 1)) for every topic c: [comments, topics]."""
    spread = ((2 * log_sigma).exp() - 1 - 2 * log_sigma).sum(1, keepdim=True)
    return (spread + (mean[:, None] - means).square().sum(2)) / 2
