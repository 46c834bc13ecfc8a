"""The one path from articles to results, for batch jobs, endpoints and the command line.

A model's code is imported when it loads, so that the `fast` profiler starts without torch.
"""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from newsprism.models import catalog
from newsprism.models.article import COMMENT_NOTICES, LANGUAGES, Article, Notice, Result
from newsprism.models.commenter.planner.topics import check_topics
from newsprism.models.devices import usable_device
from newsprism.models.errors import UsageError
from newsprism.models.preparation import prepare
from newsprism.models.profiler.genre import not_a_report
from newsprism.models.profiler.predictor import Labeller, label_articles, load_labeller
from newsprism.models.settings import LLM, Settings
from newsprism.models.text.cleaning import replace_surrogates

if TYPE_CHECKING:
    import torch

    from newsprism.models.commenter.drafts import Usage, Writer
    from newsprism.models.commenter.planner.model import Planner
    from newsprism.models.commenter.predictor import Commenting, Wish
    from newsprism.models.guard.policy import Policy


class LocalAnalyzer:
    """Labels sentences and drafts comments, with models that are bundled or on this disk.

    Each model loads when it is first needed. A result depends on its article and the settings, and
    not on the other articles of the call.
    """

    def __init__(self, settings: Settings, device: str = "cpu") -> None:
        self.settings = settings
        self.models = catalog.model_ids(self.settings)
        self._device = device if device == "cpu" else str(usable_device(device))
        self._loading = threading.Lock()
        if "comment" in settings.tasks:
            check_topics(self.settings, ())

    def analyze(
        self,
        articles: Iterable[Article | Mapping[str, Any]],
        *,
        topics: Sequence[str] | None = None,
        exclude: Sequence[str] | None = None,
    ) -> list[Result]:
        """One result for each article, in order. A mapping gives an Article's fields."""
        results = self.profile(articles)
        if "comment" in self.settings.tasks:
            results = self.comment(results, topics=topics, exclude=exclude)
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
            labelled = label_articles(profiler, [split for _, split in own])
            for (result, _), sentences in zip(own, labelled, strict=True):
                result.sentences = sentences
                if notice := not_a_report(result.title, sentences):
                    result.warnings.append(notice)
        return [result for result, _ in prepared]

    def comment(
        self,
        results: Sequence[Result],
        comments: int | None = None,
        seed: int | None = None,
        topics: Sequence[str] | None = None,
        exclude: Sequence[str] | None = None,
    ) -> list[Result]:
        """The second step of `analyze`: copies of profiled results, with comments added.

        `topics` narrows the settings' own. `exclude` has comments already seen, and asks for
        others. With an endpoint, several threads may call this at once.
        """
        wish = self._wish(comments, seed, topics, exclude)
        commented, passed = self._guard(results)
        for writer, own in passed.items():
            self._commenting.add_comments(own, writer, wish)
        return commented

    def keep_earlier(self, new: Result, old: Result) -> Result:
        """`new`, which got no comments, with those of `old` that these settings still allow."""
        if self.policy.withheld([old])[0] or not (kept := self._commenting.still_allowed(old)):
            return new
        notice = Notice("earlier_comments", "No new draft was found, so the earlier ones stay.")
        return replace(
            new,
            comments=kept,
            withheld=None,
            warnings=[*new.warnings, notice],
            models=new.models | {"commenter": old.models["commenter"]},
        )

    def take_usage(self) -> Usage:
        """The LLM's `llm_calls`, `input_tokens` and `output_tokens` since this was last called."""
        writers = {writer for writer, _ in self.__dict__.get("_writers", {}).values()}
        return sum((writer.take_usage() for writer in writers), Counter())

    def estimate_usage(self, results: Sequence[Result]) -> Usage:
        """What `comment` would spend on profiled results if no draft were dropped. It makes no
        call."""
        passed, wish = self._guard(results)[1].items(), self._wish()
        return sum((self._commenting.estimate_usage(own, w, wish) for w, own in passed), Counter())

    def load(self, task: str | None = None) -> None:
        """Load one task's model now, or every model that `analyze` will need."""
        if task in (None, "profile"):
            self.profile([Article(body="The ferry is back in service.", lang="en")])
            for profiler in self._profilers.values():
                profiler.warm_up()
        if task == "comment" or (task is None and "comment" in self.settings.tasks):
            for writer in {writer for writer, _ in self._writers.values()}:
                writer.warm_up()
            _ = self._commenting

    def _wish(
        self,
        comments: int | None = None,
        seed: int | None = None,
        topics: Sequence[str] | None = None,
        exclude: Sequence[str] | None = None,
    ) -> Wish:
        from newsprism.models.commenter.predictor import Wish

        given: dict[str, Any] = {"comments": comments, "seed": seed, "topics": topics or None}
        asked = replace(self.settings, **{k: v for k, v in given.items() if v is not None})
        if isinstance(exclude, str) or not all(isinstance(text, str) for text in exclude or ()):
            raise UsageError("exclude must be a list of the comments' texts.")
        names = check_topics(self.settings, asked.topics) if asked.topics else ()
        return Wish(
            asked.comments, asked.seed, names, tuple(map(replace_surrogates, exclude or ()))
        )

    def _guard(self, results: Sequence[Result]) -> tuple[list[Result], dict[Writer, list[Result]]]:
        """Copies of the results, and by their writer those that are to get comments."""
        with self._loading:
            writers, _ = self._writers, self._commenting
        ids = {kind: self.models[kind] for kind in ("commenter", "guard")}
        copies = [
            replace(
                result,
                comments=[],
                withheld="unsupported_language",
                withheld_confidence=None,
                warnings=[
                    notice for notice in result.warnings if notice.code not in COMMENT_NOTICES
                ],
                models=result.models | ids,
            )
            for result in results
        ]
        known = [r for r in copies if r.lang in writers and not _is_unread(r)]
        passed: dict[Writer, list[Result]] = {}
        for result, verdict in zip(known, self.policy.withheld(known), strict=True):
            result.withheld, result.withheld_confidence = verdict or (None, None)
            writer, result.models["commenter"] = writers[result.lang]
            if not verdict:
                passed.setdefault(writer, []).append(result)
        return copies, passed

    @cached_property
    def _profilers(self) -> dict[str | None, Labeller]:
        """By language; None stands for both. A backbone loads with its language's first article."""
        folders = catalog.locate("profiler", self.settings.profiler)
        loaded = (load_labeller(folder, self._device) for folder in folders)
        return {model.config.lang: model for model in loaded}

    @cached_property
    def planners(self) -> dict[str, Planner]:
        """By language. They are small, and stay on the CPU."""
        from newsprism.models.commenter.planner.model import Planner

        loaded = map(Planner.load, catalog.locate("planner", self.settings.planner))
        return {planner.config.lang: planner for planner in loaded}

    @cached_property
    def _commenting(self) -> Commenting:
        from newsprism.models.commenter.predictor import Commenting

        return Commenting(self.planners, self.policy)

    @cached_property
    def _writers(self) -> dict[str, tuple[Writer, str]]:
        """By language, each with its id. A backbone loads with its language's first article."""
        settings, planners, device = self.settings, self.planners, usable_device(self._device)
        own = self.models["commenter"] = catalog.commenter_id(settings, settings.commenter)
        if settings.commenter == LLM:
            from newsprism.models.commenter.writers.llm.writer import LlmWriter, open_chat

            topics = {lang: planner.config.topics for lang, planner in planners.items()}
            writer = LlmWriter(open_chat(settings, device), settings.style, topics)
            return dict.fromkeys(planners, (writer, own))
        folders = catalog.locate("commenter", settings.commenter)
        ids = dict.fromkeys(folders, own)
        ids |= {f: catalog.commenter_id(settings, "fast") for f in catalog.stand_ins(folders)}
        return {
            lang: (writer, own)
            for folder, own in ids.items()
            for lang, writer in load_writers(folder, planners, device).items()
        }

    @cached_property
    def policy(self) -> Policy:
        """The guard, as these settings apply it. It is small, and stays on the CPU."""
        from newsprism.models.guard.model import Guard
        from newsprism.models.guard.policy import Policy

        settings = self.settings
        guard = Guard.load(catalog.locate_for("guard", settings.guard, None))
        self.models["guard"] = self.models["guard"] or catalog.model_id("guard", settings.guard)
        return Policy(guard, settings.allow_sensitive, settings.block_list)


def load_writers(
    folder: Path, planners: Mapping[str, Planner], device: torch.device
) -> dict[str, Writer]:
    """One for each of the folder's languages that has a planner. They share its weights."""
    from newsprism.models.commenter.writers.fast.model import Fast
    from newsprism.models.commenter.writers.fast.writer import FastWriter
    from newsprism.models.commenter.writers.fluent.model import Fluent
    from newsprism.models.commenter.writers.fluent.writer import FluentWriter

    known = catalog.language(folder, "commenter")
    own = {lang: planner for lang, planner in planners.items() if known in (None, lang)}
    if catalog.backbone(folder, "commenter"):
        model = Fluent.load(folder).to(device)
        return {lang: FluentWriter(model, planner.config.topics) for lang, planner in own.items()}
    return {lang: FastWriter(Fast.load(folder).to(device), own[lang]) for lang in own}


def _is_unread(result: Result) -> bool:
    return any(notice.code == "unsupported_language" for notice in result.warnings)


def _as_article(given: Article | Mapping[str, Any]) -> Article:
    if isinstance(given, Article):
        return given
    if isinstance(given, Mapping):
        return Article.from_fields(given)
    raise UsageError(f"expected an Article, such as Article(body=...), not {type(given).__name__}.")
