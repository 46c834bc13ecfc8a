"""How the value of a field becomes an article's text, sentences or language, or is kept."""

import ast
import datetime
import json
import math
import re
import warnings
from contextlib import suppress
from typing import Any

from newsprism.models.text.cleaning import replace_surrogates
from newsprism.models.text.language import normalize_language
from newsprism.runtime.readers.records import BadRow

# How R, pandas, Excel and databases write a missing value.
_MISSING = frozenset(
    ("NA", "N/A", "#N/A", "<NA>", "\\N", "NULL", "null", "None", "NaN", "nan", "[]")
)
_LIST = re.compile(r"""\[\s*(?:["']|\{\s*["'])""")
_LONGEST_PYTHON_LIST = 1 << 20
_WIDEST_GAP = 1000


def is_text(value: Any) -> bool:
    parts = value if isinstance(value, list) else [value]
    return any(isinstance(part, str) for part in parts)


def as_text(role: str, value: Any) -> str:
    """An id, a title or a body. Raises BadRow."""
    if isinstance(value, str):
        if len(value) < 8 and value.strip() in _MISSING:
            return ""
        parts = _as_list(value) if role == "body" else value
        return as_text(role, parts) if isinstance(parts, list) and _all_text(parts) else value
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            if role == "id":
                return value.hex()
            raise BadRow("bad_encoding", f"the {role} is not UTF-8") from None
    if _is_null(value):
        return ""
    if role != "id" and isinstance(value, list) and _all_text(value):
        return ("\n\n" if role == "body" else " ").join(filter(None, value))
    if role != "body" and isinstance(value, dict):
        # MongoDB's {"$oid": ...} and WordPress's {"rendered": ...}
        inner = next(iter(value.values())) if len(value) == 1 else value.get("rendered")
        if isinstance(inner, str):
            return inner
    elif role != "body" and not isinstance(value, list | bool):
        return str(int(value) if isinstance(value, float) and value.is_integer() else value)
    kind = {dict: "an object", list: "this list", bool: "true or false"}.get(type(value))
    raise BadRow("bad_field", f"the {role} must be text, not {kind or 'a number or a date'}")


def as_sentences(value: Any, body: str) -> tuple[Any, str]:
    """A row's sentences and its body. Beside a body, what is no list of texts is a count."""
    value = _as_list(value) if isinstance(value, str) else value
    needed = not body.strip()
    if isinstance(value, list) and all(isinstance(s, dict) and "text" in s for s in value):
        objects, value = value, [sentence["text"] for sentence in value]
        body = _laid_out(objects) if needed else body
    usable = isinstance(value, list) and all(isinstance(s, str) and s.strip() for s in value)
    absent = _is_null(value) or (isinstance(value, str) and value in _MISSING)
    return (value or None if (usable or needed) and not absent else None), body


def as_language(value: Any) -> str | None:
    return (normalize_language(value[:40]) or None) if isinstance(value, str) else None


def as_kept(value: Any) -> str | None:
    if _is_null(value):
        return None
    if isinstance(value, dict | list | bool):
        return replace_surrogates(
            json.dumps(value, ensure_ascii=False, default=as_kept, skipkeys=True)
        )
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return (
        value.decode("utf-8", "replace")
        if isinstance(value, bytes)
        else replace_surrogates(str(value))
    )


def _is_null(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def _all_text(parts: list[Any]) -> bool:
    return all(isinstance(part, str | None) for part in parts)


def _as_list(cell: str) -> Any:
    """The list that a cell spells out in JSON or in Python, or else the cell."""
    if cell.endswith("]") and _LIST.match(cell):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
        errors = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)
        with suppress(*errors), warnings.catch_warnings(action="ignore"):
            # NumPy parts the items by a line break alone, where Python would run them together.
            python = re.sub(r"""(['"])\n (?=['"])""", r"\1, ", cell)
            return ast.literal_eval(python) if len(cell) <= _LONGEST_PYTHON_LIST else cell
    return cell


def _laid_out(sentences: list[dict[str, Any]]) -> str:
    """A body in which exported sentences are at their offsets; "" if they have no sound ones."""
    parts, end = [], 0
    for sentence in sentences:
        text, start = sentence["text"], sentence.get("start")
        if not (
            isinstance(text, str) and isinstance(start, int) and 0 <= start - end < _WIDEST_GAP
        ):
            return ""
        parts += [" " if start - end == 1 else "\n" * (start - end), text]
        end = start + len(text)
    return "".join(parts)
