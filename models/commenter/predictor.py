"""From profiled articles to different comments, one for each of their top topics."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import torch
from torch import Tensor

from newsprism.models.article import Comment, Result, content_digest
from newsprism.models.commenter.corpus import Source, read_source
from newsprism.models.commenter.model import Commenter
from newsprism.models.commenter.network import Memory
from newsprism.models.commenter.search import Drafts, beam_search
from newsprism.models.commenter.vocabulary import PAD
from newsprism.models.guard.rules import breaks_rules
from newsprism.models.text.words import PUNCTUATION, join_words

_BATCH_ROWS = 192  # beams searched at once; more would push their distributions out of cache
_MIN_BODY_WORDS = 5
_MAX_SHARED_PAIRS = 0.5
_PAUSES = (",", "，", "、")
_ROUNDS = 4  # of `count` topics each, for articles whose drafts were too alike
_EVIDENCE_SHARE = 0.5


@dataclass
class _Draft:
    words: list[str]
    topic: int
    score: float
    attention: Tensor


@dataclass
class _Article:
    source: Source
    seed: int
    comments: list[Comment] = field(default_factory=list)
    pairs: list[set[tuple[str, str]]] = field(default_factory=list)  # of words, in each comment

    def take(self, draft: _Draft, commenter: Commenter) -> bool:
        """Keep a draft if it is well formed, breaks no rule, and is unlike those already kept."""
        words = [word.lower() for word in draft.words]
        marks = [word in PUNCTUATION for word in words]
        if words[-1] in _PAUSES or any(a and b for a, b in pairwise([True, *marks])):
            return False
        pairs = set(pairwise(["", *(word for word in words if word not in PUNCTUATION)]))
        if any(len(pairs & p) > _MAX_SHARED_PAIRS * min(len(pairs), len(p)) for p in self.pairs):
            return False
        text = join_words(draft.words, commenter.config.lang)
        if breaks_rules(text):
            return False
        names = list(commenter.topic_words[draft.topic])
        evidence = _evidence(draft.attention, self.source)
        self.comments.append(Comment(text, draft.topic, names, round(draft.score, 4), evidence))
        self.pairs.append(pairs)
        return True


def draft_comments(
    commenter: Commenter, results: Sequence[Result], count: int, seed: int
) -> list[tuple[list[Comment], str | None]]:
    """For each result, its comments with the best first, and why there are none if so."""
    config = commenter.config
    articles = []
    for result in results:
        source = read_source(result.title, result.sentences or [], config)
        articles.append(_Article(source, int(content_digest(str(seed), *source.words), 16) >> 1))

    def long_enough(article: _Article) -> bool:
        words = zip(article.source.words, article.source.sentences, strict=True)
        body = sum(sentence >= 0 and word[-1].isalnum() for word, sentence in words)
        return body >= min(_MIN_BODY_WORDS, config.body_words)

    ready = sorted(filter(long_enough, articles), key=lambda article: len(article.source.words))
    size = max(1, _BATCH_ROWS // (count * config.decoding.beam_size))
    for start in range(0, len(ready), size):
        _draft_batch(commenter, ready[start : start + size], count)
    return [
        (sorted(article.comments, key=lambda comment: -comment.score), None)
        if article.comments
        else ([], "no_good_candidate" if long_enough(article) else "too_short")
        for article in articles
    ]


def _draft_batch(commenter: Commenter, articles: Sequence[_Article], count: int) -> None:
    network, config = commenter.network, commenter.config
    batch = commenter.batch([article.source for article in articles])
    memory = network.encode(batch)
    ranking = _rank_topics(commenter, memory, [article.seed for article in articles])
    spare: list[list[_Draft]] = [[] for _ in articles]
    for numbers in ranking.split(count, 1)[:_ROUNDS]:
        short = [row for row, article in enumerate(articles) if len(article.comments) < count]
        if not short:
            break
        part = Memory(*(tensor[short] for tensor in vars(memory).values()))
        vectors = commenter.topic_vectors[numbers[short]]
        preferences = commenter.preferences(part.words, [batch.extras[row] for row in short])
        found = beam_search(network, part, vectors, preferences, config.decoding)
        for index, row in enumerate(short):
            article = articles[row]
            spell = commenter.speller(article.source, batch.extras[row])
            for slot, topic in enumerate(numbers[row].tolist()):
                drafts = [
                    _Draft(spell(words), topic, score, attention)
                    for words, score, attention in _candidates(found, index, slot)
                ]
                spare[row] += drafts
                for draft in drafts:
                    if len(article.comments) == count or article.take(draft, commenter):
                        break
    # Without topics, or with too few that differ, the rest of the beams supply the other comments.
    for article, drafts in zip(articles, spare, strict=True):
        for draft in sorted(drafts, key=lambda draft: -draft.score):
            if len(article.comments) < count:
                article.take(draft, commenter)


def _rank_topics(commenter: Commenter, memory: Memory, seeds: Sequence[int]) -> Tensor:
    """Each article's topics by p(c|X) (eq. 18), after its own seeded noise: [articles, topics]."""
    if commenter.network.selector is None:
        return torch.zeros_like(memory.words[:, :1])
    logits = commenter.network.selector(memory.summary)
    draws = [
        torch.empty(logits.shape[1]).exponential_(generator=torch.Generator().manual_seed(seed))
        for seed in seeds
    ]
    noise = -torch.stack(draws).log().to(logits.device) * commenter.config.decoding.topic_noise
    return (logits + noise).argsort(1, descending=True)


def _candidates(drafts: Drafts, row: int, slot: int) -> Iterator[tuple[list[int], float, Tensor]]:
    scores = drafts.scores[row, slot].exp().tolist()
    for rank, words in enumerate(drafts.words[row, slot].tolist()):
        if scores[rank] > 0:
            written = [word for word in words if word != PAD]
            yield written, scores[rank], drafts.attention[row, slot, rank]


def _evidence(attention: Tensor, source: Source) -> list[int]:
    """The fewest sentences that hold over half of the attention that the body received."""
    held: dict[int, float] = {}
    for sentence, weight in zip(source.sentences, attention.tolist(), strict=False):
        if sentence >= 0:
            held[sentence] = held.get(sentence, 0) + weight
    missing, chosen = _EVIDENCE_SHARE * sum(held.values()), []
    for sentence in sorted(held, key=lambda sentence: -held[sentence]):
        chosen.append(sentence)
        missing -= held[sentence]
        if missing < 0 or not held[sentence]:
            break
    return sorted(chosen)
