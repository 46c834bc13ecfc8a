"""The one path from articles to results, for batch jobs, endpoints and the command line."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any, Self

import torch

from newsprism.models import catalog
from newsprism.models.article import LANGUAGES, Article, Notice, Result
from newsprism.models.commenter.model import Commenter
from newsprism.models.commenter.predictor import draft_comments
from newsprism.models.errors import UsageError
from newsprism.models.preparation import prepare
from newsprism.models.profiler.model import Profiler
from newsprism.models.profiler.predictor import label_articles
from newsprism.models.settings import TASKS, Settings


class Analyzer:
    """Labels sentences and drafts comments. Each model loads when it is first needed.

    `profiler` and `commenter` name a bundled model or a model folder. A result depends on its
    article and these arguments, and not on the other articles of the call.
    """

    def __init__(
        self,
        *,
        profiler: str = Settings.profiler,
        commenter: str = Settings.commenter,
        tasks: Sequence[str] = TASKS,
        comments: int = Settings.comments,
        seed: int = Settings.seed,
        device: str = "cpu",
    ) -> None:
        asked = tuple(tasks.split(",") if isinstance(tasks, str) else tasks)
        self.settings = self._resolve(Settings(profiler, commenter, asked, comments, seed))
        self.models = catalog.model_ids(self.settings)
        self._device = _usable_device(device)

    @classmethod
    def from_settings(cls, settings: Settings, device: str = "cpu") -> Self:
        return cls(**asdict(settings), device=device)

    def analyze(self, articles: Iterable[Article | Mapping[str, Any]]) -> list[Result]:
        """One result for each article, in order. A mapping gives an Article's fields."""
        results = self.profile(articles)
        if "comment" in self.settings.tasks:
            results = self.comment(results)
        if "profile" not in self.settings.tasks:
            results = [replace(result, sentences=None) for result in results]
        return results

    def profile(self, articles: Iterable[Article | Mapping[str, Any]]) -> list[Result]:
        """The first step of `analyze`: results with sentences and no comments."""
        if isinstance(articles, Article | Mapping | str):
            raise UsageError("articles must be a list of Articles; put a single one in a list.")
        prepared = [prepare(_as_article(article)) for article in articles]
        for result, _ in prepared:
            result.sentences = []
            result.models["profiler"] = self.models["profiler"]
            if result.lang in LANGUAGES and not {None, result.lang} & self._profilers.keys():
                message = f"This profiler does not read the language {result.lang}."
                result.warnings.append(Notice("unsupported_language", message))
        for lang, profiler in self._profilers.items():
            own = [(result, split) for result, split in prepared if lang in (None, result.lang)]
            with torch.inference_mode():
                labelled = label_articles(profiler, [split for _, split in own])
            for (result, _), sentences in zip(own, labelled, strict=True):
                result.sentences = sentences
        return [result for result, _ in prepared]

    def comment(
        self, results: Sequence[Result], comments: int | None = None, seed: int | None = None
    ) -> list[Result]:
        """The second step of `analyze`: copies of profiled results, with comments added."""
        settings = replace(
            self.settings,
            comments=self.settings.comments if comments is None else comments,
            seed=self.settings.seed if seed is None else seed,
        )
        commenters = self._commenters
        models = {"commenter": self.models["commenter"]}
        commented = [
            replace(r, comments=[], withheld="unsupported_language", models=r.models | models)
            for r in results
        ]
        for lang, commenter in commenters.items():
            own = [r for r in commented if r.lang == lang and not _is_unread(r)]
            with torch.inference_mode():
                drafts = draft_comments(commenter, own, settings.comments, settings.seed)
            for result, (drafted, withheld) in zip(own, drafts, strict=True):
                result.comments, result.withheld = drafted, withheld
                if 0 < len(drafted) < settings.comments:
                    message = f"Only {len(drafted)} drafts differed enough from each other."
                    result.warnings = [*result.warnings, Notice("fewer_comments", message)]
        return commented

    def load(self, task: str | None = None) -> None:
        """Load one task's model now, or every model that `analyze` will need."""
        if task in (None, "profile"):
            self.profile([Article(body="The ferry is back in service.", lang="en")])
            for profiler in self._profilers.values():
                profiler.warm_up()
        if task == "comment" or (task is None and "comment" in self.settings.tasks):
            for commenter in self._commenters.values():
                commenter.warm_up()

    def _resolve(self, settings: Settings) -> Settings:
        """A subclass may fetch models from elsewhere, and name their local folders."""
        return settings

    @cached_property
    def _profilers(self) -> dict[str | None, Profiler]:
        """By language; None stands for both. A backbone loads with its language's first article."""
        loaded = map(Profiler.load, catalog.locate("profiler", self.settings.profiler))
        return {model.config.lang: model.for_prediction().to(self._device) for model in loaded}

    @cached_property
    def _commenters(self) -> dict[str, Commenter]:
        name = self.settings.commenter
        loaded = [Commenter.load(folder) for folder in catalog.locate("commenter", name)]
        self.models["commenter"] = self.models["commenter"] or catalog.model_id("commenter", name)
        return {model.config.lang: model.to(self._device) for model in loaded}


def _is_unread(result: Result) -> bool:
    return any(notice.code == "unsupported_language" for notice in result.warnings)


def _usable_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
    except RuntimeError as error:
        raise UsageError(f"device must be cpu, cuda or cuda:N, not {name!r}.") from error
    if device.type == "cuda" and not torch.cuda.is_available():
        raise UsageError("a GPU was asked for, and torch finds none on this machine.")
    return device


def _as_article(given: Article | Mapping[str, Any]) -> Article:
    if isinstance(given, Article):
        return given
    if isinstance(given, Mapping):
        return Article.from_fields(given)
    raise UsageError(f"expected an Article, such as Article(body=...), not {type(given).__name__}.")
