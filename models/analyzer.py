"""The one path from articles to results, for batch jobs, endpoints and the command line."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from newsprism.models import catalog
from newsprism.models.article import LANGUAGES, Article, Notice, Result
from newsprism.models.commenter.drafter import Drafter
from newsprism.models.commenter.model import Commenter
from newsprism.models.commenter.predictor import draft_comments
from newsprism.models.devices import predicting, usable_device
from newsprism.models.errors import UsageError
from newsprism.models.fluent.model import Fluent
from newsprism.models.guard.model import Guard
from newsprism.models.guard.policy import Policy
from newsprism.models.preparation import prepare
from newsprism.models.profiler.model import Profiler
from newsprism.models.profiler.predictor import label_articles
from newsprism.models.settings import Settings


class Analyzer:
    """Labels sentences and drafts comments. Each model loads when it is first needed.

    It takes the keywords of `Settings.from_options`. A result depends on its article and these,
    and not on the other articles of the call.
    """

    def __init__(self, *, device: str = "cpu", **options: Any) -> None:
        self._start(self._settings(**options), device)

    @classmethod
    def from_settings(cls, settings: Settings, device: str = "cpu") -> Self:
        analyzer = cls.__new__(cls)
        analyzer._start(settings, device)
        return analyzer

    def _start(self, settings: Settings, device: str) -> None:
        self.settings = self._resolve(settings)
        self.models = catalog.model_ids(self.settings)
        self._device = usable_device(device)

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
            with predicting(self._device):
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
        commenters, policy = self._commenters, self.policy
        models = {kind: self.models[kind] for kind in ("commenter", "guard")}
        commented = [
            replace(r, comments=[], withheld="unsupported_language", models=r.models | models)
            for r in results
        ]
        for lang, (commenter, model_id) in commenters.items():
            own = [r for r in commented if r.lang == lang and not _is_unread(r)]
            for result, verdict in zip(own, policy.withheld(own), strict=True):
                result.withheld, result.withheld_confidence = verdict or (None, None)
                result.models["commenter"] = model_id
            own = [result for result in own if result.withheld is None]
            with predicting(self._device):
                drafts = draft_comments(commenter, own, settings.comments, settings.seed, policy)
            for result, (drafted, withheld) in zip(own, drafts, strict=True):
                result.comments, result.withheld = drafted, withheld
                if 0 < len(drafted) < settings.comments:
                    message = f"Only {len(drafted)} of the drafts were sound and unlike the others."
                    result.warnings = [*result.warnings, Notice("fewer_comments", message)]
        return commented

    def load(self, task: str | None = None) -> None:
        """Load one task's model now, or every model that `analyze` will need."""
        if task in (None, "profile"):
            self.profile([Article(body="The ferry is back in service.", lang="en")])
            for profiler in self._profilers.values():
                profiler.warm_up()
        if task == "comment" or (task is None and "comment" in self.settings.tasks):
            for commenter, _ in self._commenters.values():
                commenter.warm_up()
            _ = self.policy

    @property
    def commenters(self) -> dict[str, Drafter[Any]]:
        """The loaded commenter of each language."""
        return {lang: commenter for lang, (commenter, _) in self._commenters.items()}

    def _settings(self, **options: Any) -> Settings:
        return Settings.from_options(**options)

    def _resolve(self, settings: Settings) -> Settings:
        """A subclass may fetch models from elsewhere, and name their local folders."""
        return settings

    @cached_property
    def _profilers(self) -> dict[str | None, Profiler]:
        """By language; None stands for both. A backbone loads with its language's first article."""
        loaded = map(Profiler.load, catalog.locate("profiler", self.settings.profiler))
        return {model.config.lang: model.for_prediction().to(self._device) for model in loaded}

    @cached_property
    def _commenters(self) -> dict[str, tuple[Drafter[Any], str | None]]:
        """By language, each with its id. A backbone loads with its language's first article."""
        name = self.settings.commenter
        self.models["commenter"] = self.models["commenter"] or catalog.model_id("commenter", name)
        folders = catalog.locate("commenter", name)
        ids = dict.fromkeys(folders, self.models["commenter"])
        ids |= {
            folder: catalog.model_id("commenter", "fast") for folder in catalog.stand_ins(folders)
        }
        loaded = ((load_commenter(folder).for_prediction(), own) for folder, own in ids.items())
        return {model.config.lang: (model.to(self._device), own) for model, own in loaded}

    @cached_property
    def policy(self) -> Policy:
        """The guard, as these settings apply it. It is small, and stays on the CPU."""
        settings = self.settings
        guard = Guard.load(catalog.locate_for("guard", settings.guard, None))
        self.models["guard"] = self.models["guard"] or catalog.model_id("guard", settings.guard)
        return Policy(guard, settings.allow_sensitive, settings.block_list)


def load_commenter(folder: Path) -> Drafter[Any]:
    return (Fluent if catalog.backbone(folder, "commenter") else Commenter).load(folder)


def _is_unread(result: Result) -> bool:
    return any(notice.code == "unsupported_language" for notice in result.warnings)


def _as_article(given: Article | Mapping[str, Any]) -> Article:
    if isinstance(given, Article):
        return given
    if isinstance(given, Mapping):
        return Article.from_fields(given)
    raise UsageError(f"expected an Article, such as Article(body=...), not {type(given).__name__}.")
