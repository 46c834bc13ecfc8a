"""The profiler's network: encoder, pointer and classifier (Choubey and Huang 2021, eq. 3)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from newsprism.models.adapter import Adapter
from newsprism.models.article import ROLES
from newsprism.models.layers import length_mask, mlp
from newsprism.models.profiler.config import ProfilerConfig, Tuning
from newsprism.models.profiler.encoder import Batch, SentenceEncoder, attention_pool
from newsprism.models.profiler.pointer import Pointer


@dataclass
class Encoded:
    sentences: Tensor  # S^C: [articles, sentences, size]
    scores: Tensor  # alpha_s: [articles, sentences]
    document: Tensor  # D: [articles, size]
    lengths: Tensor  # [articles]
    mask: Tensor  # [articles, sentences]


class ProfilerNetwork(nn.Module):
    role_weights: Tensor

    def __init__(self, config: ProfilerConfig) -> None:
        super().__init__()
        size = 2 * config.hidden_size
        self.encoder = SentenceEncoder(config)
        self.sentence_attention = mlp(size, config.hidden_size, 1)
        self.pointer = Pointer(size, config.hidden_size) if config.has_pointer else None
        self.classifier = mlp(4 * size, config.hidden_size, len(ROLES))
        self.speech = nn.Linear(size, 1)
        self.has_subtopics = config.system != "hierarchical"
        self.register_buffer("role_weights", torch.ones(len(ROLES)))
        self.adapter: Adapter | None = None
        self.add_adapter(config.tuning)

    def add_adapter(self, tuning: Tuning | None) -> None:
        if tuning and tuning.linears:
            self.adapter = Adapter(tuning.linears, tuning.layers, tuning.rank, tuning.dropout)
            self.adapter.requires_grad_(not tuning.frozen)

    def encode(self, batch: Batch) -> Encoded:
        sentences, lengths = self.encoder(batch), batch.article_lengths
        mask = length_mask(lengths, sentences.shape[1])
        scores = self.sentence_attention(sentences)[..., 0]
        articles = torch.repeat_interleave(lengths)
        document = attention_pool(sentences[mask], scores[mask], articles, len(lengths))
        return Encoded(sentences, scores, document, lengths, mask)

    def features(self, encoded: Encoded, starts: Tensor) -> Tensor:
        """u_i for every real sentence of the batch, in order: [sentences, 4 * size]."""
        sentence = encoded.sentences[encoded.mask]
        document = encoded.document.repeat_interleave(encoded.lengths, 0)
        if not self.has_subtopics:
            return torch.cat([sentence - document, sentence * document, sentence, document], 1)
        groups = starts[encoded.mask].cumsum(0) - 1
        scores = encoded.scores[encoded.mask]
        topic = attention_pool(sentence, scores, groups, int(groups[-1]) + 1)[groups]
        return torch.cat(
            [sentence - topic, sentence * topic, topic - document, topic * document], 1
        )

    def role_logits(self, encoded: Encoded, starts: Tensor) -> Tensor:
        """[sentences, 9], under the segmentation `starts`."""
        return self.classifier(self.features(encoded, starts)).float()

    def speech_logits(self, encoded: Encoded) -> Tensor:
        """[sentences]"""
        return self.speech(encoded.sentences[encoded.mask])[:, 0].float()
