"""Whether a JSON value is one article or holds many, as an API's page or a table's columns do."""

from collections.abc import Iterator
from typing import Any

from newsprism.runtime.readers.fields import ROW_LISTS, Columns, Fields, columns_of
from newsprism.runtime.readers.records import BadRow, listed
from newsprism.runtime.readers.values import is_text

KeyPath = tuple[str, ...]
Bodies = list[tuple[Columns, Any]]

_ITEMS_SAMPLED = 20
_SURE = 3  # the rank of a list that is known to hold articles
_CONTAINERS = frozenset((list, dict))


def rows_in(value: Any, fields: Fields) -> list[Any]:
    """The rows that a value stands for. Raises BadRow if that is not clear."""
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        return [row for item in value for row in rows_in(item, fields)]
    if not isinstance(value, dict):
        return [value]
    if not fields.rows_at and _is_plainly_one(value, fields):
        return [value]
    if keys := list_of_rows(value, fields):
        inner = fields.within_list()
        return [row for item in _at(value, keys) for row in rows_in(item, inner)]
    table = not fields.rows_at and _table_rows(value, fields)
    return table or _held_rows(value, fields.within_list()) or [value]


def list_of_rows(value: dict[str, Any], fields: Fields) -> KeyPath:
    """The keys that lead to the one list that holds an object's rows; () if there is none."""
    if fields.rows_at == ".":
        return ()
    if fields.rows_at:
        for keys in (fields.rows_at,), tuple(fields.rows_at.split(".")):
            if isinstance(_at(value, keys), list):
                return keys
        found = listed([".".join(keys) for keys, _ in _lists(value)])
        message = f"there is no list at {fields.rows_at} (found: {found}).\nCheck --rows-at."
        raise BadRow("ambiguous_field", message)
    if not (lists := {keys: _bodies(items, fields) for keys, items in _lists(value)}):
        return ()
    own, body = _body(value, fields)
    ranks = {keys: _rank(own, body, keys[-1], items) for keys, items in lists.items()}
    if not (top := max(ranks.values())):
        return ()
    best = [keys for keys, rank in ranks.items() if rank == top]
    rivals = [keys for keys in lists if keys in best or (top == _SURE and _has_bodies(lists[keys]))]
    if len(rivals) > 1 and any(lists[keys] for keys in rivals):
        raise several_lists(rivals)
    if own.is_named and is_text(body) and not _is_shorter(body, lists[best[0]]):
        raise several_lists([*best, (".",)])  # an article in its own right, with others in it
    return best[0]


def several_lists(paths: list[KeyPath]) -> BadRow:
    names = [".".join(keys) for keys in paths]
    message = f"several lists could hold the articles ({listed(names)}).\n"
    return BadRow("ambiguous_field", f"{message}Name one with --rows-at {listed(names[:1])}.")


def _is_plainly_one(value: dict[str, Any], fields: Fields) -> bool:
    """The short way for most rows: nothing in them could make `_rank` see a list of rows."""
    if _CONTAINERS.isdisjoint(map(type, value.values())):
        return True
    own, body = _body(value, fields)
    if not isinstance(body, str):
        return False
    return all(own.is_named and keys[-1].lower() not in ROW_LISTS for keys, _ in _lists(value))


def _at(value: Any, keys: KeyPath) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _lists(value: dict[str, Any], above: KeyPath = ()) -> Iterator[tuple[KeyPath, list[Any]]]:
    """Each list that is empty or has objects, with its first elements."""
    for key, inner in value.items():
        if type(inner) is dict:
            yield from _lists(inner, (*above, key))
        elif type(inner) is list and (not inner or dict in map(type, inner[:_ITEMS_SAMPLED])):
            yield (*above, key), inner[:_ITEMS_SAMPLED]


def _body(value: dict[str, Any], fields: Fields) -> tuple[Columns, Any]:
    columns = columns_of(value, fields)
    return columns, columns.value("body", [*value.values()])


def _bodies(items: list[Any], fields: Fields) -> Bodies:
    objects = (item for item in items if isinstance(item, dict))
    return [_body(next(_articles(item, fields), item), fields) for item in objects]


def _articles(value: Any, fields: Fields) -> Iterator[dict[str, Any]]:
    """The outermost objects in a value that have both a title and a body."""
    if isinstance(value, list):
        for item in value[:_ITEMS_SAMPLED]:
            yield from _articles(item, fields)
    elif isinstance(value, dict):
        columns = columns_of(value, fields)
        if not columns.has_body:
            for inner in value.values():
                yield from _articles(inner, fields)
        elif "title" in columns.roles:
            yield value


def _held_rows(value: dict[str, Any], fields: Fields) -> list[Any]:
    """The articles in an envelope with no title or body of its own, such as a search hit."""
    own, body = _body(value, fields)
    if "title" in own.roles or (own.has_body and not isinstance(body, dict)):
        return []
    held = [inner for inner in value.values() if isinstance(inner, dict)]
    # In a table by its index, every value is a row, and needs no title.
    is_table = len(held) == len(value) and not own.has_body
    if not (is_table and any(columns_of(inner, fields).has_body for inner in held)):
        held = [inner for inner in held if any(_articles(inner, fields))]
    rows = [row for inner in held for row in rows_in(inner, fields)]
    if len(rows) == 1 and isinstance(rows[0], dict):
        return [{k: v for k, v in value.items() if v is None or v is not body} | rows[0]]
    return rows


def _has_bodies(items: Bodies) -> bool:
    return any(columns.has_body for columns, _ in items)


def _is_shorter(body: Any, items: Bodies) -> bool:
    return any(len(str(body or "")) < len(str(other or "")) for _, other in items)


def _rank(own: Columns, body: Any, name: str, items: Bodies) -> int:
    """Above 0 if a list holds rows, and not an article's comments, links or sentences.

    It takes two signs out of four. A list with no known bodies goes by its name, and ranks lower.
    """
    usual_name = name.lower() in ROW_LISTS
    if not _has_bodies(items):
        is_article = own.has_body or (not items and own.is_named)
        return 0 if is_article or not usual_name else 1 + bool(items)
    titled = any("title" in columns.roles for columns, _ in items)
    is_note = not own.is_named and _is_shorter(body, items)
    # A list of untitled blocks under `paragraphs` or `content` is a body in parts.
    has_body = is_text(body) or "sentences" in own.roles or (isinstance(body, list) and not titled)
    has_body |= own.is_named and own.has_body and body is None
    return _SURE if usual_name + titled + is_note + (not has_body) >= 2 else 0


def _table_rows(value: dict[str, Any], fields: Fields) -> list[Any] | None:
    """The rows of a table that was saved by its columns, as pandas can."""
    columns, values = columns_of(value, fields), [*value.values()]
    if "body" not in columns.roles:
        names, data = value.get("columns"), value.get("data")
        if is_text(names) and isinstance(data, list) and all(isinstance(r, list) for r in data):
            return [dict(zip(map(str, value["columns"]), row, strict=False)) for row in data]
        return None
    index, nested = columns.roles["body"]
    bodies = values[index]
    if not isinstance(bodies, list | dict):
        return None
    cells = range(len(bodies)) if isinstance(bodies, list) else bodies.keys()
    alike = {
        name: column
        for name, column in value.items()
        if type(column) is type(bodies)
        and (len(column) == len(cells) if isinstance(column, list) else column.keys() == cells)
    }
    if isinstance(bodies, dict):
        numbered = all(map(str.isdecimal, bodies))
        is_table = len(alike) == len(value) and (numbered or (len(alike) > 1 and not nested))
    else:
        is_table = len(alike) > 1 and (
            len(alike) == len(value) or columns_of(alike, fields).is_named
        )
    if not is_table:
        titles = columns.value("title", values)
        if isinstance(titles, list) and len(titles) > 1 and len(titles) != len(cells) > 1:
            message = f"there are {len(titles)} titles for {len(cells)} bodies."
            raise BadRow("ambiguous_field", f"{message}\nSave one object per article.")
        return None
    return [value | {name: column[cell] for name, column in alike.items()} for cell in cells]
