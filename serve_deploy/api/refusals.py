"""Every way in which a call can fail, and the one JSON shape that they share."""

import math
import re
import uuid
from collections.abc import Mapping

import orjson
from starlette.responses import Response

from newsprism.serve_deploy.quota.keys import holds_key

STATUS = {
    "invalid_json": 400,
    "missing_key": 401,
    "invalid_key": 401,
    "not_found": 404,
    "method_not_allowed": 405,
    "slow_request": 408,
    "body_too_large": 413,
    "too_many_articles": 413,
    "article_too_long": 413,
    "never_fits_quota": 413,
    "invalid_request": 422,
    "too_many_comments": 422,
    "article_failed": 422,
    "over_quota": 429,
    "internal_error": 500,
    "overloaded": 503,
    "timed_out": 503,
    "unavailable": 503,
    "store_unavailable": 503,
}
_REQUEST_ID = re.compile(r"[A-Za-z0-9][\w.:/=+@-]{0,127}", re.ASCII)


def request_id(given: str | None) -> str:
    """The caller's own id if it is safe in a header and a log, or else a new one."""
    if given and _REQUEST_ID.fullmatch(given) and not holds_key(given):
        return given
    return str(uuid.uuid4())


class Refusal(Exception):
    """`code` is a key of STATUS; `field` is a path in the body, such as `articles[2].body`."""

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
        self.status = STATUS[code]
        self.field = field
        self.headers = dict(headers or {})
        if self.status in (429, 503):
            self.headers["Retry-After"] = str(max(math.ceil(retry_after), 1))
        if self.status == 401:
            self.headers["WWW-Authenticate"] = "Bearer"

    def response(self, request_id: str) -> Response:
        error = {
            "code": self.code,
            "message": str(self),
            "field": self.field,
            "request_id": request_id,
        }
        body = orjson.dumps({"error": error})
        return Response(body, self.status, self.headers, "application/json")
