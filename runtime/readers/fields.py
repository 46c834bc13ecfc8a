"""Which of a row's fields are the article's, and how their values become text."""

import datetime
import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from newsprism.models.article import Article
from newsprism.models.errors import InvalidArticle, UsageError
from newsprism.models.text.language import normalize_language
from newsprism.runtime.readers.records import BadRow, NotUnderstood, encodable, excerpt

# Names in one tier are equally likely, so two of them in one row are ambiguous.
_TIERS = {
    "id": ("id", "article_id doc_id document_id news_id story_id uuid guid uid 编号 編號"),
    "title": ("title headline 标题 標題", "article_title news_title heading 新闻标题 文章标题"),
    "body": (
        "body text content 正文 内容 內容",
        "article_body article_text article_content body_text full_text full_content main_text "
        "plain_text news_body news_text news_content contents 新闻内容 新闻正文 文章内容",
        "article paragraphs body_html content_html",
    ),
    "sentences": ("sentences",),
    "lang": ("lang", "language", "language_code lang_code 语言 語言"),
}
_NOT_IN_NAME = re.compile(r"[\W_]+")
_LANGUAGE_CODE = re.compile("[a-z]{2,20}")
_NAMES_SHOWN = 30


@dataclass(frozen=True)
class Fields:
    """The flags that name a row's fields. None means "find it by its usual names".

    A name may be in any case, and dotted to reach a nested field. `lang` is not a name but the
    language of every article.
    """

    id: str | None = None
    title: str | None = None
    body: str | None = None
    lang: str | None = None
    keep: tuple[str, ...] = ()
    encoding: str | None = None
    rows_at: str | None = None

    def __post_init__(self) -> None:
        keep = [self.keep] if isinstance(self.keep, str) else self.keep or ()
        object.__setattr__(self, "keep", tuple(dict.fromkeys(keep)))
        if self.lang is not None:
            lang = normalize_language(self.lang)
            if lang not in ("en", "zh", ""):
                raise UsageError(f"--lang must be en or zh, not {self.lang!r}.")
            object.__setattr__(self, "lang", lang or None)

    def named(self) -> dict[str, str]:
        """The roles whose field a flag names."""
        flags = {"id": self.id, "title": self.title, "body": self.body}
        return {role: name for role, name in flags.items() if name}


# A field's index in its row, and the names that lead on into it.
Path = tuple[int, tuple[str, ...]]
Parsed = tuple[Article, dict[str, str | None]]


def _fold(name: str) -> str:
    return _NOT_IN_NAME.sub("", name).casefold() or name


_USUAL = {
    _fold(name): (role, tier)
    for role, tiers in _TIERS.items()
    for tier, names in enumerate(tiers)
    for name in names.split()
}


class Columns:
    """Where each role and each kept field is among rows that have these field names."""

    def __init__(self, names: tuple[str, ...], fields: Fields) -> None:
        self.names = names
        self.fields = fields
        self.ambiguity: str | None = None
        self.kept = {name: next(iter(_find(names, name)), None) for name in fields.keep}
        found = {role: _find(names, name) for role, name in fields.named().items()}
        claimed = {path[0] for paths in found.values() for path in paths if not path[1]}
        usual: dict[str, list[tuple[tuple[int, bool], int]]] = {}
        for index, name in enumerate(names):
            role, tier = _USUAL.get(_fold(name), ("", 0))
            if role and role not in found and index not in claimed:
                # A database's own `_id` gives way to the article's `id`.
                usual.setdefault(role, []).append(((tier, name.startswith("_")), index))
        if fields.body:
            usual.pop("sentences", None)
        for role, ranked in usual.items():
            found[role] = [(index, ()) for rank, index in ranked if rank == min(ranked)[0]]
        self.roles = {role: paths[0] for role, paths in found.items() if paths}
        for role in ("id", "title", "body"):
            if len(rivals := [names[index] for index, _ in found.get(role, ())]) > 1:
                remedy = f"Name one with --{role}-field {_as_argument(rivals[0])}."
                remedy = remedy if len(set(rivals)) > 1 else "Rename one of them."
                self.ambiguity = f"several fields could be the {role} ({listed(rivals)}).\n{remedy}"

    @property
    def has_body(self) -> bool:
        return "body" in self.roles or "sentences" in self.roles

    def value(self, role: str, values: Sequence[Any]) -> Any:
        return _follow(self.roles.get(role), values)

    def require(self, url: str, noun: str, sample: Sequence[Any] = ()) -> None:
        """Raise NotUnderstood unless rows with these names can be articles."""
        found = f"(found: {listed(self.names)})"
        if self.ambiguity:
            raise NotUnderstood(f"{url}: {self.ambiguity}")
        for role, name in self.fields.named().items():
            if role not in self.roles:
                raise NotUnderstood(f"{url} has no {noun} {name} {found}.\nCheck --{role}-field.")
        if not self.has_body:
            raise NotUnderstood(
                f"{url} has no body {noun} {found}.\n"
                f"Name it with --body-field {_longest_text(self.names, sample)}."
            )

    def build(self, values: Sequence[Any]) -> Parsed:
        """A row's article and kept fields. Raises BadRow."""
        if self.ambiguity:
            raise BadRow("ambiguous_field", self.ambiguity)
        body = self._text("body", values)
        sentences = _sentences(self.value("sentences", values), needed=not body.strip())
        if not body.strip() and not sentences:
            absent = f"the row has no body field (found: {listed(self.names)})"
            raise BadRow("no_body", "the body is empty" if self.has_body else absent)
        id_, title = self._text("id", values).strip(), self._text("title", values).strip()
        lang = self.fields.lang or _language(self.value("lang", values))
        try:
            article = Article(id_, title, body, lang, sentences)
        except InvalidArticle as error:
            raise BadRow("bad_field", str(error)) from None
        return article, {name: _kept(_follow(path, values)) for name, path in self.kept.items()}

    def _text(self, role: str, values: Sequence[Any]) -> str:
        value = self.value(role, values)
        if isinstance(value, str):
            return value
        if isinstance(value, bytes):
            try:
                return value.decode()
            except UnicodeDecodeError:
                if role == "id":
                    return value.hex()
                raise BadRow("bad_encoding", f"the {role} is not UTF-8") from None
        if value is None or (isinstance(value, float) and math.isnan(value)):
            return ""
        if role != "id" and isinstance(value, list):
            if all(isinstance(part, str | None) for part in value):
                return ("\n\n" if role == "body" else " ").join(filter(None, value))
        elif role == "id" and isinstance(value, dict) and len(value) == 1:
            if isinstance(inner := next(iter(value.values())), str):  # MongoDB's {"$oid": ...}
                return inner
        elif role != "body" and not isinstance(value, dict | list | bool):
            whole = isinstance(value, float) and value.is_integer()
            return str(int(value) if whole else value)
        kind = {dict: "an object", list: "this list", bool: "true or false"}.get(type(value))
        raise BadRow("bad_field", f"the {role} must be text, not {kind or 'a number or a date'}")


@lru_cache(maxsize=32)
def columns_for(names: tuple[str, ...], fields: Fields) -> Columns:
    return Columns(names, fields)


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(excerpt(name, 40) for name in names[:_NAMES_SHOWN] if name)
    more = len(names) - _NAMES_SHOWN
    return f"{shown} and {more} more" if more > 0 else shown or "none"


def _find(names: Sequence[str], wanted: str) -> list[Path]:
    """The fields that a flag may mean. An exact name wins, and then the longest."""
    parts = wanted.split(".")
    for spelling in (str, str.casefold, _fold):
        for cut in range(len(parts), 0, -1):
            start = spelling(".".join(parts[:cut]))
            if found := [index for index, name in enumerate(names) if spelling(name) == start]:
                return [(index, tuple(parts[cut:])) for index in found]
    return []


def _follow(path: Path | None, values: Sequence[Any]) -> Any:
    if path is None or path[0] >= len(values):
        return None
    value, rest = values[path[0]], path[1]
    if isinstance(value, list) and rest and rest[0].isdecimal():
        return _follow((int(rest[0]), rest[1:]), value)
    if isinstance(value, list) and rest:
        return [_follow((0, rest), [item]) for item in value]
    if isinstance(value, dict) and rest:
        inner = _find([str(key) for key in value], ".".join(rest))
        return _follow(inner[0], list(value.values())) if inner else None
    return None if rest else value


def _sentences(value: Any, *, needed: bool) -> Any:
    """Beside a body, a `sentences` field that is no list of texts is something else: a count."""
    if isinstance(value, str) and value.startswith("["):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return value if needed else None
    usable = isinstance(value, list) and all(isinstance(s, str) and s.strip() for s in value)
    return value or None if usable or needed else None


def _language(value: Any) -> str | None:
    code = normalize_language(value[:40]) if isinstance(value, str) else ""
    unknown = code in ("null", "none", "nan", "na") or not _LANGUAGE_CODE.fullmatch(code)
    return None if unknown else code


def _kept(value: Any) -> str | None:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, dict | list | bool):
        return encodable(json.dumps(value, ensure_ascii=False, default=_kept, skipkeys=True))
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return value.decode("utf-8", "replace") if isinstance(value, bytes) else encodable(str(value))


def _longest_text(names: Sequence[str], values: Sequence[Any]) -> str:
    """The dotted name of a row's longest text, which is most likely its body."""
    best = (0, "NAME")
    pending = list(zip(names, values, strict=False))
    while pending:
        name, value = pending.pop()
        if isinstance(value, dict):
            pending.extend((f"{name}.{key}", inner) for key, inner in value.items())
        elif isinstance(value, str) and name:
            best = max(best, (len(value), name))
    return _as_argument(best[1])


def _as_argument(name: str) -> str:
    name = excerpt(name, 80)
    return name if re.fullmatch(r"[\w.-]+", name) else "'" + name.replace("'", "'\\''") + "'"
