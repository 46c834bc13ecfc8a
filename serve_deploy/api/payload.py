"""From a request's bytes to articles, or to a refusal that names the field."""

import asyncio
import json
import math
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NoReturn

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, Field, create_model, field_validator
from starlette.requests import Request
from starlette.types import Scope

from newsprism.models.article import Article
from newsprism.models.commenter.planner.topics import check_topics
from newsprism.models.errors import InvalidArticle, UsageError
from newsprism.serve_deploy import work
from newsprism.serve_deploy.api.refusals import Refusal
from newsprism.serve_deploy.config import Limits, ServeConfig

_UPLOAD_S = 60.0
_SURROGATE = "holds a lone surrogate, which is not valid Unicode"
_PROBLEMS = {
    "missing": "is missing",
    "extra_forbidden": "is not a known field",
    "model_attributes_type": "must be a JSON object",
    "list_type": "must be a list",
    "too_short": "must not be empty",
    "string_type": "must be text",
    "string_unicode": _SURROGATE,
    "int_type": "must be a whole number",
}
_EXAMPLE: dict[str, Any] = {
    "id": "007",
    "title": "Ferry returns",
    "body": "The Port Alder ferry returned to service on Monday with a new engine, and tickets "
    "will cost a dollar more from May.",
}


class ArticleBody(BaseModel):
    """An article: a `body`, or its own `sentences` in place of one."""

    model_config = ConfigDict(extra="forbid", strict=True, title="Article")

    id: str | None = Field(
        None, max_length=1024, description="Returned as given. By default, a hash of the text."
    )
    title: str | None = Field(None, description="The headline.")
    body: str | None = Field(None, description="Plain text or HTML.")
    sentences: list[str] | None = Field(
        None, fail_fast=True, description="Sentences, kept as they are split."
    )
    lang: Literal["en", "zh"] | None = Field(None, description="By default, detected.")

    @field_validator("id", mode="before")
    @classmethod
    def _whole_numbers_are_ids(cls, value: Any) -> Any:
        return str(value) if type(value) is int else value


class CallBody(BaseModel):
    """The body of a call to a model route."""

    model_config = ConfigDict(
        extra="forbid",
        strict=True,
        title="Call",
        json_schema_extra={"examples": [{"articles": [_EXAMPLE]}]},
    )

    articles: list[ArticleBody]
    comments: int | None = Field(None, ge=1, description="Comments for each article.")
    seed: int | None = Field(
        None, ge=-(2**63), le=2**63 - 1, description="Another seed gives other comments."
    )
    topics: list[Annotated[str, Field(max_length=100)]] | None = Field(
        None,
        max_length=32,
        fail_fast=True,
        description="Comment only on these: up to 32 names from /v1/topics.",
    )
    exclude: list[Annotated[str, Field(max_length=1000)]] | None = Field(
        None,
        max_length=100,
        fail_fast=True,
        description="Comments already seen, to get others: up to 100 texts of 1,000 characters.",
    )


def capped_body(limits: Limits) -> type[CallBody]:
    count = Field(min_length=1, max_length=limits.max_articles, fail_fast=True)
    articles = (list[ArticleBody], count)
    return create_model("CallBody", __base__=CallBody, __doc__=CallBody.__doc__, articles=articles)


@dataclass(frozen=True)
class Call:
    """What one call asks for. `comments` is 0 when it asks for none."""

    articles: list[Article]
    sizes: list[float]
    sentences: bool
    comments: int
    seed: int
    topics: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    @property
    def units(self) -> int:
        """What it costs if every article is in a language that the models read."""
        return sum(map(math.ceil, self.sizes)) + len(self.articles) * self.comment_units()

    def comment_units(self, withheld: str | None = None) -> int:
        """What comments add to an article's units. Alone, they include its first unit."""
        asked = 0 if withheld == "unsupported_language" else self.comments
        return asked - (not self.sentences)


async def read_body(request: Request, limit: int) -> bytes:
    """Stops at the header or the chunk that shows the body to be too large."""
    too_large = Refusal(
        "body_too_large", f"The body is over {limit:,} bytes. Send fewer articles in each call."
    )
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and float(declared) > limit:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(_UPLOAD_S):
            async for chunk in request.stream():
                if len(body) + len(chunk) > limit:
                    raise too_large
                body += chunk
    except TimeoutError:
        raise Refusal("slow_request", f"The body took over {_UPLOAD_S:g} s to arrive.") from None
    return bytes(body)


class JsonRequest(Request):
    """A body that has been read. It is JSON whatever its Content-Type, as `curl -d` needs."""

    def __init__(self, scope: Scope, raw: bytes) -> None:
        super().__init__({**scope, "headers": [(b"content-type", b"application/json")]})
        self._raw, self._document = raw, _decode(raw)

    async def body(self) -> bytes:
        return self._raw

    async def json(self) -> Any:
        return self._document


async def refuse_invalid(_: Request, invalid: RequestValidationError) -> NoReturn:
    error = invalid.errors()[0]
    path = "".join(f"[{p}]" if isinstance(p, int) else f".{p[:80]}" for p in error["loc"][1:])[1:]
    if (path, error["type"]) == ("articles", "too_long"):
        given, most = len(error["input"]), error["ctx"]["max_length"]
        message = f"articles has {given:,} items; send at most {most:,}."
        raise Refusal("too_many_articles", message, field=path)
    problem = _PROBLEMS.get(error["type"]) or "should" + error["msg"].partition("should")[2]
    raise _invalid(path, problem.replace(" after validation", "")) from None


def as_call(body: CallBody, tasks: tuple[str, ...], config: ServeConfig) -> Call:
    limits = config.limits
    comments = 0
    if "comment" in tasks:
        comments = body.comments or min(config.settings.comments, limits.max_comments)
    if comments > limits.max_comments:
        message = f"comments must be at most {limits.max_comments}."
        raise Refusal("too_many_comments", message, field="comments")
    articles = [_article(given, f"articles[{i}]", limits) for i, given in enumerate(body.articles)]
    return Call(
        articles,
        [work.size(article) for article in articles],
        sentences="profile" in tasks,
        comments=comments,
        seed=config.settings.seed if body.seed is None else body.seed,
        topics=_topics(body.topics, config) if comments and body.topics else (),
        exclude=tuple(body.exclude or ()) if comments else (),
    )


def _topics(names: list[str], config: ServeConfig) -> tuple[str, ...]:
    try:
        return check_topics(config.settings, names)
    except UsageError as error:
        raise Refusal("invalid_request", f"topics: {error}", field="topics") from None


def _decode(raw: bytes) -> Any:
    # The standard parser lets NaN and lone surrogates through, to be refused by field name.
    try:
        return json.loads(raw)
    except RecursionError:
        problem = "it is nested too deeply"
    except UnicodeDecodeError:
        problem = "it is not UTF-8"
    except json.JSONDecodeError as error:
        problem = f"{error.msg} (line {error.lineno}, column {error.colno})"
    except ValueError:
        problem = "a number has too many digits"
    raise Refusal("invalid_json", f"The body is not valid JSON: {problem}.")


def _article(given: ArticleBody, path: str, limits: Limits) -> Article:
    texts = {
        "title": given.title or "",
        "body": given.body or "",
        "sentences": "".join(given.sentences or ()),
    }
    if (length := sum(map(len, texts.values()))) > limits.max_characters:
        field = f"{path}.{max(texts, key=lambda name: len(texts[name]))}"
        message = f"{path} has {length:,} characters; send at most {limits.max_characters:,}."
        raise Refusal("article_too_long", message, field=field)
    for name, text in texts.items():
        try:
            text.encode()
        except UnicodeEncodeError:
            raise _invalid(f"{path}.{name}", _SURROGATE) from None
    try:
        return Article(given.id or "", texts["title"], texts["body"], given.lang, given.sentences)
    except InvalidArticle as error:
        raise _invalid(f"{path}.{error.field}", error.problem) from None


def _invalid(path: str, problem: str) -> Refusal:
    return Refusal("invalid_request", f"{path or 'The body'} {problem}.", field=path or None)
