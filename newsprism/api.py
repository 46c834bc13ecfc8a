"""The public Analyzer."""

from typing import Any

from newsprism.models import analyzer
from newsprism.models.settings import Settings
from newsprism.runtime.model_folders import localize, make_settings


class Analyzer(analyzer.Analyzer):
    """Labels sentences and drafts comments in this process, without Ray.

    >>> Analyzer(tasks=["profile"]).analyze([Article(title="...", body="...")])

    `profiler`, `commenter` and `guard` name a bundled model, or a model folder on disk or on S3.
    `block_list` is a file in either place, or a list of words and phrases.
    """

    def _settings(self, **options: Any) -> Settings:
        return make_settings(**options)

    def _resolve(self, settings: Settings) -> Settings:
        return localize(settings)
