"""A loopback proxy in front of the tests' MinIO that spoils chosen requests."""

import http.client
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_ERRORS = {
    "busy": (503, "SlowDown"),
    "full": (507, "XMinioStorageFull"),
    "denied": (403, "AccessDenied"),
    "archived": (403, "InvalidObjectState"),
    "expired": (400, "ExpiredToken"),
    "wants_md5": (400, "MissingContentMD5"),
}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def _relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self.command)
        self.server.headers.update(name.lower() for name in self.headers)
        planned = self.server.faults.get(self.command)
        fault = planned.pop(0) if planned else None
        if fault in _ERRORS:
            status, code = _ERRORS[fault]
            data = f"<Error><Code>{code}</Code><Message>{fault}</Message></Error>".encode()
            self._answer(status, [("Content-Length", len(data))], data)
            return
        if fault == "accept":
            self._answer(200, [("Content-Length", 0)], b"")
            return
        self.close_connection = fault is not None
        if fault == "drop":
            return
        upstream = http.client.HTTPConnection("127.0.0.1", self.server.upstream)
        headers = {name: value for name, value in self.headers.items() if name != "Expect"}
        upstream.request(self.command, self.path, body, headers)
        answer = upstream.getresponse()
        data = answer.read()
        upstream.close()
        if fault != "lose_answer":
            headers = [pair for pair in answer.getheaders() if pair[0] != "Transfer-Encoding"]
            if answer.getheader("Content-Length") is None:
                headers.append(("Content-Length", len(data)))
            self._answer(answer.status, headers, data[: len(data) // 2] if fault == "cut" else data)

    def _answer(self, status, headers, data):
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = _relay

    def log_message(self, *args):
        pass


@contextmanager
def fault_proxy(upstream_port):
    """Set `faults[METHOD]` to a list, and each such request takes the next one.

    Faults: those in _ERRORS are error answers, "drop" hangs up at once, "lose_answer" hangs up
    after the request has taken effect, "cut" sends half of the answer's body, and "accept"
    answers 200 whatever was asked.
    """
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    server.upstream, server.faults, server.requests = upstream_port, {}, []
    server.headers = set()
    server.handle_error = lambda *_: None  # clients hang up on purpose
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
