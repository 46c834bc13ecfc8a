"""Reading with an instance's role, against one mock of both the metadata service and S3."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from newsprism.models.errors import UsageError
from newsprism.runtime import storage
from newsprism.runtime.readers import read_inputs
from newsprism.runtime.storage import s3_client
from tests.readers.saving import CHOIR, outcome

ROLE = {"AccessKeyId": "role-key", "SecretAccessKey": "s", "Token": "t"}
ANSWERS = {
    "/latest/api/token": "token",
    "/latest/meta-data/iam/security-credentials/": "desk",
    "/latest/meta-data/iam/security-credentials/desk": json.dumps(
        ROLE | {"Expiration": "2999-01-01T00:00:00Z"}
    ),
    "/news/a.jsonl": json.dumps(CHOIR),
}
METADATA_PATHS = list(ANSWERS)[:3]


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        planned = self.server.faults.get(self.path)
        allowed = self.path in METADATA_PATHS or "role-key" in self.headers.get("Authorization", "")
        data = ANSWERS.get(self.path, "").encode()
        self.send_response_only(planned.pop() if planned else 200 if allowed else 403)
        self.send_header("Content-Length", len(data))
        self.send_header("ETag", '"1"')
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else data)

    do_GET = do_HEAD = do_PUT = answer


@pytest.fixture
def faults(monkeypatch, tmp_path):
    """For each path, the statuses that the mock gives before it answers properly."""
    for name in list(os.environ):
        if name.startswith("AWS_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / "absent"))
    monkeypatch.setattr(s3_client, "PAUSES", (0, 0, 0))
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        for name in ("AWS_EC2_METADATA_SERVICE_ENDPOINT", "AWS_ENDPOINT_URL"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{server.server_port}")
        server.faults = {}
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server.faults
        server.shutdown()


@pytest.mark.parametrize("path", METADATA_PATHS)
def test_a_busy_metadata_service_is_retried_and_is_no_usage_error(faults, path):
    faults[path] = [503] * 6
    with pytest.raises(storage.StorageError, match="metadata service answered 503") as caught:
        list(read_inputs("s3://news/a.jsonl"))
    assert not isinstance(caught.value, UsageError) and len(faults[path]) == 2
    assert outcome(read_inputs("s3://news/a.jsonl")) == [CHOIR]


def test_an_instance_with_no_role_has_no_credentials(faults):
    faults[METADATA_PATHS[1]] = [404] * 9
    with pytest.raises(storage.AccessError, match="no AWS credentials"):
        list(read_inputs("s3://news/a.jsonl"))
