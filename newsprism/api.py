"""The public Analyzer."""

from newsprism.models import analyzer
from newsprism.models.guard.block_list import BlockListSource
from newsprism.models.settings import Settings
from newsprism.runtime.model_folders import fetch_block_list, localize


class Analyzer(analyzer.Analyzer):
    """Labels sentences and drafts comments in this process, without Ray.

    >>> Analyzer(tasks=["profile"]).analyze([Article(title="...", body="...")])

    `profiler`, `commenter` and `guard` name a bundled model, or a model folder on disk or on S3.
    `block_list` is a file in either place, or a list of words and phrases.
    """

    def _read_block_list(self, given: BlockListSource) -> tuple[str, ...]:
        return fetch_block_list(given)

    def _resolve(self, settings: Settings) -> Settings:
        return localize(settings)
