"""What an object's rows were made with, and how that differs from what a run asks for."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

from pydantic import TypeAdapter

from newsprism.models.article import content_digest
from newsprism.models.settings import Settings
from newsprism.runtime.readers import Fields

# Raise this with any change to reading, cleaning, splitting, the guard's rules or comment checks.
RULES = 2
_PLAIN = ("comments", "seed", "allow_sensitive", "llm_model")


@dataclass(frozen=True)
class Method:
    """How one task was done: what the user `chose`, and what came with the `release`.

    A bundled model is chosen by its name, and any other by its content.
    """

    chose: dict[str, Any]
    release: dict[str, Any]

    def has_choices_of(self, other: "Method") -> bool:
        def same(ours: Any, theirs: Any) -> bool:
            by_id = self.release["rules"] == 1  # format 1 knew every model by its id alone
            return ours == theirs or (by_id and str(ours).startswith(f"{theirs}@"))

        return all(same(self.chose.get(k), other.chose.get(k)) for k in self.chose | other.chose)


@dataclass(frozen=True)
class Provenance:
    """Everything besides its content that decides an object's rows. `methods` is by task."""

    fields: dict[str, str]
    keep: list[str]
    methods: dict[str, Method]

    @classmethod
    def of(
        cls, settings: Settings, fields: Fields, chosen: Mapping[str, str], ids: Mapping[str, Any]
    ) -> Self:
        # The words of a block list and a style stay out of the output folder.
        comment = {name: getattr(settings, name) for name in _PLAIN} | {
            "topics": list(settings.topics),
            "block_list": settings.block_list and content_digest(*settings.block_list),
            "style": settings.style and content_digest(settings.style),
        }
        reading = {k: v for k, v in asdict(fields).items() if v and k != "keep"}
        methods = _methods(settings.tasks, comment, chosen, ids, RULES)
        return cls(reading, sorted(fields.keep), methods)

    @classmethod
    def stored(cls, described: Mapping[str, Any]) -> "Provenance":
        if "methods" in described:
            return TypeAdapter(cls).validate_python(described)
        blocked, ids = described.get("block_list", {}), described["models"]
        comment = {name: described.get(name) for name in _PLAIN}
        comment["block_list"] = blocked.get("entries") and blocked["digest"]
        reading = {name: value for name, value in described["fields"].items() if value}
        return cls(reading, described["keep"], _methods(described["tasks"], comment, ids, ids, 1))

    @cached_property
    def id(self) -> str:
        return content_digest(json.dumps(asdict(self), sort_keys=True))

    def changed(self, old: "Provenance") -> frozenset[str]:
        """This recipe's tasks that `old` lacks, or did with other settings."""
        same_language = old.fields.get("lang") == self.fields.get("lang")
        return frozenset(
            task
            for task, method in self.methods.items()
            if not (same_language and task in old.methods)
            or not old.methods[task].has_choices_of(method)
        )

    def outdated(self, old: "Provenance") -> frozenset[str]:
        """The same, and those that `old` did with another release's models or rules."""
        upgraded = (
            task for task, method in self.methods.items() if old.methods.get(task) != method
        )
        return self.changed(old).union(upgraded)

    def reads_as(self, old: "Provenance") -> bool:
        return self.fields == old.fields and set(self.keep) <= set(old.keep)

    def after(self, old: "Provenance", redone: frozenset[str], has_new_rows: bool) -> "Provenance":
        """The recipe of rows that were made from stored ones, with only these tasks done again."""
        kept = {k: v for k, v in old.methods.items() if k in self.methods or not has_new_rows}
        methods = kept | {task: self.methods[task] for task in redone}
        return Provenance(self.fields, sorted({*self.keep, *old.keep}), methods)


def _methods(
    tasks: Any,
    comment: dict[str, Any],
    chosen: Mapping[str, Any],
    ids: Mapping[str, Any],
    rules: int,
) -> dict[str, Method]:
    both = {
        "profile": Method(
            {"profiler": chosen["profiler"]}, {"profiler": ids["profiler"], "rules": rules}
        ),
        "comment": Method(
            {name: value for name, value in {**comment, **chosen}.items() if value},
            {**ids, "rules": rules},
        ),
    }
    return {task: both[task] for task in tasks}
