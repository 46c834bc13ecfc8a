"""The public Analyzer."""

from collections.abc import Iterable, Mapping
from typing import Any

from newsprism.models import analyzer
from newsprism.models.article import Article, Result
from newsprism.models.settings import Settings
from newsprism.runtime.model_folders import localize, make_settings


class Analyzer(analyzer.Analyzer):
    """Labels sentences and drafts comments in this process, without Ray.

    >>> Analyzer(tasks=["profile"]).analyze([Article(title="...", body="...")])

    The keywords are the commands' options. `profiler`, `commenter`, `planner` and `guard` name a
    bundled model, or a model folder on disk or on S3. `style` is a file in either place, and
    `block_list` a file or a list of words and phrases.
    """

    def profile(self, articles: Iterable[Article | Mapping[str, Any]]) -> list[Result]:
        """It also takes a pandas or Arrow table, whose columns are found as a file's are."""
        if hasattr(articles, "to_pylist") or hasattr(articles, "notna"):
            from newsprism.runtime.readers import to_articles

            articles = to_articles(articles)
        return super().profile(articles)

    def _settings(self, **options: Any) -> Settings:
        return make_settings(**options)

    def _resolve(self, settings: Settings) -> Settings:
        return localize(settings)
