"""Every way in which a call can fail, and the one JSON shape that they share."""

import math
import re
import uuid
from collections.abc import Mapping
from dataclasses import dataclass

import orjson
from starlette.responses import Response

from newsprism.serve_deploy.quota.keys import holds_key

ERRORS = {
    "invalid_json": (400, "The body is not JSON in UTF-8."),
    "missing_key": (401, "Send the header 'Authorization: Bearer KEY'."),
    "invalid_key": (401, "The key is unknown or revoked. Ask the operator for another."),
    "not_found": (404, "This server has no such route."),
    "method_not_allowed": (405, "Use the method that the Allow header names."),
    "slow_request": (408, "The body took too long to arrive."),
    "body_too_large": (413, "Send fewer articles in each call."),
    "too_many_articles": (413, "Split the call."),
    "article_too_long": (413, "Shorten or drop the article that `field` names."),
    "never_fits_quota": (413, "The call costs more than a whole quota. Split it; do not wait."),
    "invalid_request": (422, "Fix or drop what `field` names."),
    "too_many_comments": (422, "Ask for fewer comments."),
    "article_failed": (422, "A model fails on the article that `field` names. Leave it out."),
    "over_quota": (429, "The key has too few units left. Wait for Retry-After seconds."),
    "too_many_calls": (429, "Too many calls are open or waiting. Send fewer at once."),
    "internal_error": (500, "The server failed. Give its operator the request id."),
    "overloaded": (503, "The queue is full. Try again after Retry-After seconds."),
    "timed_out": (503, "The call passed the time limit. Try again, or send fewer articles."),
    "unavailable": (503, "The server is starting, stopping or replacing a replica. Try again."),
    "store_unavailable": (503, "Keys and quotas cannot be checked now. Try again."),
    "llm_unavailable": (503, "The language model that writes comments is down. Try again."),
}
_REQUEST_ID = re.compile(r"[A-Za-z0-9][\w.:/=+@-]{0,127}", re.ASCII)


@dataclass
class ErrorDetail:
    """`code` is for programs and `message` for people. `field` is a path in the body."""

    code: str
    message: str
    field: str | None
    request_id: str


@dataclass
class ErrorBody:
    """Every answer with a status of 400 or more."""

    error: ErrorDetail


def request_id(given: str | None) -> str:
    """The caller's own id if it is safe in a header and a log, or else a new one."""
    if given and _REQUEST_ID.fullmatch(given) and not holds_key(given):
        return given
    return str(uuid.uuid4())


class Refusal(Exception):
    """`code` is a key of ERRORS; `field` is a path in the body, such as `articles[2].body`."""

    def __init__(
        self,
        code: str,
        message: str,
        *,
        field: str | None = None,
        retry_after: float = 1,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.status = ERRORS[code][0]
        self.field = field
        self.headers = dict(headers or {})
        if self.status in (429, 503):
            self.headers["Retry-After"] = str(max(math.ceil(retry_after), 1))
        if self.status == 401:
            self.headers["WWW-Authenticate"] = "Bearer"

    def response(self, request_id: str) -> Response:
        body = orjson.dumps(ErrorBody(ErrorDetail(self.code, str(self), self.field, request_id)))
        return Response(body, self.status, self.headers, "application/json")
