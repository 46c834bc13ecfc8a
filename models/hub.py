"""Pretrained transformers, by name from the Hugging Face hub or from a folder."""

from typing import Any

from newsprism.models.errors import NewsprismError


def load_pretrained(name: str, revision: str | None = None, **overrides: Any) -> tuple[Any, Any]:
    """An encoder in evaluation mode and its tokenizer. `overrides` change the model's config."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, revision=revision)
        model = transformers.AutoModel.from_pretrained(
            name, revision=revision, use_safetensors=True, **overrides
        )
    except (OSError, ValueError) as error:
        raise NewsprismError(
            f"could not load the pretrained model {name}: {str(error).splitlines()[0]}\n"
            "Run once with access to the Hugging Face hub, or name a folder that holds the model."
        ) from error
    return model.eval().requires_grad_(False), tokenizer
