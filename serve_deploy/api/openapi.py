"""The OpenAPI document. Routes read and write bytes, so their shapes are declared here."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from pydantic import TypeAdapter

from newsprism.models.article import LANGUAGES, Comment, Result, Sentence
from newsprism.serve_deploy.api.payload import CallBody
from newsprism.serve_deploy.api.refusals import ERRORS
from newsprism.serve_deploy.config import WITHHELD, ServeConfig
from newsprism.serve_deploy.work import UNIT_BYTES, UNIT_SENTENCES

_SCHEMAS = "#/components/schemas/"
_ABOUT = {
    "profile": ("Label each sentence", "Costs one unit for each ordinary article."),
    "comments": ("Draft comments", "Costs one unit for each comment asked for."),
    "analyze": (
        "Label sentences and draft comments",
        "Costs one unit for each ordinary article, and one for each comment asked for.",
    ),
}
_ROLES = {
    "main_event": "The recent event that gave rise to the report.",
    "consequence": "What has happened because of it.",
    "previous_event": "A specific, recent event that led to it.",
    "current_context": "The general or ongoing circumstances.",
    "historical_event": "An event at least two months earlier.",
    "anecdotal_event": "A specific event that cannot be verified, such as one person's story.",
    "evaluation": "Someone's opinion or comment.",
    "expectation": "What may happen next.",
    "none": "Nothing of the story: a byline, caption or link.",
}
_COSTS = (
    f"An article costs a unit for every {UNIT_BYTES:,} bytes or {UNIT_SENTENCES} sentences, "
    "whichever is more; /v1/comments does not charge the first. Comments are charged even if they "
    "are withheld, unless the language is unsupported. A call that is abandoned, or too large for "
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
_TITLE = "Ferry returns"
_BODY = (
    "The Port Alder ferry sailed again on Monday after three months of repairs to its engine, "
    "ending long detours by road for the two thousand islanders who cross to work every day."
)
_MODELS: dict[str, str | None] = {
    "profiler": "fast@0123456789ab",
    "commenter": "fluent@ba9876543210",
    "guard": "fast@456789ab0123",
}
_GUARD = " An article without comments says why in `withheld`. A call cannot lift the guard."
_SENSITIVE = {
    "id": "008",
    "title": "Election called",
    "body": "The prime minister called a general election, and the opposition began its campaign.",
}


@dataclass
class Answer:
    """One result for each article, in order."""

    results: list[Result]


@dataclass
class Problem:
    """`code` is for programs and `message` for people. `field` is a path in the body."""

    code: str
    message: str
    field: str | None
    request_id: str


@dataclass
class Error:
    """Every answer with a status of 400 or more."""

    error: Problem


def _json(example: Any, schema: str | None = None) -> dict[str, Any]:
    shape = {"$ref": _SCHEMAS + schema} if schema else {"type": "object"}
    return {"content": {"application/json": {"schema": shape, "example": example}}}


def _lines(meanings: Mapping[Any, str]) -> str:
    return "\n\n".join(f"{value or 'null'}: {meaning}" for value, meaning in meanings.items())


def _schemas() -> dict[str, Any]:
    shapes = TypeAdapter(CallBody | Answer | Error)
    schemas = shapes.json_schema(ref_template=_SCHEMAS + "{model}")["$defs"]
    choices: dict[tuple[str, str], Mapping[Any, str]] = {
        ("Sentence", "role"): _ROLES,
        ("Result", "withheld"): {**WITHHELD, None: "It has comments, or none were asked for."},
        ("Problem", "code"): {code: f"{its}. {advice}" for code, (its, advice) in ERRORS.items()},
    }
    for (shape, name), meanings in choices.items():
        schemas[shape]["properties"][name] |= {
            "description": _lines(meanings),
            "enum": list(meanings),
            "x-enum-descriptions": list(meanings.values()),
        }
    return schemas


def _responses(success: dict[str, Any], statuses: set[int]) -> dict[str, Any]:
    headers = {
        name: {"description": text, "schema": {"type": "string"}} for name, text in _HEADERS.items()
    }
    responses: dict[str, Any] = {"200": {"description": "OK", "headers": headers, **success}}
    for status in sorted(statuses):
        codes = {code: advice for code, (its, advice) in ERRORS.items() if its == status}
        example = {"code": next(iter(codes)), "message": "…", "field": None, "request_id": "…"}
        content = _json({"error": example}, "Error")
        responses[str(status)] = {"description": _lines(codes), **content}
    return responses


def _example_result(route: str) -> dict[str, Any]:
    result = Result("007", "en", _TITLE, models={**_MODELS, "commenter": None, "guard": None})
    if route != "comments":
        result.sentences = [_lead(_BODY)]
    if route != "profile":
        text = "Three months is a long wait for a ferry."
        result.comments = [Comment(text, 17, ["wait", "delay"], 0.62, [0], topic_name="impact")]
        result.models = _MODELS
    return result.to_dict()


def _withheld_result(route: str) -> dict[str, Any]:
    result = Result(_SENSITIVE["id"], "en", _SENSITIVE["title"], models=_MODELS)
    result.comments, result.withheld, result.withheld_confidence = [], "political", 0.97
    if route == "analyze":
        result.sentences = [_lead(_SENSITIVE["body"])]
    return result.to_dict()


def _lead(text: str) -> Sentence:
    return Sentence(text, 0, len(text), "main_event", 0.84, [0.84, *[0.02] * 8], False, 0)


def _model_operation(name: str) -> dict[str, Any]:
    call: dict[str, Any] = {"articles": [{"id": "007", "title": _TITLE, "body": _BODY}]}
    results, (summary, description) = [_example_result(name)], _ABOUT[name]
    if name != "profile":
        call |= {"articles": [*call["articles"], _SENSITIVE], "comments": 1, "seed": 0}
        results.append(_withheld_result(name))
        description += _GUARD
    answer = _json({"results": results}, "Answer")
    return {
        "summary": summary,
        "description": description,
        "requestBody": {"required": True, **_json(call, "CallBody")},
        "responses": _responses(answer, {status for status, _ in ERRORS.values()} - {404, 405}),
    }


def _operations(config: ServeConfig) -> dict[str, dict[str, Any]]:
    quota = {
        "name": "newsroom",
        "minute": {"limit": 1000, "used": 6, "remaining": 994, "resets_in": 42},
        "day": {"limit": 100000, "used": 870, "remaining": 99130, "resets_in": 30600},
    }
    models = {"models": _MODELS, **config.published()}
    topic = {
        "name": "cost",
        "lang": "en",
        "about": "what it costs, and to whom",
        "examples": ["What did the repairs cost?"],
        "words": ["bill", "price"],
    }
    lang = {"name": "lang", "in": "query", "schema": {"type": "string", "enum": list(LANGUAGES)}}
    return {
        **{f"/v1/{name}": _model_operation(name) for name in _ABOUT},
        "/v1/quota": {"responses": _responses(_json(quota), {401, 503})},
        "/v1/topics": {
            "parameters": [lang],
            "responses": _responses(_json({"topics": [topic]}), {401, 422, 503}),
        },
        "/v1/models": {"responses": _responses(_json(models), {401, 503})},
    }


def describe(app: FastAPI, config: ServeConfig) -> None:
    """Complete the document that FastAPI derives from the routes."""
    limits = config.limits
    app.title, app.version = "Newsprism", version("newsprism")
    app.description = (
        "Gives each sentence of a news article its role in the story, and drafts comment "
        f"candidates. One call may hold {limits.max_articles:,} articles of "
        f"{limits.max_characters:,} characters each, in {limits.max_body_bytes:,} bytes, and ask "
        f"for {limits.max_comments} comments on each."
        f"\n\n{_KEYS if config.require_keys else 'This server needs no key.'}\n\n{_COSTS}"
    )
    derive = app.openapi

    # FastAPI would drop the nulls from examples that passed through it.
    def complete() -> dict[str, Any]:
        document = derive()
        key = {"type": "http", "scheme": "bearer", "description": _KEYS}
        document["components"] = {"schemas": _schemas(), "securitySchemes": {"key": key}}
        declared = _operations(config)
        for path, methods in document["paths"].items():
            keyed = config.require_keys and path.startswith("/v1/")
            for operation in methods.values():
                operation.update(declared.get(path, {}), security=[{"key": []}] if keyed else [])
        return document

    app.openapi = complete  # type: ignore[method-assign]
