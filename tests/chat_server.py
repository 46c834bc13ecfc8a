"""A chat endpoint on loopback, whose answers a test or a benchmark decides."""

import json
import re
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

_FOCUS = re.compile(r"[:：] ?“(.*)”\n")
_ENGLISH = [
    "It is hard to believe that {} matters this much.",
    "Somebody will end up paying for {}, sooner or later.",
    "Why has nobody tested {} in winter?",
    "Credit where due, since {} took real effort.",
    "Regulars would notice {} straight away.",
    "Keeping {} going for years looks like the harder job.",
    "A public review of {} could settle any doubts.",
]
_CHINESE = [
    "{}听起来不错，就怕难以持久。",
    "为了{}花这笔钱，最后由谁买单？",
    "建议先把{}试行一段时间再说。",
    "能做到{}，背后肯定下了功夫。",
    "对常客来说，{}才是最实在的改变。",
    "万一{}出了差错，有没有备用办法？",
    "跟过去相比，{}确实前进了一步。",
]


def completion(text, finish_reason="stop", **message):
    choice = {"message": {"role": "assistant", "content": text, **message}}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    return {"choices": [{"index": 0, "finish_reason": finish_reason, **choice}], "usage": usage}


def failure(status, message="It failed.", **headers):
    return status, {"error": {"message": message}}, headers


def focus_of(call):
    """The sentence that a call asks for a comment on; None for the check at start-up."""
    found = _FOCUS.findall(call["messages"][-1]["content"])
    return found[-1] if found else None


class ChatServer(ThreadingHTTPServer):
    """`answer` takes a call's body, and gives a text, a `completion` or a `failure`."""

    daemon_threads, request_queue_size = True, 512

    def __init__(self, answer=None, seconds=0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.seconds = answer or self.sensible, seconds
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.calls, self.headers, self.times, self.open, self.most_open = [], [], [], 0, 0
        self.lock, self._turns = threading.Lock(), {}

    def sensible(self, call):
        """A comment that takes up its sentence, and is unlike the article's others."""
        if (focus := focus_of(call)) is None:
            return "OK"
        article = call["messages"][-1]["content"].partition("</article>")[0]
        turn = next(self._turns.setdefault(article, count())) % len(_ENGLISH)
        if phrases := re.findall("[\u3400-\u9fff]{4}", focus):
            return _CHINESE[turn].format(phrases[0])
        return _ENGLISH[turn].format("the " + max(re.findall(r"\b[a-z]+", focus), key=len))

    def handle_error(self, request, client_address):
        """A client that timed out has hung up."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_POST(self):
        server, began = self.server, time.monotonic()
        call = json.loads(self.rfile.read(int(self.headers["content-length"])))
        with server.lock:
            server.calls.append(call)
            server.headers.append(dict(self.headers))
            server.open += 1
            server.most_open = max(server.most_open, server.open)
        time.sleep(server.seconds)
        given = server.answer(call)
        with server.lock:
            server.open -= 1
            server.times.append((began, time.monotonic()))
        given = completion(given) if isinstance(given, str) else given
        status, body, headers = given if isinstance(given, tuple) else (200, given, {})
        data = json.dumps(body).encode()
        self.send_response(status)
        headers = {"content-type": "application/json", "content-length": len(data), **headers}
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@contextmanager
def chat_server(answer=None, seconds=0):
    with ChatServer(answer, seconds) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
