"""The public corpora under DATA, and the model-made data in scripts/data/ that refers to them."""

import json
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import fsspec

Row = dict[str, Any]

SPLITS = ("train", "validation", "test")
NEWS = {"en": ("en-bbc", "en-allsides"), "zh": ("zh-thucnews",)}
MADE = Path(__file__).parent / "data"


def read(path: Path) -> list[Row]:
    with fsspec.open(str(path), "rt", compression="infer", encoding="utf-8") as lines:
        return list(map(json.loads, lines))


def write(path: Path, rows: Iterable[Row]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with fsspec.open(str(path), "wt", compression="infer", encoding="utf-8") as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def split_of(key: str) -> str:
    """For a corpus that has no splits of its own: a tenth each for test and for validation."""
    return {0: "test", 1: "validation"}.get(zlib.crc32(key.encode()) % 10, "train")


def news(data: Path, name: str) -> list[Row]:
    return [row | {"split": split_of(row["id"])} for row in read(data / f"news/{name}.jsonl.gz")]


def discussed(data: Path, lang: str) -> list[Row]:
    """The articles that have readers' comments."""
    files = {split: data / f"comments-{lang}/{split}.jsonl.gz" for split in SPLITS}
    return [row | {"split": split} for split, path in files.items() for row in read(path)]


def fiction() -> list[Row]:
    rows = read(MADE / "fiction.jsonl.xz")
    return [row | {"split": split_of(row["title"])} for row in rows]
