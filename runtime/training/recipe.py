"""A recipe: a TOML file with a model's settings and how to train it."""

import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar

import pydantic
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from newsprism.models.config import Config
from newsprism.models.errors import UsageError
from newsprism.runtime import storage

_BUNDLED = Path(__file__).parent / "recipes"

ConfigT = TypeVar("ConfigT", bound=Config)


class Schedule(Config):
    epochs: PositiveInt = 10
    batch_size: PositiveInt = 8  # examples for each worker
    learning_rate: PositiveFloat = 1e-3
    decay: Literal["linear", "none"] = "linear"
    weight_decay: NonNegativeFloat = 0.0
    clip_norm: PositiveFloat | None = None
    clip_value: PositiveFloat | None = None
    average: float = Field(default=0.0, ge=0, lt=1)  # decay of the weights' moving average
    # "auto" is bfloat16 on a GPU that has it, float16 on another, and float32 on a CPU.
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    checkpoint_minutes: PositiveFloat = 10  # and at the end of each epoch
    seed: int = 0


class Recipe(Config):
    name: str = ""  # of the model; by default, its folder's
    about: str = ""  # goes into the model card
    model: dict[str, Any] = Field(default_factory=dict)
    training: Schedule = Schedule()


def load_recipe(kind: str, name: str, overrides: Mapping[str, Any]) -> Recipe:
    """A bundled recipe or a file, with `overrides` laid over it."""
    bundled = {p.stem.removeprefix(f"{kind}-"): str(p) for p in _BUNDLED.glob(f"{kind}-*.toml")}
    location = bundled.get(name, name)
    if storage.stat(location) is None:
        names = ", ".join(sorted(bundled))
        raise UsageError(f"no recipe {name!r}: name a TOML file or one of {names}.")
    try:
        table = tomllib.loads(storage.read_bytes(location).decode("utf-8-sig"))
    except ValueError as error:
        raise UsageError(f"recipe {name} is not valid TOML: {error}") from error
    match overrides, table:
        case {"model": {"backbone": {"name": _}}}, {"model": {"backbone": dict(backbone)}}:
            backbone.pop("revision", None)  # it is another model's
    return validated(Recipe, merge(table, overrides), "")


def parse_overrides(assignments: Sequence[str]) -> dict[str, Any]:
    """`["training.epochs=3"]` as nested tables. A value that is not TOML is taken as text."""
    table: dict[str, Any] = {}
    for assignment in assignments:
        path, equals, text = assignment.partition("=")
        if not equals:
            raise UsageError(f"--set takes NAME=VALUE, such as training.epochs=3, not {path!r}.")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text
        for key in reversed(path.strip().split(".")):
            value = {key: value}
        table = merge(table, value)
    return table


def merge(base: Mapping[str, Any], top: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in top.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = merge(base[key], value) if nested else value
    return merged


def validated(config_type: type[ConfigT], table: Mapping[str, Any], prefix: str) -> ConfigT:
    try:
        return config_type.model_validate(table)
    except pydantic.ValidationError as error:
        problems = [
            f"{prefix}{'.'.join(map(str, problem['loc']))}: "
            + ("there is no such setting" if "extra" in problem["type"] else problem["msg"])
            + f" (given {problem['input']!r})"
            for problem in error.errors()
        ]
        raise UsageError("\n".join(["the recipe cannot be used.", *problems])) from error
