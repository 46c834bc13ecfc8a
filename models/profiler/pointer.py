"""The pointer network that divides an article into subtopics (Choubey and Huang 2021, eq. 2).

A segmentation is `starts`: [articles, sentences], true where a subtopic begins. The first
sentence always begins one.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from newsprism.models.layers import length_mask, take


class Pointer(nn.Module):
    """Points to each next boundary in turn, and at last to an end-of-document sentinel.

    In every method, sentences: [articles, sentences, size]; document: [articles, size];
    lengths: [articles]. Position `sentences.shape[1]` is the sentinel's.
    """

    def __init__(self, size: int, hidden: int) -> None:
        super().__init__()
        self.cell = nn.LSTMCell(size, size)
        self.sentence_projection = nn.Linear(size, hidden)  # W_p^1
        self.state_projection = nn.Linear(size, hidden)  # W_p^2
        self.score = nn.Linear(2 * hidden, 1, bias=False)  # v_p
        self.sentinel = nn.Parameter(torch.zeros(hidden))

    @torch.no_grad()
    def segment(
        self, sentences: Tensor, document: Tensor, lengths: Tensor, *, sample: bool = False
    ) -> Tensor:
        """The greedy segmentation, or one drawn from the policy."""
        count, end, _ = sentences.shape
        keys, allowed = self._keys(sentences, lengths)
        starts = torch.zeros_like(allowed)
        rows = torch.arange(count, device=lengths.device)
        position = torch.zeros_like(lengths)
        state = (document, torch.zeros_like(document))
        while len(rows):
            starts[rows, position] = True
            state = self.cell(sentences[rows, position], state)
            log_probs = self._next(keys[rows], allowed[rows], state[0], position)
            after = log_probs.exp().multinomial(1)[:, 0] if sample else log_probs.argmax(1)
            # Scores that are NaN point backwards, and would do so for ever.
            going = (position < after) & (after < end)
            rows, position, state = rows[going], after[going], (state[0][going], state[1][going])
        return starts[:, :end]

    def log_likelihood(
        self, sentences: Tensor, document: Tensor, lengths: Tensor, starts: Tensor
    ) -> Tensor:
        """The log-probability of each article's segmentation, its stop included: [articles]."""
        end = sentences.shape[1]
        keys, allowed = self._keys(sentences, lengths)
        steps = torch.arange(end, device=starts.device)
        path = functional.pad(torch.where(starts, steps, end).sort(1).values, (0, 1), value=end)
        inputs = take(sentences, path.clamp(max=end - 1))
        state = (document, torch.zeros_like(document))
        total = document.new_zeros(len(starts), dtype=torch.float32)
        for step in range(int(starts.sum(1).max())):
            state = self.cell(inputs[:, step], state)
            # Past its last boundary only the sentinel is open to an article, which adds log 1.
            log_probs = self._next(keys, allowed, state[0], path[:, step].clamp(max=end - 1))
            total = total + log_probs.gather(1, path[:, step + 1, None])[:, 0]
        return total

    def _keys(self, sentences: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        keys = self.sentence_projection(sentences)
        sentinel = self.sentinel.to(keys.dtype).expand(len(keys), 1, -1)
        allowed = functional.pad(length_mask(lengths, keys.shape[1]), (0, 1), value=True)
        return torch.cat([keys, sentinel], 1), allowed

    def _next(self, keys: Tensor, allowed: Tensor, state: Tensor, previous: Tensor) -> Tensor:
        """log p(T_k | T_1..T_k-1): [articles, sentences + 1]."""
        query = self.state_projection(state)[:, None]
        scores = self.score(torch.cat([keys * query, keys - query], -1).tanh())[..., 0].float()
        later = ~length_mask(previous + 1, keys.shape[1])
        return scores.masked_fill(~(allowed & later), -torch.inf).log_softmax(1)
