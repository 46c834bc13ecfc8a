"""The `fast` profiler's network in NumPy, for prediction on a CPU.

It gives the answers of network.py. Importing torch alone takes longer than a thousand articles.
"""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
from numpy import ndarray as Array

from newsprism.models import bundle
from newsprism.models.profiler.config import ProfilerConfig
from newsprism.models.profiler.readable import Passage, in_chinese, readable
from newsprism.models.profiler.subwords import Subwords, load_tokenizer, places

_POOLED_TEXTS = 16  # so that their words' states stay in the cache


class FoldedProfiler:
    """A batch's sentences lie end to end, and `sizes` has the number in each group of them."""

    device = "cpu"

    @staticmethod
    def serves(config: ProfilerConfig) -> bool:
        return config.word_encoder == "convolution" and config.has_pointer and not config.backbone

    def __init__(self, folder: Path, config: ProfilerConfig) -> None:
        self.config, self._subwords = config, Subwords(load_tokenizer(folder))
        weights = {k: v.astype(np.float32) for k, v in bundle.read_weights(folder).items()}
        # What each subword adds before, at and after a place, and last what no word adds.
        table = np.pad(weights.pop("encoder.table.weight"), ((0, 1), (0, 0)))
        parts = np.hsplit(weights["encoder.word_encoder.linear.weight"], 3)
        self._before, self._own, self._after = (table @ part.T for part in parts)
        self._own += weights["encoder.word_encoder.linear.bias"]
        self._weights = {key: np.ascontiguousarray(value.T) for key, value in weights.items()}

    def warm_up(self) -> None:
        self.predict([("Ferry returns", ["The ferry is back in service."])])

    def predict(self, passages: Sequence[Passage]) -> tuple[Array, Array, Array]:
        config, sizes = self.config, np.array([len(sentences) for _, sentences in passages])
        texts = (readable([title, *sentences], config.simplify) for title, sentences in passages)
        local = self._pool_words(*self._subwords(list(chain.from_iterable(texts))))
        sentences = self._in_context(local, sizes + 1)
        scores = self._mlp("sentence_attention", sentences)[:, 0]
        documents = _pool(sentences, scores, sizes)
        starts = self._segment(sentences, documents, sizes)
        spans = np.diff(np.flatnonzero(starts), append=len(starts))
        topic = _pool(sentences, scores, spans).repeat(spans, 0)
        document = documents.repeat(sizes, 0)
        features = [sentences - topic, sentences * topic, topic - document, topic * document]
        logits = self._mlp("classifier", np.hstack(features))
        chinese = config.chinese_temperature or config.temperature
        logits /= np.where(in_chinese(passages), chinese, config.temperature)[:, None]
        odds = np.exp(logits - logits.max(1, keepdims=True))
        speech = self._linear("speech", sentences)[:, 0] > 0
        return odds / odds.sum(1, keepdims=True), speech, starts

    def _pool_words(self, words: Array, lengths: Array) -> Array:
        edges, pooled = np.append(0, lengths.cumsum()), []
        before, after = np.roll(words, 1), np.roll(words, -1)
        before[edges[:-1]] = after[edges[1:] - 1] = len(self._own) - 1
        for first in range(0, len(lengths), _POOLED_TEXTS):
            sizes = lengths[first : first + _POOLED_TEXTS]
            own = slice(edges[first], edges[first + len(sizes)])
            states = self._own.take(words[own], 0)
            states += self._before.take(before[own], 0)
            states += self._after.take(after[own], 0)
            np.maximum(states, np.zeros_like(states[0]), out=states)
            pooled.append(_pool(states, self._mlp("encoder.word_attention", states)[:, 0], sizes))
        return np.vstack(pooled)

    def _in_context(self, local: Array, sizes: Array) -> Array:
        """S^C. Each article's title comes first in `local`, and is left out of the result."""
        weights, (articles, numbers) = self._weights, places(sizes)
        local -= local.mean(1, keepdims=True)
        local /= np.sqrt(np.square(local).mean(1, keepdims=True) + 1e-5)
        local = local * weights["encoder.norm.weight"] + weights["encoder.norm.bias"]
        local += weights["encoder.position.weight"].T.take(numbers, 0, mode="clip")
        context = []
        for way, steps in (("forwards", numbers), ("backwards", sizes[articles] - 1 - numbers)):
            name = f"encoder.context.{way}.0.{{}}_l0"
            inputs = np.zeros((sizes.max(), len(sizes), 2 * local.shape[1]), np.float32)
            inputs[steps, articles] = self._gates(name, local)
            states = np.zeros((len(inputs) + 1, len(sizes), local.shape[1] // 2), np.float32)
            memory = states[0]
            for step, gates in enumerate(inputs):
                states[step + 1], memory = self._cell(name, gates, states[step], memory)
            context.append(states[steps + 1, articles])
        return (np.hstack(context) + local)[numbers > 0]

    def _segment(self, sentences: Array, state: Array, sizes: Array) -> Array:
        """The pointer's greedy choice: true for each sentence that begins a subtopic."""
        keys, ends = self._linear("pointer.sentence_projection", sentences), sizes.cumsum()
        keys = np.vstack([keys, self._weights["pointer.sentinel"]])
        by_product, by_difference = np.split(self._weights["pointer.score.weight"][:, 0], 2)
        starts, at, memory = np.zeros(len(sentences), bool), ends - sizes, np.zeros_like(state)
        while len(at):
            starts[at] = True
            gates = self._gates("pointer.cell.{}", sentences[at])
            state, memory = self._cell("pointer.cell.{}", gates, state, memory)
            rows, steps = places(choices := ends - at)  # each later sentence, then the sentinel
            later = at[rows] + steps + 1
            later[choices.cumsum() - 1] = -1
            key, query = keys.take(later, 0), self._linear("pointer.state_projection", state)[rows]
            scores = np.full((len(at), choices.max()), -np.inf, np.float32)
            scores[rows, steps] = (
                np.tanh(key * query) @ by_product + np.tanh(key - query) @ by_difference
            )
            going = (at := at + scores.argmax(1) + 1) < ends
            at, ends, state, memory = at[going], ends[going], state[going], memory[going]
        return starts

    def _gates(self, name: str, inputs: Array) -> Array:
        gates = inputs @ self._weights[name.format("weight_ih")]
        gates += self._weights[name.format("bias_ih")] + self._weights[name.format("bias_hh")]
        return gates

    def _cell(self, name: str, gates: Array, state: Array, memory: Array) -> tuple[Array, Array]:
        """One step of an LSTM, from the `_gates` of its input."""
        gates, size = gates + state @ self._weights[name.format("weight_hh")], state.shape[1]
        sigmoid = np.tanh(gates * 0.5) * 0.5 + 0.5
        new = sigmoid[:, :size] * np.tanh(gates[:, 2 * size : 3 * size])
        memory = sigmoid[:, size : 2 * size] * memory + new
        return sigmoid[:, 3 * size :] * np.tanh(memory), memory

    def _linear(self, name: str, inputs: Array) -> Array:
        return inputs @ self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"]

    def _mlp(self, name: str, inputs: Array) -> Array:
        return self._linear(f"{name}.2", np.tanh(self._linear(f"{name}.0", inputs)))


def _pool(states: Array, scores: Array, sizes: Array) -> Array:
    """`attention_pool`, as one product."""
    firsts, groups = sizes.cumsum() - sizes, np.arange(len(sizes)).repeat(sizes)
    odds = np.exp(scores - np.maximum.reduceat(scores, firsts)[groups])
    weights = np.zeros((len(sizes), len(states)), np.float32)
    weights[groups, np.arange(len(states))] = odds / np.add.reduceat(odds, firsts)[groups]
    return weights @ states
