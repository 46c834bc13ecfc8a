"""Each model as one would first write it. Benchmarks time these, and parity tests compare them."""

import copy
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor, nn

from newsprism.models.adapter import Adapter
from newsprism.models.article import Result
from newsprism.models.commenter.drafts import Draft, Order
from newsprism.models.commenter.planner.model import Planner
from newsprism.models.commenter.writers.fast import drafting as fast
from newsprism.models.commenter.writers.fast.model import Fast
from newsprism.models.commenter.writers.fast.search import Beams, beam_search
from newsprism.models.commenter.writers.fast.sifting import Drafted
from newsprism.models.commenter.writers.fast.writer import FastWriter
from newsprism.models.commenter.writers.fluent.backbone import LanguageModel
from newsprism.models.commenter.writers.fluent.writer import FluentWriter
from newsprism.models.devices import steady_attention
from newsprism.models.hub import load_pretrained
from newsprism.models.packing import merge
from newsprism.models.profiler.features import Features, layers_of
from newsprism.models.profiler.model import Profiler


def merge_adapter(adapter: Adapter, layers: nn.ModuleList) -> None:
    for linear, update in adapter.updates(layers).items():
        merge(linear, update)


class PlainFast(FastWriter):
    """The same weights and the same choice among drafts, with the whole vocabulary."""

    def __init__(self, model: Fast, planner: Planner) -> None:
        super().__init__(copy.copy(model), planner)
        decoding = model.config.decoding.model_copy(update={"shortlist": None})
        self.model.config = model.config.model_copy(update={"decoding": decoding})

    def draft(self, results: Sequence[Result], slots: int, seed: int) -> list[Drafted | None]:
        return [_search(self.model, result, slots, seed) for result in results]


def _search(commenter: Fast, result: Result, slots: int, seed: int) -> Drafted:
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
    found = Beams(*(torch.cat([vars(one)[name] for one in each], 1) for name in vars(each[0])))
    return fast.as_drafts(commenter, sources, batch, topics, focus, found)[0]


class PlainFluent(FluentWriter):
    """transformers' `generate` on each brief, with no critic."""

    @cached_property
    def _language(self) -> LanguageModel:
        language = LanguageModel(self.model.config.backbone, self.model.device)
        language.model.set_attn_implementation("sdpa")
        merge_adapter(self.model.network.adapter, language.layers)
        return language

    def draft(self, orders: Sequence[Order]) -> list[list[Draft]]:
        return [list(self._generate(order)) for order in orders]

    def _generate(self, order: Order) -> Iterator[Draft]:
        language, decoding, prompt = self._language, self.decoding, self.prompt(order)
        opening, *briefs = language.encode([prompt.opening, *prompt.briefs])
        for brief, ids in zip(order.briefs, briefs, strict=True):
            inputs = torch.tensor([language.opening + opening + ids], device=language.device)
            with steady_attention():
                written = language.model.generate(
                    inputs.expand(decoding.drafts_per_brief, -1),
                    do_sample=True,
                    temperature=decoding.temperature,
                    top_k=decoding.top_k,
                    max_new_tokens=decoding.max_tokens,
                    eos_token_id=language.end,
                    pad_token_id=language.end,
                )
            for own in written[:, inputs.shape[1] :].tolist():
                text = language.tokenizer.decode(own, skip_special_tokens=True).strip()
                yield Draft(
                    text * (language.end in own), brief.topic, brief.focus, 1, [brief.focus]
                )


def plain_profiler(profiler: Profiler) -> Profiler:
    """The same windows through the stock encoder, one at a time in single precision."""
    backbone = profiler.config.backbone
    assert backbone and profiler.features
    model, _ = load_pretrained(backbone.name, backbone.revision, num_hidden_layers=backbone.layers)
    if profiler.network.adapter:
        merge_adapter(profiler.network.adapter, layers_of(model))
    plain: Any = copy.copy(profiler)
    plain.features = partial(_encode, profiler, model.to(profiler.device))
    return plain


def _encode(
    profiler: Profiler,
    model: Any,
    articles: Sequence[Sequence[str]],
    device: torch.device,
    _: object,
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
