"""A row of training data: an article, with lists of comments."""

from collections.abc import Mapping
from typing import Any

from newsprism.models.article import Article
from newsprism.models.errors import InvalidArticle
from newsprism.models.text.cleaning import replace_surrogates

# A row's lists of comments, with their verdicts. Only the first may be by readers.
COMMENT_FIELDS = {"comments": None, "model_comments": None, "accepted": True, "rejected": False}


def parse_row(row: Mapping[str, Any]) -> tuple[Article, list[str]]:
    """`{"title", "body", "comments": ["..."]}`. Any of COMMENT_FIELDS may be the last."""
    if not row.keys() & COMMENT_FIELDS:
        raise InvalidArticle("comments", "must be a list of texts")
    return row_article(row), comment_texts(row, "comments")


def row_article(row: Mapping[str, Any]) -> Article:
    """A stored result, whose sentences are objects, is a row too."""
    if isinstance(given := row.get("sentences"), list):
        row = {**row, "sentences": [s.get("text") if isinstance(s, dict) else s for s in given]}
    return Article.from_fields(row)


def given_comments(row: Mapping[str, Any], name: str) -> list[dict[str, Any]]:
    """A comment is a text, or as in a result `{"text", "topic_name", "evidence"}`."""
    if not isinstance(given := row.get(name) or [], list):
        raise InvalidArticle(name, "must be a list of texts")
    comments = (_comment(each, name) for each in given)
    return [{**each, "text": replace_surrogates(each["text"])} for each in comments]


def comment_texts(row: Mapping[str, Any], name: str) -> list[str]:
    return [comment["text"] for comment in given_comments(row, name)]


def _comment(given: Any, name: str) -> Mapping[str, Any]:
    match {"text": given} if isinstance(given, str) else given:
        case {"text": str(), "evidence": None | [] | [int(), *_]} as comment:
            return comment
        case {"text": str()} as comment if "evidence" not in comment:
            return comment
    raise InvalidArticle(name, 'must hold texts, or objects with "text" and a list as "evidence"')
