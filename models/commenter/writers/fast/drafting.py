"""The `fast` commenter's drafts: a search for each of an article's top topics."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import torch
from torch import Tensor

from newsprism.models.article import Result
from newsprism.models.commenter.vocabulary import PAD
from newsprism.models.commenter.writers.critic import sense_logits
from newsprism.models.commenter.writers.fast.batch import Articles
from newsprism.models.commenter.writers.fast.model import Fast
from newsprism.models.commenter.writers.fast.network import Memory
from newsprism.models.commenter.writers.fast.search import Beams, beam_search
from newsprism.models.commenter.writers.fast.shortlist import Shortlist
from newsprism.models.commenter.writers.fast.sifting import Drafted, Hypothesis
from newsprism.models.commenter.writers.fast.source import TITLE, Excerpt
from newsprism.models.commenter.writers.fast.steering import (
    article_generator,
    rank_topics,
    spread_over_roles,
)
from newsprism.models.devices import in_batches
from newsprism.models.guard.rules import breaks_rules
from newsprism.models.text.words import is_content_word, join_words

_MIN_BODY_WORDS = 5
_BATCH_TOKENS = 10_000  # more would push the beams' distributions out of cache
_EVIDENCE_SHARE = 0.5
_LEAST_FOCUS_WORDS = 6


def draft(
    commenter: Fast, results: Sequence[Result], slots: int, seed: int
) -> list[Drafted | None]:
    """Drafts on each article's top `slots` topics, or None if it is too short."""
    sources = list(map(commenter.source, results))
    ready = [index for index, source in enumerate(sources) if _is_long_enough(commenter, source)]
    decoding = commenter.config.decoding
    written = slots * decoding.beam_size * decoding.max_words
    drafted = in_batches(
        partial(draft_batch, commenter, slots=slots, seed=seed),
        [sources[index] for index in ready],
        lambda source: len(source.words) + written,
        _BATCH_TOKENS,
        commenter.device,
    )
    return list(map(dict(zip(ready, drafted, strict=True)).get, range(len(sources))))


def draft_batch(
    commenter: Fast, sources: Sequence[Excerpt], slots: int, seed: int
) -> list[Drafted]:
    network, decoding = commenter.network, commenter.config.decoding
    batch = commenter.batch(sources)
    memory = network.encode(batch)
    topics, focus = steer(commenter, sources, memory, slots, seed)
    vectors = commenter.topic_vectors[topics]
    found = beam_search(network, memory, vectors, focus, shortlist_for(commenter, batch), decoding)
    return as_drafts(commenter, sources, batch, topics, focus, found)


def steer(
    commenter: Fast, sources: Sequence[Excerpt], memory: Memory, slots: int, seed: int
) -> tuple[Tensor, Tensor]:
    """Each slot's topic, and the sentence that it is to respond to: [articles, slots]."""
    config, selector = commenter.config, commenter.network.selector
    logits = selector(memory.summary) if selector else memory.summary[:, :1]
    slots = slots if config.focus else min(slots, logits.shape[1])  # more would only repeat
    generators = [article_generator(seed, source.words) for source in sources]
    topics = rank_topics(logits, generators, config.decoding.topic_noise, slots)
    if not config.focus:
        return topics, torch.full_like(topics, TITLE)
    parts = map(_parts, sources, memory.gates.tolist())
    return topics, topics.new_tensor([(order * slots)[:slots] for order in parts])


def shortlist_for(commenter: Fast, batch: Articles) -> Shortlist:
    """What the search may write for these articles, and what it is to prefer."""
    decoding, known = commenter.config.decoding, len(commenter.vocabulary)
    shortlist = Shortlist(commenter.network, batch.words, min(decoding.shortlist or known, known))
    allowed, content = commenter.word_kinds
    rarity = commenter.log_frequencies.max() - commenter.log_frequencies
    ids, extra = shortlist.words.clamp(max=known - 1), shortlist.words >= known
    rarities = torch.where(extra, rarity[content].nanmedian().nan_to_num(), rarity[ids])
    usable = allowed[ids]
    # Each article's own words stand in the shortlist in the order of their ids.
    usable[extra] = usable.new_tensor([not breaks_rules(w) for own in batch.extras for w in own])
    shortlist.once = content[ids] | extra
    in_article = torch.zeros_like(usable).scatter_(1, shortlist.source, True) & shortlist.once
    bonus = decoding.rarity_bonus * rarities + decoding.article_word_bonus * in_article
    shortlist.weights = bonus.exp() * usable
    return shortlist


def as_drafts(
    commenter: Fast,
    sources: Sequence[Excerpt],
    batch: Articles,
    topics: Tensor,
    focus: Tensor,
    found: Beams,
) -> list[Drafted]:
    lang, keep = commenter.config.lang, commenter.config.decoding.endings
    numbers = (batch.sentences + 1).clamp(min=0)  # 0 takes the title's attention
    attention = found.attention[:, :, :keep]
    held = attention.new_zeros(*attention.shape[:3], int(numbers.max()) + 1)
    held.scatter_add_(3, numbers[:, None, None].expand_as(attention), attention)
    scores = found.scores.exp()
    if commenter.config.critic:
        lengths = (found.words != PAD).sum(3) + 1
        mean = found.scores * lengths ** (commenter.config.decoding.length_penalty - 1)
        scores = sense_logits(found.merit, mean).sigmoid()
    parts = (topics, focus, found.words[:, :, :keep], scores[:, :, :keep], held[..., 1:])
    drafted = []
    for source, extra, *rows in zip(
        sources, batch.extras, *(p.tolist() for p in parts), strict=True
    ):
        spell, drafts = _speller(commenter.vocabulary.words, source, extra), []
        for topic, part, *endings in zip(*rows, strict=True):
            for ids, score, weights in zip(*endings, strict=True):
                if score > 0:
                    words = spell([word for word in ids if word != PAD])
                    text = join_words(words, lang)
                    drafts.append(Hypothesis(text, words, topic, part, score, _evidence(weights)))
        title = source.sentences.count(TITLE)
        drafted.append(Drafted(source.words[:title], source.words[title:], drafts))
    return drafted


def _parts(source: Excerpt, gates: Sequence[float]) -> list[int]:
    """The title, then sentences by their share of open gates, with every role given a turn."""
    own: dict[int, list[float]] = {}
    for sentence, gate in zip(source.sentences, gates, strict=False):
        own.setdefault(sentence, []).append(gate)
    numbers = [n for n, words in own.items() if n != TITLE and len(words) >= _LEAST_FOCUS_WORDS]
    roles = dict(zip(source.sentences, source.roles, strict=True))
    shares = [sum(own[number]) / len(own[number]) for number in numbers]
    order = [numbers[at] for at in spread_over_roles(shares, [roles[n] for n in numbers])]
    return [*order[:1], TITLE, *order[1:]] if len(own[TITLE]) > 1 or not order else order


def _speller(
    known: Sequence[str], source: Excerpt, extra: Mapping[str, int]
) -> Callable[[Sequence[int]], list[str]]:
    """From ids to words, with names spelt as the article spells them."""
    own = list(extra)
    spelt: dict[str, str] = {}
    for index, word in enumerate(source.words):
        # A title's capitals, or those of a sentence's first word, say little about a word.
        inside = index and source.sentences[index] == source.sentences[index - 1] >= 0
        if word.islower() or word.lower() in extra:
            spelt[word.lower()] = word if word.islower() else spelt.get(word.lower(), word)
        elif inside and is_content_word(word.lower()):
            spelt.setdefault(word.lower(), word)

    def spell(ids: Sequence[int]) -> list[str]:
        words = (known[at] if at < len(known) else own[at - len(known)] for at in ids)
        return [spelt.get(word.lower(), word) for word in words]

    return spell


def _evidence(held: Sequence[float]) -> list[int]:
    """The fewest sentences that hold over half of the attention that the body received."""
    missing, chosen = _EVIDENCE_SHARE * sum(held), []
    for sentence in sorted(range(len(held)), key=lambda sentence: -held[sentence]):
        if missing < 0 or not held[sentence]:
            break
        chosen.append(sentence)
        missing -= held[sentence]
    return sorted(chosen)


def _is_long_enough(commenter: Fast, source: Excerpt) -> bool:
    words = zip(source.words, source.sentences, strict=True)
    body = sum(sentence != TITLE and word[-1].isalnum() for word, sentence in words)
    return body >= min(_MIN_BODY_WORDS, commenter.config.body_words)
