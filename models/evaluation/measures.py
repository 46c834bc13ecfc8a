"""Whether comments are about their own article (Match, Copied, Stock), and how they spread."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean

import torch
from torch import Tensor
from torch.nn import functional

from newsprism.models.article import Result
from newsprism.models.hub import load_pretrained
from newsprism.models.text.runs import is_copied, runs, spoken
from newsprism.models.text.words import split_words

# It only measures. Nothing is trained or ranked with it.
JUDGE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MATCH_CHARACTERS = 500

_OPENING = re.compile(r"[\u3400-\u9fff]|[a-z\d'’]+")
_RIVALS = 19
_JUDGE_BATCH, _JUDGE_TOKENS = 32, 128


class Judge:
    def __init__(self, name: str = JUDGE) -> None:
        self._model, self._tokenizer = load_pretrained(name)

    @torch.no_grad()
    def embed(self, texts: Sequence[str]) -> Tensor:
        """Unit vectors, each the mean of a text's token states: [texts, width]."""
        vectors = torch.zeros(len(texts), self._model.config.hidden_size)
        order = torch.tensor([len(text) for text in texts]).argsort()
        for batch in order.split(_JUDGE_BATCH):
            inputs = self._tokenizer(
                [texts[at] for at in batch.tolist()],
                padding=True,
                truncation=True,
                max_length=_JUDGE_TOKENS,
                return_tensors="pt",
            )
            states = self._model(**inputs).last_hidden_state
            vectors[batch] = (states * inputs["attention_mask"][..., None]).sum(1)
        return functional.normalize(vectors)


def match(articles: Tensor, comments: Tensor, owners: Sequence[int]) -> float:
    """The share of comments whose own article is the nearest of 20, by these unit vectors."""
    generator, hits = random.Random(0), []
    for row, owner in zip((comments @ articles.T).tolist(), owners, strict=True):
        others = row[:owner] + row[owner + 1 :]
        rivals = generator.sample(others, min(_RIVALS, len(others)))
        hits.append(all(row[owner] > rival for rival in rivals))
    return fmean(hits)


def copied(articles: Sequence[str], comments: Sequence[Sequence[str]]) -> float:
    """The share of comments that are mostly their article's own words. Comments go by article."""
    verdicts = []
    for article, own in zip(articles, comments, strict=True):
        found = runs(split_words(article.lower()))
        verdicts += [is_copied(split_words(text.lower()), found) for text in own]
    return fmean(verdicts)


def stock(titles: Sequence[str], comments: Sequence[Sequence[str]]) -> float:
    """The share of comments that also stand under another article, with title words masked."""
    places: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for index, (title, own) in enumerate(zip(titles, comments, strict=True)):
        masked = set(split_words(title.lower()))
        for text in own:
            frame: list[str] = []
            for word in spoken(split_words(text.lower())):
                if word not in masked or frame[-1:] != [""]:  # a name of any length is one gap
                    frame.append("" if word in masked else word)
            places[tuple(frame)].append(index)
    shared = sum(len(owners) for owners in places.values() if len(set(owners)) > 1)
    return shared / sum(map(len, places.values()))


def frames(comments: Sequence[str]) -> float:
    """The share that start with one of their ten commonest openings, of three words or Chinese
    characters."""
    openings = Counter(tuple(_OPENING.findall(text.lower())[:3]) for text in comments)
    return sum(count for _, count in openings.most_common(10)) / len(comments)


def reach(results: Sequence[Result]) -> float:
    """The share of comments whose evidence all lies beyond the first third of the sentences."""
    return fmean(
        3 * min(comment.evidence, default=0) >= len(result.sentences or ())
        for result in results
        for comment in result.comments or ()
    )


def served(results: Sequence[Result]) -> float:
    """The share of permitted articles that have two comments or more."""
    permitted = (result for result in results if result.withheld in (None, "no_good_candidate"))
    return fmean(len(result.comments or ()) >= 2 for result in permitted)
