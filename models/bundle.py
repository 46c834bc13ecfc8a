"""Reads and writes a model folder: a versioned config, safetensors weights and a card."""

import json
from pathlib import Path
from typing import TypeVar

import pydantic
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import nn

from newsprism.models.catalog import CONFIG_FILE, FORMAT_VERSION, read_config
from newsprism.models.config import Config
from newsprism.models.errors import UsageError

WEIGHTS_FILE = "model.safetensors"
TOKENIZER_FILE = "tokenizer.json"
VOCABULARY_FILE = "vocabulary.json"

ConfigT = TypeVar("ConfigT", bound=Config)


def save_bundle(folder: Path, kind: str, name: str, config: Config, network: nn.Module) -> None:
    """Weights are stored in half precision, which halves the folder, and load as single."""
    folder.mkdir(parents=True, exist_ok=True)
    weights = {
        key: (value.half() if value.is_floating_point() else value).cpu().contiguous()
        for key, value in network.state_dict().items()
    }
    (folder / WEIGHTS_FILE).write_bytes(save(weights))
    header = {"format_version": FORMAT_VERSION, "kind": kind, "name": name}
    text = json.dumps({**header, "model": config.model_dump()}, indent=2)
    (folder / CONFIG_FILE).write_text(text + "\n", encoding="utf-8")


def load_config(folder: Path, kind: str, config_type: type[ConfigT]) -> ConfigT:
    try:
        return config_type.model_validate(read_config(folder, kind).get("model"))
    except pydantic.ValidationError as error:
        raise damaged(folder / CONFIG_FILE, error) from error


def load_weights(folder: Path, network: nn.Module) -> None:
    try:
        network.load_state_dict(load_file(folder / WEIGHTS_FILE))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise damaged(folder / WEIGHTS_FILE, error) from error


def damaged(path: Path, cause: Exception) -> UsageError:
    return UsageError(f"{path} is missing or damaged; copy the model folder again.\n{cause}")
