"""Calls to S3: passing errors are retried, and lasting ones are explained."""

import os
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import boto3
import botocore.session
import tenacity
import urllib3.exceptions
from botocore import UNSIGNED
from botocore import exceptions as aws
from botocore.config import Config
from botocore.utils import get_environ_proxies

from newsprism.runtime.storage.objects import AccessError, Forbidden, StorageError

T = TypeVar("T")

# Seconds to wait before each retry: about a minute in all, which outlasts a server's restart.
PAUSES = (0.1, 0.2, 0.5, 1.0, 2.0, 4.0, 8.0, 15.0, 15.0, 15.0)
# An endpoint that has never answered is more likely mistyped than restarting.
_RETRIES_BEFORE_CONTACT = 2

_DROPPED = (
    aws.ConnectionError,
    aws.HTTPClientError,
    aws.IncompleteReadError,
    aws.FlexibleChecksumError,
    urllib3.exceptions.HTTPError,
    ConnectionError,
)
_UNREACHABLE = (aws.EndpointConnectionError, aws.ConnectTimeoutError, aws.SSLError)
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_PASSING_CODES = (
    "ConditionalRequestConflict",
    "IDPCommunicationError",
    "IncompleteBody",
    "InternalError",
    "OperationAborted",
    "RequestTimeout",
    "SlowDown",
    "Throttling",
)
_FULL_CODES = ("XMinioStorageFull", "XMinioAdminBucketQuotaExceeded", "QuotaExceeded")
_OBJECT_CODES = ("AccessDenied", "InvalidObjectState")
_CHECK_KEYS = "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE."
_CHECK_REGION = "Set AWS_DEFAULT_REGION to the bucket's region."
_NO_CREDENTIALS = f"no AWS credentials were found.\n{_CHECK_KEYS}"
_REMEDIES = {
    "AccessDenied": "These credentials lack the permission. Check the bucket's policy.",
    "AuthorizationHeaderMalformed": _CHECK_REGION,
    "ExpiredToken": "The credentials have expired. Renew them.",
    "InvalidAccessKeyId": f"The credentials are wrong. {_CHECK_KEYS}",
    "InvalidBucketName": "Check the bucket's name.",
    "InvalidObjectState": "The object is archived. Restore it first.",
    "InvalidToken": "The credentials are wrong. Check AWS_SESSION_TOKEN.",
    "NoSuchBucket": "Check the bucket's name and AWS_ENDPOINT_URL, or create the bucket.",
    "NotImplemented": "The store must support conditional writes (If-None-Match). Upgrade it.",
    "PermanentRedirect": _CHECK_REGION,
    "RequestTimeTooSkewed": "Correct this machine's clock.",
    "SignatureDoesNotMatch": f"The credentials are wrong. {_CHECK_KEYS}",
}

_lock = threading.Lock()
_clients: dict[object, Any] = {}
_answered: set[str] = set()


def _client() -> Any:
    """One client for each process and set of AWS variables; threads share it.

    Without credentials it signs nothing, which is how a public bucket is read.
    """
    key = (os.getpid(), *((name, os.environ[name]) for name in os.environ if name[:4] == "AWS_"))
    with _lock:
        if key not in _clients:
            try:
                session = botocore.session.get_session()
                _notice_busy_metadata_service(session)
                config = Config(
                    signature_version=None if session.get_credentials() else UNSIGNED,
                    # botocore does not retry a body that breaks off, so all retries are in `call`.
                    retries={"total_max_attempts": 1},
                    connect_timeout=5,
                    read_timeout=30,
                    max_pool_connections=32,
                    request_checksum_calculation="when_required",
                    response_checksum_validation="when_required",
                )
                _clients[key] = boto3.Session(botocore_session=session).client("s3", config=config)
            except aws.CredentialRetrievalError:
                raise
            except (aws.BotoCoreError, ValueError) as error:
                raise AccessError(f"the AWS settings cannot be used: {error}") from error
        return _clients[key]


def _notice_busy_metadata_service(session: Any) -> None:
    """botocore takes any failure of the instance metadata service for "no role", with no hook."""
    fetcher = session.get_component("credential_provider").get_provider("iam-role")._role_fetcher
    send = fetcher._session.send

    def checked(request: Any) -> Any:
        response = send(request)
        # A proxy also answers so for a service that is not there at all.
        if response.status_code in _PASSING_STATUSES and not get_environ_proxies(request.url):
            cause = f"the instance metadata service answered {response.status_code}"
            raise aws.CredentialRetrievalError(provider="iam-role", error_msg=cause)
        return response

    fetcher._session.send = checked


def status_of(error: aws.ClientError) -> int:
    return int(error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0))


def code_of(error: aws.ClientError) -> str:
    return str(error.response.get("Error", {}).get("Code", ""))


def call(action: str, url: str, request: Callable[[Any], T]) -> T:
    """`request(client)`, repeated while it fails in a way that may pass."""
    failed = f"cannot {action} {url}"
    pauses = (tenacity.wait_random(pause / 2, pause * 1.5) for pause in PAUSES)
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(_may_pass),
        stop=lambda state: state.attempt_number > _retries_allowed(state),
        wait=tenacity.wait_chain(*pauses),
        reraise=True,
    )
    try:
        return retrying(_attempt, request)
    except aws.ClientError as error:
        refused = status_of(error) == 401 or code_of(error) in ("403", "AccessDenied")
        if refused and _client().meta.config.signature_version is UNSIGNED:
            _clients.clear()  # so that the next call looks for credentials again
            raise AccessError(f"{failed}: {_NO_CREDENTIALS}") from error
        raise _refusal(failed, error) from error
    except aws.CredentialRetrievalError as error:
        remedy = "Run the command again when the credential service is back."
        raise StorageError(f"{failed}: {error}\n{remedy}") from error
    except _DROPPED as error:
        raise StorageError(
            f"{failed}: no answer from {_client().meta.endpoint_url} in "
            f"{retrying.statistics['attempt_number']} tries ({error}).\n"
            "Check the network and AWS_ENDPOINT_URL."
        ) from error
    except aws.BotoCoreError as error:
        raise AccessError(f"{failed}: {error}") from error


def _attempt(request: Callable[[Any], T]) -> T:
    client = _client()
    try:
        result = request(client)
    except aws.ClientError:
        _answered.add(client.meta.endpoint_url)
        raise
    _answered.add(client.meta.endpoint_url)
    return result


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, aws.ClientError):
        return status_of(error) in _PASSING_STATUSES or code_of(error) in _PASSING_CODES
    return isinstance(error, (*_DROPPED, aws.CredentialRetrievalError))


def _retries_allowed(state: tenacity.RetryCallState) -> int:
    unreachable = state.outcome and isinstance(state.outcome.exception(), _UNREACHABLE)
    unknown = unreachable and _client().meta.endpoint_url not in _answered
    return _RETRIES_BEFORE_CONTACT if unknown else len(PAUSES)


def _refusal(failed: str, error: aws.ClientError) -> StorageError:
    code, status = code_of(error), status_of(error)
    said = str(error.response.get("Error", {}).get("Message") or "no reason given").rstrip(".")
    message = f"{failed}: {said} ({code})."
    if code in _FULL_CODES or status == 507:
        remedy = "The store is full. Free some space and run the command again."
        return StorageError(f"{message}\n{remedy}")
    if code in _REMEDIES or status in (401, 403):
        # A role that can no longer be assumed is also AccessDenied, but from another operation.
        alone = code in _OBJECT_CODES and error.operation_name == "GetObject"
        kind = Forbidden if alone else AccessError
        return kind(f"{message}\n{_REMEDIES.get(code, _CHECK_KEYS)}")
    return StorageError(message)
