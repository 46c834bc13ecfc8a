"""Pretrained transformers, by name from the Hugging Face hub or from a folder."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from newsprism.models.errors import UsageError

MIRROR_VARIABLE = "NEWSPRISM_BACKBONES"

# From a name or location to one that is local. `runtime` replaces it with one that knows S3.
fetch: Callable[[str], str] = str


def load_pretrained(name: str, revision: str | None = None, **overrides: Any) -> tuple[Any, Any]:
    """An encoder in evaluation mode and its tokenizer. `overrides` change the model's config."""
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    source = _source(name)
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, revision=revision)
        model = transformers.AutoModelForTextEncoding.from_pretrained(
            source, revision=revision, use_safetensors=True, dtype=torch.float32, **overrides
        )
    except (OSError, ValueError) as error:
        raise UsageError(
            f"could not load the pretrained model {source}: {str(error).splitlines()[0]}\n"
            f"Run once with access to the Hugging Face hub, set {MIRROR_VARIABLE} to a folder "
            "that holds the model, or use a `fast` model, which needs no download."
        ) from error
    for path, module in list(model.named_modules()):
        if isinstance(module, transformers.activations.NewGELUActivation):
            model.set_submodule(path, torch.nn.GELU("tanh"))  # the same function, in one kernel
    return model.eval().requires_grad_(False), tokenizer


def _source(name: str) -> str:
    """With a mirror, the hub's `owner/model` is the folder `MIRROR/owner/model`."""
    mirror = os.environ.get(MIRROR_VARIABLE)
    if not mirror or "://" in name or Path(name).is_dir():
        return fetch(name)
    folder = Path(fetch(f"{mirror.rstrip('/')}/{name}")).expanduser()
    if not folder.is_dir():
        raise UsageError(f"{MIRROR_VARIABLE} is set, and {folder} is not a folder.")
    return str(folder)
