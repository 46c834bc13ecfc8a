"""The model folder that a run writes: its name, and what may be written over."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from newsprism.models import catalog
from newsprism.models.article import LANGUAGES
from newsprism.models.bundle import TOKENIZER_FILE, VOCABULARY_FILE, WEIGHTS_FILE
from newsprism.models.errors import UsageError
from newsprism.runtime import storage

HISTORY_FILE = "metrics.jsonl"
_PARTS = {WEIGHTS_FILE, TOKENIZER_FILE, VOCABULARY_FILE, HISTORY_FILE}
_WHOLE = (*sorted(_PARTS), catalog.CARD_FILE, catalog.CONFIG_FILE)


@dataclass(frozen=True)
class ModelOutput:
    url: str
    kind: str
    overwrite: bool = False

    @property
    def name(self) -> str:
        """The folder's name, but never a bundled model's, so that results tell them apart."""
        *_, parent, own = self.url.split("/")
        name = parent if own in LANGUAGES and parent else own
        return f"my-{name}" if name in catalog.bundled_models(self.kind) else name

    def check(self, run: str | None) -> None:
        """Other files are never written over, and a model only if asked or if `run` wrote it.

        None stands for a run whose name is not known yet.
        """
        names = self._names()
        if catalog.CONFIG_FILE not in names and names <= _PARTS:  # empty, or an interrupted upload
            return
        header = self._first_object(catalog.CONFIG_FILE)
        if header.get("kind") != self.kind or "format_version" not in header:
            raise UsageError(f"{self.url} holds other files; give --output a new folder.")
        writer = self._first_object(HISTORY_FILE).get("run")
        if not (self.overwrite or (writer and run in (None, writer))):
            raise UsageError(
                f"{self.url} holds the {self.kind} {header.get('name')} already.\n"
                "Give --output a new folder, or pass --overwrite to replace it."
            )

    def write(
        self, model: Path, name: str, history: bytes, card: str, others: Sequence[Path] = ()
    ) -> None:
        """The history goes first, so that the same command may finish an interrupted write.

        `others` are models for other languages. Each is copied to a folder named for its language.
        """
        files = {path.name: path.read_bytes() for path in model.iterdir()}
        header = json.loads(files.pop(catalog.CONFIG_FILE)) | {"name": name}
        files = {HISTORY_FILE: history, **files}
        files[catalog.CONFIG_FILE] = (json.dumps(header, indent=2) + "\n").encode()
        files[catalog.CARD_FILE] = card.encode()
        for folder in others:
            lang, paths = catalog.language(folder, self.kind), (folder / part for part in _WHOLE)
            files |= {f"{lang}/{path.name}": path.read_bytes() for path in paths if path.exists()}
        ours = {*_PARTS, *(f"{lang}/{part}" for lang in LANGUAGES for part in _WHOLE)}
        storage.delete(storage.join(self.url, old) for old in self._names() & ours - set(files))
        for each, data in files.items():
            storage.write_bytes(storage.join(self.url, each), data)

    def _names(self) -> set[str]:
        return {obj.url.removeprefix(f"{self.url}/") for obj in storage.list_objects(self.url)}

    def _first_object(self, name: str) -> dict[str, str]:
        try:
            text = storage.read_bytes(storage.join(self.url, name)).decode()
            found = json.JSONDecoder().raw_decode(text)[0]
        except (storage.NotFound, ValueError):
            return {}
        return found if isinstance(found, dict) else {}
