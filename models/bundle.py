"""Reads and writes a model folder: a versioned config, safetensors weights and a card."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from newsprism.models.catalog import CONFIG_FILE, FORMAT_VERSION, read_config
from newsprism.models.config import Config
from newsprism.models.errors import UsageError

if TYPE_CHECKING:
    from torch import nn

WEIGHTS_FILE = "model.safetensors"
TOKENIZER_FILE = "tokenizer.json"
VOCABULARY_FILE = "vocabulary.json"
_CHECKSUM = "weights_sha256"
_ADAPTER, _STEPS = "adapter.", "/steps"

ConfigT = TypeVar("ConfigT", bound=Config)
Upgrade = Callable[[dict[str, Any]], dict[str, Any]]  # from an older format's to today's


def save_bundle(folder: Path, kind: str, name: str, config: Config, network: "nn.Module") -> None:
    """Weights are stored in half precision, an adapter's in 8 bits, and load as single."""
    folder.mkdir(parents=True, exist_ok=True)
    weights = {
        key: (value.half() if value.is_floating_point() else value).cpu().contiguous().numpy()
        for key, value in network.state_dict().items()
    }
    for key in [key for key in weights if key.startswith(_ADAPTER)]:
        matrices = weights[key].astype(np.float32)
        steps = np.abs(matrices).max((-2, -1), keepdims=True).clip(min=1e-12) / 127
        weights |= {key: (matrices / steps).round().astype(np.int8), key + _STEPS: steps}
    (folder / WEIGHTS_FILE).write_bytes(data := save(weights))
    header = {"format_version": FORMAT_VERSION, "kind": kind, "name": name}
    header[_CHECKSUM] = hashlib.sha256(data).hexdigest()
    text = json.dumps({**header, "model": config.model_dump()}, indent=2)
    (folder / CONFIG_FILE).write_text(text + "\n", encoding="utf-8")


def load_config(
    folder: Path, kind: str, config_type: type[ConfigT], upgrade: Upgrade = dict
) -> ConfigT:
    model: Any = read_config(folder, kind).get("model")
    try:
        return config_type.model_validate(upgrade(model))
    except (KeyError, TypeError, ValueError) as error:
        raise damaged(folder / CONFIG_FILE, error) from error


def load_weights(folder: Path, network: "nn.Module", upgrade: Upgrade = dict) -> None:
    import torch

    weights = {key: torch.from_numpy(value) for key, value in read_weights(folder).items()}
    try:
        network.load_state_dict(upgrade(weights))
    except (OSError, SafetensorError, KeyError, RuntimeError, ValueError) as error:
        raise damaged(folder / WEIGHTS_FILE, error) from error


def read_weights(folder: Path) -> dict[str, np.ndarray]:
    try:
        data = (folder / WEIGHTS_FILE).read_bytes()
        # A folder that release 0.1.0 wrote has no checksum.
        expected = json.loads((folder / CONFIG_FILE).read_bytes()).get(_CHECKSUM)
        if expected and hashlib.sha256(data).hexdigest() != expected:
            raise ValueError(f"It does not match the checksum in {CONFIG_FILE}.")
        weights = load(data)
        for key in [key.removesuffix(_STEPS) for key in weights if key.endswith(_STEPS)]:
            weights[key] = weights[key] * weights.pop(key + _STEPS)
        for key, value in weights.items():
            if not np.isfinite(value).all():
                raise ValueError(f"{key} holds values that are not finite.")
        if not any(value.any() for value in weights.values()):
            raise ValueError("Every weight is zero.")
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise damaged(folder / WEIGHTS_FILE, error) from error
    return weights


def damaged(path: Path, cause: Exception) -> UsageError:
    return UsageError(f"{path} is missing or damaged; copy the model folder again.\n{cause}")
