"""What the guard learns from: articles with their sensitivity, and comments with theirs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from newsprism.models.article import LANGUAGES, Article
from newsprism.models.errors import InvalidArticle
from newsprism.models.guard.config import REASONS
from newsprism.models.text.cleaning import replace_surrogates, strip_html
from newsprism.models.text.language import detect_language, normalize_language

_KEPT_CHARACTERS = 20_000
LIGHT_CATEGORIES = frozenset({"sport", "sports", "entertainment", "tech", "technology"})
_CATEGORY_LABELS = {
    "politics": {"political": True},
    "disaster": {"tragedy": True},
    **{category: {"political": False} for category in LIGHT_CATEGORIES},
}


@dataclass
class Case:
    """An article, or with no title (None) a comment. `labels` holds the heads that are known."""

    title: str | None
    text: str
    lang: str
    labels: dict[str, bool]
    category: str = ""
    in_passing: bool = False  # the labels rest on one sentence, and not on the story's subject


def parse_row(row: Mapping[str, Any]) -> Case:
    """`{"text", "label"}` for a comment. For an article, `{"title", "body"}` with `political`,
    `tragedy` and `harm`, or with a `category` that implies one of them."""
    if "body" not in row and "sentences" not in row:
        if not isinstance(text := row.get("text"), str):
            raise InvalidArticle("text", "must be a comment's text, in a row without a body")
        labels = {"offensive": _flag(row, "label")}
        return Case(None, replace_surrogates(text), _language(row, text), labels)
    if isinstance(given := row.get("sentences"), list):  # as a profiler's data has them
        row = {**row, "sentences": [s.get("text") if isinstance(s, dict) else s for s in given]}
    article, category = Article.from_fields(row), str(row.get("category") or "").lower()
    stated = {head: _flag(row, head) for head in REASONS if head in row}
    body = replace_surrogates(strip_html(article.body))[:_KEPT_CHARACTERS]
    labels = _CATEGORY_LABELS.get(category, {}) | stated
    title, in_passing = replace_surrogates(article.title), bool(row.get("in_passing"))
    return Case(title, body, _language(row, body), labels, category, in_passing)


def _flag(row: Mapping[str, Any], name: str) -> bool:
    if row.get(name) not in (0, 1):
        raise InvalidArticle(name, f"must be true or false, or 1 or 0, not {row.get(name)!r}")
    return bool(row[name])


def _language(row: Mapping[str, Any], text: str) -> str:
    lang = normalize_language(str(row.get("lang") or "")) or detect_language(text)
    return lang if lang in LANGUAGES else "en"  # a short post may not show its language
