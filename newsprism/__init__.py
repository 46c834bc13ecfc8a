"""Sentence roles and comment candidates for news at corpus scale."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from newsprism.models.article import Article, Result
from newsprism.models.errors import NewsprismError

if TYPE_CHECKING:
    from newsprism.api import Analyzer
    from newsprism.batch import analyze_dataset, score
    from newsprism.results import read_results

__all__ = [
    "Analyzer",
    "Article",
    "NewsprismError",
    "Result",
    "analyze_dataset",
    "read_results",
    "score",
]

# Imported on first use, so that `import newsprism` loads neither torch nor Ray.
_LAZY = {"Analyzer": "api", "analyze_dataset": "batch", "score": "batch", "read_results": "results"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'newsprism' has no attribute {name!r}")
    return getattr(import_module(f"newsprism.{_LAZY[name]}"), name)
