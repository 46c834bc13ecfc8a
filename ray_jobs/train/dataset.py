"""Rows to examples on Ray Data, and their division among the workers."""

import json
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import orjson
import pyarrow as pa
import ray
from ray.data import DataIterator, Dataset
from ray.train import DataConfig

from newsprism.models.article import content_digest
from newsprism.models.config import Config
from newsprism.models.errors import NewsprismError, UsageError
from newsprism.models.trainable import Trainable
from newsprism.ray_jobs.train.progress import say
from newsprism.runtime.model_folders import local_folder
from newsprism.runtime.process import use_threads
from newsprism.runtime.training.corpus import LabelledFile, read_rows
from newsprism.runtime.training.plan import TrainingPlan

_READ_TASKS = 16
_ROWS_PER_TASK = 1024
_EXAMPLES_PER_BLOCK = 256
_SHUFFLED_EXAMPLES = 4096
_HOLD_OUT_ONE_IN = 10
_NEEDS = {
    "profiler": "A profiler needs labelled sentences.",
    "commenter": (
        "A commenter needs comments in its own language, and may leave out those that are not "
        "whole sentences, or that the guard would drop or withhold (see model.screening). "
        "The recipe `critic` takes only `accepted` and `rejected`."
    ),
    "planner": "A planner needs articles in its own language, with comments.",
    "guard": (
        "A guard needs comments with `text` and `label`, or articles with `political`, `tragedy`, "
        "`harm` or a `category` such as politics, disaster or sport."
    ),
}


def read_splits(plan: TrainingPlan) -> tuple[Dataset, Dataset]:
    """The training and the validation examples."""
    reader = partial(
        _examples,
        model_type=plan.model_type,
        config=plan.config,
        profiler=plan.profiler,
        seed=plan.recipe.training.seed,
    )
    if plan.validation:
        train, validation = _read(plan.train, reader, None), _read(plan.validation, reader, None)
    else:
        train, validation = _read(plan.train, reader, False), _read(plan.train, reader, True)
        if not (train.count() and validation.count()):
            say("too few rows to hold a tenth out: validating on the training data")
            train = validation = _read(plan.train, reader, None)
    for name, examples in {"training": train, "validation": validation}.items():
        if not examples.count():
            needs = _NEEDS[plan.model_type.kind]
            raise UsageError(f"the {name} data has no usable example. {needs}")
    return train, validation


def _read(
    parts: Sequence[LabelledFile], reader: Callable[..., pa.Table], held_out: bool | None
) -> Dataset:
    """Examples as JSON, made once and kept in Ray's object store, which spills to disk.

    With `held_out` true or false, only the tenth of the rows set aside, or only the rest.
    """
    tasks = min(_READ_TASKS, 1 + len(parts) // 256 if parts[0].labels else len(parts))
    groups = [parts[task::tasks] for task in range(tasks)]
    examples = (
        ray.data.range(tasks, override_num_blocks=tasks)
        .flat_map(partial(_rows, groups=ray.put(groups), held_out=held_out))
        .repartition(target_num_rows_per_block=_ROWS_PER_TASK)
        .map_batches(reader, batch_size=None, batch_format="pyarrow")
        .materialize()
    )
    for batch in examples.iter_batches(batch_size=None, batch_format="pyarrow"):
        if error := next(filter(None, batch["error"].to_pylist()), None):
            raise UsageError(error)
    return examples


def shuffled(examples: Dataset, workers: int) -> Dataset:
    """In even blocks, ordered by a seeded hash, so that it does not matter which task was first."""
    blocks = workers * -(-examples.count() // (workers * _EXAMPLES_PER_BLOCK))
    ordered = examples.sort("key").repartition(blocks)
    ordered.context.execution_options.preserve_order = True
    return ordered.materialize()


def decode(
    examples: Dataset | DataIterator, model_type: type[Trainable[Any]], seed: int | None = None
) -> Iterator[Any]:
    """With a `seed`, examples trade places with those near them."""
    batches: Any = examples.iter_batches(
        batch_size=_EXAMPLES_PER_BLOCK,
        batch_format="pyarrow",
        local_shuffle_buffer_size=None if seed is None else _SHUFFLED_EXAMPLES,
        local_shuffle_seed=seed,
    )
    for batch in batches:
        for text in batch["example"].to_pylist():
            yield model_type.example_type(**orjson.loads(text))


class FixedShards(DataConfig):
    """Ray Train gives each block to whichever worker asks first, and drops rows to make the shards
    equal. Here a worker always has the same rows, and our loop copes with unequal shards."""

    def configure(
        self, datasets: dict[str, Dataset], world_size: int, *args: Any, **kwargs: Any
    ) -> list[dict[str, DataIterator]]:
        shards = {name: data.split(world_size) for name, data in datasets.items()}
        return [
            {name: shards[name][rank].iterator() for name in shards} for rank in range(world_size)
        ]


# Bad data travels as a row's `error`, since an exception would be retried and logged as a crash.
def _rows(task: dict[str, int], groups: Any, held_out: bool | None) -> Iterator[dict[str, str]]:
    try:
        for where, row in read_rows(ray.get(groups)[task["id"]]):
            if held_out is None or held_out == _is_held_out(row):
                yield {"where": where, "row": json.dumps(row, default=str), "error": ""}
    except NewsprismError as error:
        yield {"where": "", "row": "", "error": str(error)}


def _is_held_out(row: dict[str, Any]) -> bool:
    """By the article's text, so that its copies stay together however they are labelled."""
    given = row.get("sentences")
    sentences = given if isinstance(given, list) else []
    texts = [each.get("text") if isinstance(each, dict) else each for each in sentences]
    text = json.dumps([row.get("title"), row.get("body", row.get("text")), texts])
    return zlib.crc32(text.encode()) % _HOLD_OUT_ONE_IN == 0


def _examples(
    rows: pa.Table, model_type: type[Trainable[Any]], config: Config, profiler: str, seed: int
) -> pa.Table:
    use_threads(1)
    read = model_type.row_reader(config, local_folder(profiler))
    made: list[dict[str, Any]] = []
    for row in rows.to_pylist():
        try:
            if row["error"]:
                made.append({"error": row["error"]})
            else:
                texts = map(orjson.dumps, read(json.loads(row["row"])))
                made += ({"example": text, "key": _key(text, seed)} for text in texts)
        except UsageError as error:
            made.append({"error": f"{row['where']}: {error}"})
    schema = pa.schema({"example": pa.binary(), "key": pa.string(), "error": pa.string()})
    return pa.Table.from_pylist(made, schema)


def _key(example: bytes, seed: int) -> str:
    return content_digest(str(seed), example.decode())
