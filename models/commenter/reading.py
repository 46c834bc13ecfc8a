"""Rows of training data, profiled and screened by the guard, for either kind of commenter."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Any

from newsprism.models import catalog
from newsprism.models.article import Result, Sentence
from newsprism.models.commenter.config import Screening
from newsprism.models.commenter.corpus import (
    COMMENT_FIELDS,
    Verdicts,
    comment_texts,
    parse_row,
    targets,
)
from newsprism.models.guard.model import Guard
from newsprism.models.guard.policy import Policy
from newsprism.models.preparation import prepare
from newsprism.models.profiler.model import Profiler
from newsprism.models.profiler.predictor import label_articles
from newsprism.models.settings import Settings


@dataclass
class Commented:
    """An article's comments, cut to what will be learned of them."""

    title: str
    sentences: list[Sentence]
    by_readers: Verdicts
    by_models: Verdicts


class CommentedReader:
    def __init__(
        self, profiler: str, lang: str, screening: Screening, words: int, whole: bool
    ) -> None:
        self._lang, self._cut = lang, (words, whole)
        self._labeller = Profiler.load(catalog.locate_for("profiler", profiler, lang))
        self._labeller.for_prediction()
        self._policy = None
        if screening != "rules":
            guard = Guard.load(catalog.locate_for("guard", Settings.guard, None))
            self._policy = Policy(guard, allow_sensitive=screening == "comments")

    def __call__(self, row: Mapping[str, Any]) -> Commented | None:
        """None for an article in another language, without comments, or withheld."""
        result, split = prepare(parse_row(row)[0])
        texts = {name: comment_texts(row, name) for name in COMMENT_FIELDS}
        if result.lang != self._lang or not any(texts.values()):
            return None
        (result.sentences,) = label_articles(self._labeller, [split])
        if self._policy and self._policy.withheld([result])[0]:
            return None
        real, *made = (
            dict.fromkeys(self._usable(texts[n], result), v) for n, v in COMMENT_FIELDS.items()
        )
        by_models = {text: verdict for own in made for text, verdict in own.items()}
        return Commented(result.title, result.sentences, real, by_models)

    def _usable(self, comments: list[str], result: Result) -> list[str]:
        cut = targets(comments, self._lang, *self._cut)
        return list(compress(cut, self._policy.allows(cut, result))) if self._policy else cut
