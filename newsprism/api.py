"""The public Analyzer."""

from collections.abc import Iterable, Mapping
from typing import Any

from newsprism.models.analyzer import LocalAnalyzer
from newsprism.models.article import Article, Result
from newsprism.runtime.model_folders import localize, make_settings


class Analyzer(LocalAnalyzer):
    """Labels sentences and drafts comments in this process, without Ray.

    >>> Analyzer(tasks=["profile"]).analyze([Article(title="...", body="...")])

    The keywords are the commands' options. `profiler`, `commenter`, `planner` and `guard` name a
    bundled model, or a model folder on disk or on S3. `style` is a file in either place, and
    `block_list` a file or a list of words and phrases.
    """

    def __init__(self, *, device: str = "cpu", **options: Any) -> None:
        super().__init__(localize(make_settings(**options)), device)

    def profile(self, articles: Iterable[Article | Mapping[str, Any]]) -> list[Result]:
        """It also takes a pandas or Arrow table, whose columns are found as a file's are."""
        if hasattr(articles, "column_names") or hasattr(articles, "itertuples"):
            from newsprism.runtime.readers import to_articles

            articles = to_articles(articles)
        return super().profile(articles)
