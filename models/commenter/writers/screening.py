"""Rows of training data, profiled and screened by the guard, for either kind of commenter."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from newsprism.models import catalog
from newsprism.models.article import LANGUAGES, Result
from newsprism.models.commenter.rows import COMMENT_FIELDS, given_comments, parse_row
from newsprism.models.guard.model import Guard
from newsprism.models.guard.policy import Policy
from newsprism.models.preparation import prepare
from newsprism.models.profiler.model import Profiler
from newsprism.models.profiler.predictor import label_articles
from newsprism.models.settings import Settings

# What training leaves out: comments that break a rule; those that the guard drops too; or
# also the articles that it withholds.
Screening = Literal["rules", "comments", "articles"]


class Screener:
    def __init__(self, profiler: str, lang: str | None, screening: Screening) -> None:
        """`lang` is None for all that the profiler reads."""
        folders = catalog.locate("profiler", profiler)
        folders = [catalog.locate_for("profiler", profiler, lang)] if lang else folders
        self._labellers = {
            own: model
            for model in (Profiler.load(folder).for_prediction() for folder in folders)
            for own in ([lang] if lang else LANGUAGES)
            if model.config.lang in (None, own)
        }
        self._policy = None
        if screening != "rules":
            guard = Guard.load(catalog.locate_for("guard", Settings.guard, None))
            self._policy = Policy(guard, allow_sensitive=screening == "comments")

    def article(self, row: Mapping[str, Any]) -> Result | None:
        """Profiled. None for an article in another language, without comments, or withheld."""
        result, split = prepare(parse_row(row)[0])
        comments = [each for name in COMMENT_FIELDS for each in given_comments(row, name)]
        if result.lang not in self._labellers or not comments:
            return None
        (result.sentences,) = label_articles(self._labellers[result.lang], [split])
        return None if self._policy and self._policy.withheld([result])[0] else result

    def allows(self, comments: Sequence[str], result: Result) -> list[bool]:
        return self._policy.allows(comments, result) if self._policy else [True] * len(comments)
