"""The shapes of answers, and the words that FastAPI cannot derive from the routes' types."""

from collections.abc import Iterable, Mapping
from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer
from pydantic import BaseModel

from newsprism.models.article import Comment, Result, Sentence
from newsprism.models.commenter.planner.topics import Topic
from newsprism.models.labels import ROLE_LABELS, WITHHELD
from newsprism.serve_deploy.api.refusals import ERRORS, ErrorBody
from newsprism.serve_deploy.config import Limits, ServeConfig
from newsprism.serve_deploy.work import UNIT_BYTES, UNIT_SENTENCES

_COSTS = (
    f"An article costs a unit for every {UNIT_BYTES:,} bytes or {UNIT_SENTENCES} sentences, "
    "whichever is more; /v1/comments does not charge the first. A comment costs one, even if it "
    "is withheld, unless the language is unsupported. A call that is abandoned, or too large for "
    "the time limit, is charged for the work that had started. Refusals and the server's own "
    "faults cost nothing."
)
_KEYS = (
    "Send the header 'Authorization: Bearer KEY' to every /v1 route. Ask this server's operator "
    "for a key. They make one with `newsprism keys create NAME`, and it works at once."
)
_HEADERS = {
    "X-Request-ID": "Yours if you sent a plain one of up to 128 characters, or else a new one.",
    "X-Quota-Charged": "Units that this call cost.",
    "X-Quota-Limit-Minute": "Units allowed in a minute.",
    "X-Quota-Remaining-Minute": "Units left in this minute.",
    "X-Quota-Reset-Minute": "Seconds until this minute ends.",
    "X-Quota-Limit-Day": "Units allowed in a UTC day.",
    "X-Quota-Remaining-Day": "Units left today.",
    "X-Quota-Reset-Day": "Seconds until this day ends.",
}
_MEANINGS: dict[tuple[str, str], Mapping[Any, str]] = {
    ("Sentence", "role"): {role: meaning for role, (_, meaning) in ROLE_LABELS.items()},
    ("Result", "withheld"): {**WITHHELD, None: "It has comments, or none were asked for"},
    ("ErrorDetail", "code"): {code: f"{its}. {advice}" for code, (its, advice) in ERRORS.items()},
}
_EXAMPLE = Result(
    "007",
    "en",
    "Ferry returns",
    sentences=[Sentence("It sailed.", 0, 10, "main_event", 0.84, [0.84, *[0.02] * 8], False, 0)],
    comments=[Comment("Who paid for the repairs?", 3, ["bill"], 0.62, [0], topic_name="cost")],
    models=dict.fromkeys(("profiler", "commenter", "guard"), "fast@0123456789ab"),
)


class Results(BaseModel):
    """One result for each article, in order."""

    results: list[Result]


class Allowance(BaseModel):
    """A key's units in one window, which ends in `resets_in` seconds."""

    limit: int
    used: int
    remaining: int
    resets_in: int


class Quota(BaseModel):
    """All are null on a server that needs no key."""

    name: str | None = None
    minute: Allowance | None = None
    day: Allowance | None = None


class Offer(BaseModel):
    """The models' ids, the kinds of article that the guard withholds, and the caps on a call."""

    models: dict[str, str | None]
    withholds: list[str]
    limits: Limits


class TopicList(BaseModel):
    """Those that the operator allows."""

    topics: list[Topic]


def documented(config: ServeConfig, statuses: Iterable[int]) -> dict[str, Any]:
    """Options for a /v1 route that can be refused with these statuses. The Gate checks its key."""
    headers = {
        name: {"description": text, "schema": {"type": "string"}} for name, text in _HEADERS.items()
    }
    responses: dict[int, Any] = {200: {"description": "OK", "headers": headers}}
    for status in sorted(statuses):
        codes = {code: advice for code, (its, advice) in ERRORS.items() if its == status}
        responses[status] = {"description": _lines(codes), "model": ErrorBody}
    key = HTTPBearer(scheme_name="key", description=_KEYS, auto_error=False)
    return {"responses": responses, "dependencies": [Depends(key)] if config.require_keys else []}


def describe(app: FastAPI, config: ServeConfig) -> None:
    """Call this once the routes are in place."""
    limits = config.limits
    app.title, app.version = "Newsprism", version("newsprism")
    app.description = (
        "Gives each sentence of a news article its role in the story, and drafts comment "
        f"candidates. One call may hold {limits.max_articles:,} articles of "
        f"{limits.max_characters:,} characters each, in {limits.max_body_bytes:,} bytes, and ask "
        f"for {limits.max_comments} comments on each."
        f"\n\n{_KEYS if config.require_keys else 'This server needs no key.'}\n\n{_COSTS}"
    )
    # FastAPI keeps this document. It would have dropped the nulls, had they passed through it.
    schemas = app.openapi()["components"]["schemas"]
    schemas["Results"]["examples"] = [{"results": [_EXAMPLE.to_dict()]}]
    for (shape, name), meanings in _MEANINGS.items():
        schemas[shape]["properties"][name] |= {
            "description": _lines(meanings),
            "enum": list(meanings),
            "x-enum-descriptions": list(meanings.values()),
        }


def _lines(meanings: Mapping[Any, str]) -> str:
    return "\n\n".join(f"{value or 'null'}: {meaning}" for value, meaning in meanings.items())
