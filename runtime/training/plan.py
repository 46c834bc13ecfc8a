"""Checks a training request and settles everything about it, before Ray starts."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import torch

from newsprism.models import catalog
from newsprism.models.article import content_digest
from newsprism.models.commenter.planner.model import Planner
from newsprism.models.commenter.writers.fast.model import Fast
from newsprism.models.commenter.writers.fluent.backbone import LanguageModel
from newsprism.models.commenter.writers.fluent.config import FluentConfig
from newsprism.models.commenter.writers.fluent.model import Fluent
from newsprism.models.config import Config
from newsprism.models.errors import UsageError
from newsprism.models.guard.model import Guard
from newsprism.models.profiler.model import Profiler
from newsprism.models.settings import Settings
from newsprism.models.trainable import Trainable
from newsprism.runtime.model_folders import check_backbones, local_folder
from newsprism.runtime.readers import Fields
from newsprism.runtime.training.corpus import LabelledFile, find_parts, read_rows
from newsprism.runtime.training.recipe import Recipe, load_recipe, merge, validated

MODEL_TYPES: dict[str, type[Trainable[Any]]] = {
    "profiler": Profiler,
    "commenter": Fast,
    "guard": Guard,
    "planner": Planner,
}
# A night's verdicts are few, and `fast` needs about this many looks at them to change its ways.
_VERDICTS_SEEN, _MOST_EPOCHS = 3000, 10


@dataclass(frozen=True)
class Lesson:
    """Articles without labels, and the profiler that is to label them."""

    articles: tuple[str, ...]
    teacher: str = "accurate"
    fields: Fields = field(default_factory=Fields)

    @property
    def teacher_id(self) -> str:
        return catalog.model_id("profiler", local_folder(self.teacher))


@dataclass(frozen=True)
class TrainingPlan:
    model_type: type[Trainable[Any]]
    recipe: Recipe
    config: Config
    train: list[LabelledFile]
    validation: list[LabelledFile]  # empty if part of `train` is to be held out
    data_names: list[str]
    profiler: str
    reader_ids: list[str]  # of the profiler and the guard that a commenter's data goes through
    init: Trainable[Any] | None
    init_id: str | None
    others: list[Path]  # the models for `--init`'s other languages, which the output keeps
    lesson: Lesson | None = None  # its articles join `train` once they are labelled

    @property
    def run_name(self) -> str:
        """Equal for two requests exactly when one may resume from the other's checkpoints."""
        facts = (self.recipe.training, self.config, self.train, self.validation)
        models = (self.reader_ids or None, self.init_id)
        return f"{self.model_type.kind}-{content_digest(repr((facts, models)))}"


def make_plan(
    kind: str,
    data: Sequence[str],
    *,
    validation: Sequence[str] = (),
    recipe: str = "fast",
    overrides: Mapping[str, Any] | None = None,
    init: str | None = None,
    profiler: str = "fast",
    lesson: Lesson | None = None,
) -> TrainingPlan:
    if lesson and kind != "profiler":
        raise UsageError("only a profiler can learn from --unlabelled articles.")
    if not (data or lesson):
        raise UsageError("give labelled --data, or for a profiler --unlabelled articles.")
    model_type, overrides = MODEL_TYPES[kind], overrides or {}
    if (kind, recipe) == ("commenter", "fast") and init:
        folders = catalog.locate(kind, local_folder(init))
        recipe = "fluent" if all(catalog.backbone(each, kind) for each in folders) else recipe
    chosen = load_recipe(kind, recipe, overrides)
    find = partial(find_parts, judged=kind == "commenter")
    train = [part for place in data for part in find(place, "train", whole=True)]
    held_out = [
        part
        for place in validation or data
        for part in find(place, "validation", whole=bool(validation))
    ]
    own = train and all(part.judged or part.llm_except is not None for part in train)
    if chosen.model.get("critic_only"):
        init = init or "fluent"
    elif own and recipe in ("fast", "fluent"):
        init = init or recipe  # a night's comments are too few to learn a language from
    where, first = next(read_rows(train), ("", {}))
    if data and not where:
        raise UsageError(f"there are no training rows in {', '.join(data)}.")
    try:
        found = model_type.settings_from_data(first)
    except UsageError as error:
        raise UsageError(f"{where}: {error}") from error
    settings = merge(found, chosen.model)
    if own and recipe == "fast" and all(part.judged for part in train):
        epochs = min(_VERDICTS_SEEN // sum(part.file.size for part in train), _MOST_EPOCHS)
        if epochs > chosen.training.epochs:
            chosen = load_recipe(kind, recipe, merge({"training": {"epochs": epochs}}, overrides))
    start, start_id, others = None, None, []
    if init:
        folder = catalog.locate_for(kind, local_folder(init), settings.get("lang"))
        others = [other for other in catalog.locate(kind, local_folder(init)) if other != folder]
        check_backbones(kind, [folder])
        changes = overrides.get("model", {})
        # Tuning a backbone is many times slower than its cached features, so it must be asked for.
        if tuning := chosen.model.get("tuning"):
            changes = merge(changes, {"tuning": merge({"frozen": False}, tuning)})
        elif catalog.read_config(folder, kind)["model"].get("tuning"):
            changes = merge(changes, {"tuning": {"frozen": True}})
        if kind == "commenter" and catalog.backbone(folder, kind):
            model_type = Fluent
            changes = {name: value for name, value in changes.items() if name != "lang"}
            changes["critic_only"] = chosen.model.get("critic_only", False)
        elif kind == "commenter" and settings.keys() & {"backbone", "critic_only"}:
            raise UsageError(f"the recipe {recipe} adapts a language model, and {init} is not one.")
        start = _load_changed(model_type, folder, changes)
        start_id = catalog.model_id(kind, str(folder))
    elif kind == "commenter" and "backbone" in settings:
        model_type, settings = Fluent, chosen.model  # it learns every language of its data
    config = start.config if start else validated(model_type.config_type, settings, "model.")
    if isinstance(config, FluentConfig) and (lang := chosen.model.get("lang")):
        # A model of both languages keeps them, and reads only these rows.
        config = validated(FluentConfig, config.model_dump() | {"lang": lang}, "model.")
    reader_ids = []
    if isinstance(config, FluentConfig) and not start:
        # One that is unfit is refused now.
        LanguageModel(config.backbone, torch.device("cpu"), dtype="auto")
    if kind in ("commenter", "planner"):
        lang = config.model_dump()["lang"] or found["lang"]
        labeller = catalog.locate_for("profiler", local_folder(profiler), lang)
        Profiler.load(labeller).warm_up()  # damage or a missing backbone shows now
        reader_ids.append(catalog.model_id("profiler", local_folder(profiler)))
        reader_ids += [catalog.model_id("guard", Settings.guard)] * (kind == "commenter")
    names = list(dict.fromkeys(Path(place).name for place in data))
    return TrainingPlan(
        model_type,
        chosen,
        config,
        train,
        held_out,
        names,
        profiler=profiler,
        reader_ids=reader_ids,
        init=start,
        init_id=start_id,
        others=others,
        lesson=lesson,
    )


def _load_changed(
    model_type: type[Trainable[Any]], folder: Path, changes: Mapping[str, Any]
) -> Trainable[Any]:
    """A model keeps its own settings, but for those changed by name, such as its dropout."""
    model = model_type.load(folder)
    if not changes:
        return model
    config = validated(model_type.config_type, merge(model.config.model_dump(), changes), "model.")
    with tempfile.TemporaryDirectory() as scratch:
        model.save(copy := Path(scratch), "")
        header = catalog.read_config(copy, model_type.kind)
        (copy / catalog.CONFIG_FILE).write_text(json.dumps(header | {"model": config.model_dump()}))
        try:
            changed = model_type.load(copy)
        except UsageError as error:
            message = f"--init keeps the network's shape, which setting {dict(changes)} changes."
            raise UsageError(message) from error
    changed.load_state_dict(model.state_dict())  # saving has rounded them
    return changed
