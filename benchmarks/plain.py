"""Each model as one would first write it. Benchmarks time these, and parity tests compare them."""

import copy
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from newsprism.models.article import Result
from newsprism.models.commenter import drafting as fast
from newsprism.models.commenter.drafter import Drafter
from newsprism.models.commenter.model import Commenter
from newsprism.models.commenter.search import Found, beam_search
from newsprism.models.commenter.sifting import Drafted
from newsprism.models.devices import steady_attention
from newsprism.models.fluent import drafting as fluent
from newsprism.models.fluent.backbone import LanguageModel
from newsprism.models.fluent.corpus import read_story
from newsprism.models.fluent.model import Fluent
from newsprism.models.hub import load_pretrained
from newsprism.models.profiler.features import Features
from newsprism.models.profiler.model import Profiler


def plain_commenter(commenter: Drafter[Any]) -> Drafter[Any]:
    """The same weights and the same choice among drafts, with the whole vocabulary."""
    plain: Any = copy.copy(commenter)
    decoding = commenter.config.decoding.model_copy(update={"shortlist": None})
    plain.config = commenter.config.model_copy(update={"decoding": decoding})
    if isinstance(commenter, Fluent):
        plain.language = LanguageModel(commenter.config.backbone, commenter.device)
        plain.language.model.set_attn_implementation("sdpa")
        commenter.network.adapter.merge_into(plain.language.layers)
    one = _generate if isinstance(commenter, Fluent) else _search

    def draft(results: Sequence[Result], slots: int, seed: int) -> list[Drafted]:
        own_precision = torch.autocast(
            plain.device.type, enabled=one is _search and plain.device.type == "cuda"
        )
        with steady_attention(), own_precision:
            return [one(plain, result, slots, seed) for result in results]

    plain.draft = draft
    return plain


def _search(commenter: Commenter, result: Result, slots: int, seed: int) -> Drafted:
    """One article and topic at a time."""
    network, decoding = commenter.network, commenter.config.decoding
    sources = [commenter.source(result)]
    batch = commenter.batch(sources)
    memory, shortlist = network.encode(batch), fast.shortlist_for(commenter, batch)
    topics, focus = fast.steer(commenter, sources, memory, slots, seed)
    each = [
        beam_search(network, memory, commenter.topic_vectors[topic], part, shortlist, decoding)
        for topic, part in zip(topics.split(1, 1), focus.split(1, 1), strict=True)
    ]
    found = Found(*(torch.cat([vars(one)[name] for one in each], 1) for name in vars(each[0])))
    return fast.as_drafts(commenter, sources, batch, topics, focus, found)[0]


def _generate(model: Fluent, result: Result, slots: int, seed: int) -> Drafted:
    """transformers' `generate`, on one article's drafts as a batch."""
    language, decoding = model.language, model.config.decoding
    stories = [read_story(result.title, result.sentences or [], model.config)]
    asked = fluent.brief(model, stories, slots, seed)
    inputs = torch.cat([language.inputs[asked.prompts[0]].expand(slots, -1, -1), asked.cues], 1)
    output = language.model.generate(
        inputs_embeds=inputs,
        attention_mask=torch.ones_like(inputs[..., 0], dtype=torch.long),
        do_sample=True,
        temperature=decoding.temperature,
        top_k=decoding.top_k,
        max_new_tokens=decoding.max_tokens,
        eos_token_id=language.end,
        pad_token_id=language.end,
        output_logits=True,
        return_dict_in_generate=True,
    )
    chances = torch.stack(output.logits, 1).log_softmax(2).gather(2, output.sequences[..., None])
    written, scores = [], []
    for ids, own in zip(output.sequences.tolist(), chances, strict=True):
        length = ids.index(language.end) if language.end in ids else 0
        written.append(ids[:length])
        scores.append(own[: length + 1].mean().exp().item() if length else 0.0)
    return fluent.as_drafts(model, stories, asked, written, scores)[0]


def plain_profiler(profiler: Profiler) -> Profiler:
    """The same windows through the stock encoder, one at a time in single precision."""
    backbone = profiler.config.backbone
    assert backbone and profiler.features
    model, _ = load_pretrained(backbone.name, backbone.revision, num_hidden_layers=backbone.layers)
    plain: Any = copy.copy(profiler)
    plain.features = partial(_encode, profiler, model.to(profiler.device))
    return plain


def _encode(
    profiler: Profiler, model: Any, articles: Sequence[Sequence[str]], device: torch.device
) -> list[Features]:
    assert profiler.config.backbone and profiler.features
    found = []
    for texts in articles:
        windows, lengths = profiler.features.windows(texts, device)
        vectors: list[Tensor] = []
        for ids, own in windows:
            with torch.autocast(device.type, enabled=False), steady_attention():
                states = model(torch.tensor([ids], device=device), output_hidden_states=True)
            layers = torch.cat(states.hidden_states[-profiler.config.backbone.averaged :])
            vectors.append(layers.mean(0)[-own - 1 : -1].half())
        found.append(Features(torch.cat(vectors), lengths))
    return found
