"""Which of a row's fields are the article's."""

import codecs
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from newsprism.models.article import LANGUAGES, Article
from newsprism.models.errors import InvalidArticle, UsageError
from newsprism.models.text.language import normalize_language
from newsprism.models.text.lexicon import HAN, word_set
from newsprism.runtime.readers.records import BadRow, NotUnderstood, excerpt, listed
from newsprism.runtime.readers.values import as_kept, as_language, as_sentences, as_text

# The usual names of a list of articles.
ROW_LISTS = word_set("""
    articles data docs documents entries hits items news posts records results rows stories
""")
# Names in one tier are equally likely, so two of them in one row are ambiguous.
_TIERS = {
    "id": ("id", "article_id doc_id document_id news_id story_id uuid guid uid 编号 編號"),
    "title": (
        "title headline 标题 標題",
        "article_title news_title web_title heading 新闻标题 文章标题",
    ),
    "body": (
        "body text content 正文 内容 內容",
        "article_body article_text article_content body_text full_text full_content main_text "
        "plain_text news_body news_text news_content contents 新闻内容 新闻正文 文章内容",
        "article paragraphs body_html content_html",
        "cleaned_body",
    ),
    "sentences": ("sentences",),
    "lang": ("lang", "language", "language_code lang_code 语言 語言"),
}
_NOT_IN_NAME = re.compile(r"[\W_]+")
_PROSE = re.compile(rf"(?!\w+://|/)(?:\S*+\s+\S*[^\W\d]|\S*?[{HAN}]|[^\W\d]+[.!?]$)")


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
            if lang not in LANGUAGES and self.lang.lower() not in ("", "auto", "und", "unknown"):
                raise UsageError(f"--lang must be en or zh, not {self.lang!r}.")
            object.__setattr__(self, "lang", lang or None)
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
            except (LookupError, ValueError):
                message = f"--encoding {self.encoding} is not known. Try one such as gb18030."
                raise UsageError(message) from None
            object.__setattr__(self, "encoding", codecs.lookup(self.encoding).name)

    def unnamed(self) -> "Fields":
        """For a format, such as plain text, that has no field names for flags to choose among."""
        return replace(self, id=None, title=None, body=None)

    def within_list(self) -> "Fields":
        """For the elements of the list of rows: a flag that led there is not followed again."""
        return replace(self, rows_at=".") if self.rows_at not in (None, "", ".") else self

    def named(self) -> dict[str, str]:
        """The roles whose field a flag names."""
        flags = {"id": self.id, "title": self.title, "body": self.body}
        return {role: name for role, name in flags.items() if name}


class AnyFields(Fields):
    """Asks for rows as they are: every field, and no need of a body."""


# A field's index in its row, and the names that lead on into it.
FieldPath = tuple[int, tuple[str, ...]]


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
        self.kept = {
            # Our own export has them under `kept`.
            name: next(iter(_find(names, name) or _find(names, f"kept.{name}")), None)
            for name in fields.keep
        }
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
        # news-please has a `text` that is always null, beside its `maintext`.
        self._spares = [(index, ()) for rank, index in usual.get("body", ()) if rank[0] == 1]
        self.roles = {role: paths[0] for role, paths in found.items() if paths}
        for role in ("id", "title", "body"):
            if len(rivals := [names[index] for index, _ in found.get(role, ())]) > 1:
                remedy = f"Name one with --{role}-field {_as_argument(rivals[0])}."
                remedy = remedy if len(set(rivals)) > 1 else "Rename one of them."
                self.ambiguity = f"several fields could be the {role} ({listed(rivals)}).\n{remedy}"

    @property
    def has_body(self) -> bool:
        return "body" in self.roles or "sentences" in self.roles

    @property
    def is_named(self) -> bool:
        return "id" in self.roles or "title" in self.roles

    @property
    def used(self) -> list[int]:
        """The indexes of the fields that are read; of all, if that is needed to explain a fault."""
        unclear = self.ambiguity or not self.has_body or self.fields.named().keys() - self.roles
        if unclear or isinstance(self.fields, AnyFields):
            return list(range(len(self.names)))
        paths = (*self.roles.values(), *self.kept.values(), *self._spares)
        return sorted({path[0] for path in paths if path})

    def value(self, role: str, values: Sequence[Any]) -> Any:
        return _follow(self.roles[role], values) if role in self.roles else None

    def kept_values(self, values: Sequence[Any]) -> dict[str, str | None]:
        return {name: as_kept(_follow(path, values)) for name, path in self.kept.items()}

    def objection(self, values: Sequence[Any], noun: str = "field") -> str | None:
        """Why rows like this one cannot be articles, and the remedy."""
        if isinstance(self.fields, AnyFields):
            return None
        if self.ambiguity:
            return self.ambiguity
        if not self.has_body:
            problem = f"there is no body {noun} (found: {listed(self.names)})"
        elif isinstance(body := self.value("body", values), dict):
            problem = f"the body is an object (with: {listed([*map(str, body)])})"
        else:
            return self._merged_articles(values)
        return f"{problem}.\nName the text with {self._likely_flags(values)}."

    def _likely_flags(self, values: Sequence[Any]) -> str:
        """The longest text that is no title as the body, and a title that is nested beside it."""
        texts = sorted(_texts("", dict(zip(self.names, values, strict=False))), reverse=True)
        roles = {name: _USUAL.get(_fold(name.rpartition(".")[2]), ("",))[0] for _, name in texts}
        body = next((name for name, role in roles.items() if role != "title"), "NAME")
        beside = [n for n in roles if n.rpartition(".")[0] == body.rpartition(".")[0]]
        titles = [name for name in beside if roles[name] == "title" and "title" not in self.roles]
        title = f" --title-field {_as_argument(titles[0])}" if titles else ""
        return f"--body-field {_as_argument(body)}{title}"

    def require(self, url: str, noun: str, sample: Sequence[Any]) -> None:
        """Raise NotUnderstood unless rows with these names, like `sample`, can be articles."""
        for role, name in self.fields.named().items():
            if role not in self.roles:
                found = f"(found: {listed(self.names)})"
                raise NotUnderstood(f"{url} has no {noun} {name} {found}.\nCheck --{role}-field.")
        if objection := self.objection(sample, noun):
            raise NotUnderstood(f"{url}: {objection}")

    def build(self, values: Sequence[Any]) -> tuple[Article, dict[str, str | None]]:
        """A row's article and kept fields. Raises BadRow."""
        if problem := self.ambiguity or self._merged_articles(values):
            raise BadRow("ambiguous_field", problem)
        sentences, body = None, as_text("body", self.value("body", values))
        if not body:
            body = as_text(
                "body", next(filter(None, (_follow(p, values) for p in self._spares)), "")
            )
        if "sentences" in self.roles:
            sentences, body = as_sentences(self.value("sentences", values), body)
        if not sentences and (not body or body.isspace()):
            absent = f"the row has no body field (found: {listed(self.names)})"
            raise BadRow("no_body", "the body is empty" if self.has_body else absent)
        id_ = as_text("id", self.value("id", values)).strip()
        title = as_text("title", self.value("title", values)).strip()
        lang = self.fields.lang or as_language(self.value("lang", values))
        try:
            return Article(id_, title, body, lang, sentences), self.kept_values(values)
        except InvalidArticle as error:
            raise BadRow("bad_field", str(error)) from None

    def _merged_articles(self, values: Sequence[Any]) -> str | None:
        """A dotted body may run through a list of paragraphs, but not through one of articles."""
        index, rest = self.roles.get("body", (0, ()))
        for cut, part in enumerate(rest):
            items = _follow((index, rest[:cut]), values)
            if not (isinstance(items, list) and items) or part.isdecimal():
                continue
            # The first item, and each object in it on the way to the body, by where that goes on.
            inner = {at: _follow((0, rest[cut:at]), items) for at in range(cut, len(rest))}
            roles = {
                at: columns_of(v, Fields()).roles for at, v in inner.items() if type(v) is dict
            }
            titled = [at for at in roles if "title" in roles[at]]
            path = (self.names[index], *rest[:cut])
            usual = "id" in roles.get(cut, ()) or path[-1].lower() in ROW_LISTS
            if titled or (usual and not self.is_named):
                rows, body = (
                    _as_argument(".".join(path)),
                    ".".join(rest[min(titled, default=cut) :]),
                )
                remedy = f"Use --rows-at {rows} --body-field {_as_argument(body)}."
                return f"{rows} is a list of articles.\n{remedy}"
        return None


@lru_cache(maxsize=256)
def columns_for(names: tuple[str, ...], fields: Fields) -> Columns:
    return Columns(names, fields)


def columns_of(row: Mapping[str, Any], fields: Fields) -> Columns:
    return columns_for(tuple(row), fields)


def _find(names: Sequence[str], wanted: str) -> list[FieldPath]:
    """The fields that a flag may mean. An exact name wins, and then the longest."""
    parts = wanted.split(".")
    for spelling in (str, str.casefold, _fold):
        for cut in range(len(parts), 0, -1):
            start = spelling(".".join(parts[:cut]))
            if found := [index for index, name in enumerate(names) if spelling(name) == start]:
                return [(index, tuple(parts[cut:])) for index in found]
    return []


def _follow(path: FieldPath | None, values: Sequence[Any]) -> Any:
    if path is None or path[0] >= len(values):
        return None
    value, rest = values[path[0]], path[1]
    if not rest:
        return value
    if isinstance(value, list) and rest[0].isdecimal():
        return _follow((int(rest[0]), rest[1:]), value)
    if isinstance(value, list):
        return [_follow((0, rest), [item]) for item in value]
    if isinstance(value, dict):
        inner = _find([str(key) for key in value], ".".join(rest))
        return _follow(inner[0], list(value.values())) if inner else None
    return None


def _texts(name: str, value: Any) -> Iterator[tuple[int, str]]:
    """The length and dotted name of each value that reads as prose, and so may be the body."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _texts(f"{name}.{key}" if name else key, inner)
    elif isinstance(value, list):
        for item in value[:10]:
            yield from _texts(name, None if isinstance(item, list) else item)
    elif isinstance(value, str) and name and _PROSE.match(value[:200].strip()):
        yield len(value), name


def _as_argument(name: str) -> str:
    name = excerpt(name, 80)
    return name if re.fullmatch(r"[\w.-]+", name) else "'" + name.replace("'", "'\\''") + "'"
