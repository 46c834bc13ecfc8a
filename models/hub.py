"""Pretrained transformers, by name from the Hugging Face hub or from a folder."""

import hashlib
import os
from collections.abc import Sequence
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any

from newsprism.models.errors import UsageError

if TYPE_CHECKING:
    from torch import Tensor

MIRROR_VARIABLE = "NEWSPRISM_BACKBONES"


def load_pretrained(
    name: str, revision: str | None = None, *, causal: bool = False, **overrides: Any
) -> tuple[Any, Any]:
    """An encoder, or a `causal` language model, in evaluation mode, and its tokenizer.

    `overrides` go to transformers' `from_pretrained`.
    """
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    source = _source(name)

    def load(cached: bool) -> tuple[Any, Any, Any]:
        where: dict[str, Any] = {"revision": revision, "local_files_only": cached}
        auto: Any = transformers.AutoModelForCausalLM
        if not causal:  # of a model that has a decoder too, the encoder alone
            kind = type(transformers.AutoConfig.from_pretrained(source, **where))
            listed = kind in transformers.MODEL_FOR_TEXT_ENCODING_MAPPING
            auto = transformers.AutoModelForTextEncoding if listed else transformers.AutoModel
        model, report = auto.from_pretrained(
            source,
            use_safetensors=True,
            use_kernels=False,  # it would fetch code from the hub, and run it
            output_loading_info=True,
            **where,
            **{"dtype": torch.float32, **overrides},
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, **where)
        # Without its files, transformers gives a tokenizer that knows only its special tokens.
        if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
            raise OSError("its tokenizer's files are missing")
        return model, tokenizer, report

    # The hub's client, its HTTP library and safetensors have no error class in common.
    try:
        try:
            model, tokenizer, report = load(cached=True)
        except Exception:
            model, tokenizer, report = load(cached=False)
    except Exception as error:
        cause = (str(error) or repr(error)).splitlines()[0]
        raise UsageError(
            f"could not load the pretrained model {source}: {cause}\n"
            f"Run once with access to the Hugging Face hub, set {MIRROR_VARIABLE} on every node "
            "to a folder that holds the model, or use a `fast` model, which needs no download."
        ) from error
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise UsageError(f"{source} has no weights for {missing[0]}: has it that many layers?")
    for path, module in list(model.named_modules()):
        if isinstance(module, transformers.activations.NewGELUActivation):
            model.set_submodule(path, torch.nn.GELU("tanh"))  # the same function, in one kernel
    return model.eval().requires_grad_(False), tokenizer


def word_vectors(name: str, words: Sequence[str], width: int) -> "Tensor":
    """Each word as the mean of its subwords' input embeddings, made `principal`."""
    import torch

    model, tokenizer = load_pretrained(name, num_hidden_layers=1)
    table = model.get_input_embeddings().weight
    pieces = tokenizer(list(words), add_special_tokens=False)["input_ids"]
    return principal(torch.stack([table[ids or [0]].mean(0) for ids in pieces]), width)


def principal(vectors: "Tensor", width: int) -> "Tensor":
    """Unit vectors in the `width` principal components of these: [vectors, width]."""
    import torch

    vectors = torch.nn.functional.normalize(vectors)
    vectors = vectors - vectors.mean(0)
    axes = torch.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -width:]
    return torch.nn.functional.normalize(vectors @ axes)


def find_revision(name: str, revision: str | None) -> str | None:
    """Of a model that has been loaded: the hub's commit, or a hash of a folder's weights."""
    from huggingface_hub import try_to_load_from_cache

    if (folder := Path(_source(name))).is_dir():
        if not Path(name).is_dir() and "://" not in name:
            return revision  # a mirror does not say which commit it copies
        digest = hashlib.sha256()
        for path in sorted(folder.glob("*.safetensors")):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()[:16]
    return Path(str(try_to_load_from_cache(name, "config.json", revision=revision))).parent.name


def _source(name: str) -> str:
    """With a mirror, the hub's `owner/model` is the folder `MIRROR/owner/model`."""
    mirror = os.environ.get(MIRROR_VARIABLE)
    if not mirror or "://" in name or Path(name).is_dir():
        return _fetch(name)
    folder = Path(_fetch(f"{mirror.rstrip('/')}/{name}")).expanduser()
    if not folder.is_dir():
        raise UsageError(f"{MIRROR_VARIABLE} is set, and {folder} is not a folder.")
    return str(folder)


def _fetch(location: str) -> str:
    """A URL's local copy. Models know no storage, so each scheme is an entry point."""
    scheme, remote, _ = location.partition("://")
    found = entry_points(group="newsprism.folders", name=scheme.lower()) if remote else ()
    return next((entry.load()(location) for entry in found), location)
