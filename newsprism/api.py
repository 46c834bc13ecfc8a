"""The public Analyzer."""

from newsprism.models import analyzer
from newsprism.models.settings import Settings
from newsprism.runtime.model_folders import localize


class Analyzer(analyzer.Analyzer):
    """Labels sentences and drafts comments in this process, without Ray.

    >>> Analyzer(tasks=["profile"]).analyze([Article(title="...", body="...")])

    `profiler` and `commenter` name a bundled model, or a model folder on disk or on S3.
    """

    def _resolve(self, settings: Settings) -> Settings:
        return localize(settings)
