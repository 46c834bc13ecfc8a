"""`newsprism serve` with the real models, on one server. The last test stops it."""

import json
import os
import re
import select
import signal
import socket
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import psutil
import pytest
import torch

from newsprism import Analyzer
from tests.chat_server import chat_server, failure
from tests.serving.command import (
    NEWSPRISM,
    client,
    environment,
    metrics,
    newsprism_serve,
    replicas,
)
from tests.serving.harness import ARTICLE, STORIES, refusal, wait_for


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    flags = ["--ingress-replicas", "2", "--workers", "2", "--idle-seconds", "2"]
    flags += ["--commenter", "fast"]
    with newsprism_serve(tmp_path_factory.mktemp("home"), *flags) as running:
        yield running


@pytest.fixture
def http(live, request):
    with client(live.url, live.key(request.node.name[:60].strip("_"))) as opened:
        yield opened


def family(live, title=""):
    """The server's own child processes whose command line holds `title`."""
    found = []
    for child in psutil.Process(live.process.pid).children(recursive=True):
        with suppress(psutil.Error):
            if title in " ".join(child.cmdline()):
                found.append(child)
    return found


def near(value):
    """`value`, with every float in it allowed the noise of another batch."""
    if isinstance(value, dict):
        return {name: near(item) for name, item in value.items()}
    if isinstance(value, list):
        return [near(item) for item in value]
    return pytest.approx(value, abs=2e-3) if isinstance(value, float) else value


def test_server_is_ready_on_loopback_and_says_how_to_make_a_key(live, http):
    assert live.url.startswith("http://127.0.0.1:") and "newsprism keys create" in live.output()
    assert "Warning" not in live.output()
    assert http.get("/readyz").status_code == 200
    assert http.get("/v1/models").json()["models"] == Analyzer(commenter="fast").models


def test_only_the_commenter_loads_torch(live):
    def has_torch(process):
        return any("libtorch" in mapped.path for mapped in process.memory_maps())

    light = [psutil.Process(live.process.pid), *family(live, "newsprism:ingress")]
    light += family(live, "newsprism:profiler")[:1]
    assert [has_torch(process) for process in light] == [False] * 4
    assert has_torch(family(live, "newsprism:commenter")[0])


def test_concurrent_callers_get_what_a_batch_run_gives(http, request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(1)  # as in a batch run's workers
    tasks = {"profile": ["profile"], "comments": ["comment"], "analyze": ["profile", "comment"]}
    asked = [(route, *options) for route in tasks for options in ((2, 0), (2, 7), (3, 7))]

    def call(route, comments, seed):
        body = {"articles": STORIES, "comments": comments, "seed": seed}
        return http.post(f"/v1/{route}", json=body).json()

    with ThreadPoolExecutor(len(asked)) as pool:
        answers = list(pool.map(lambda options: call(*options), asked))
    for answer, (route, comments, seed) in zip(answers, asked, strict=True):
        analyzer = Analyzer(commenter="fast", tasks=tasks[route], comments=comments, seed=seed)
        expected = analyzer.analyze(STORIES)
        assert answer == {"results": near([result.to_dict() for result in expected])}


def test_answer_of_many_megabytes_passes_through_both_models(http):
    listing = {"sentences": [f"Stop {number}." for number in range(500)]}
    response = http.post("/v1/analyze", json={"articles": [listing] * 64, "comments": 1})
    assert response.status_code == 200 and len(response.content) > 4 * 2**20


def test_quota_and_metrics_are_exact_across_ingress_replicas(live):
    over_quota = 'newsprism_refusals_total{reason="over_quota"}'
    command = [*NEWSPRISM, "keys", "create", "ten", "--per-day", "10"]
    key = subprocess.check_output(command, env=environment(live.home), text=True).strip()
    with client(live.url, key) as http, ThreadPoolExecutor(50) as pool:
        calls = [
            pool.submit(http.post, "/v1/profile", json={"articles": [ARTICLE]}) for _ in range(50)
        ]
        assert Counter(call.result().status_code for call in calls) == {200: 10, 429: 40}
    wait_for(lambda: metrics(live.url)[over_quota] == 40)
    assert [metrics(live.url)[over_quota] for _ in range(6)] == [40] * 6


def test_request_ids_and_errors_survive_the_edge(http):
    response = http.get("/v1/profile", headers={"X-Request-ID": "night-1"})
    assert refusal(response)[0] == 405 and response.headers.get_list("X-Request-ID") == ["night-1"]
    response = http.get("/nowhere", headers={"X-Request-ID": b"\xff", "X-Session-ID": b"\xff"})
    assert refusal(response)[0] == 404
    assert response.headers["X-Request-ID"] == response.json()["error"]["request_id"]
    for body in (bytes(20 * 2**20), (bytes(2**20) for _ in range(20))):
        assert refusal(http.post("/v1/profile", content=body))[:2] == (413, "body_too_large")


def connect_and_send(http, headers, body=b""):
    head = f"POST /v1/analyze HTTP/1.1\r\nHost: a\r\nAuthorization: {http.headers['Authorization']}"
    connection = socket.create_connection(("127.0.0.1", http.base_url.port), timeout=240)
    connection.sendall("\r\n".join([head, *headers, "", ""]).encode() + body)
    return connection


def test_oversized_body_is_never_asked_for(http):
    with connect_and_send(http, ["Content-Length: 3000000", "Expect: 100-continue"]) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_caller_who_hangs_up_on_a_stuck_model_pays_only_for_what_ran(live, http):
    def used():
        return http.get("/v1/quota").json()["day"]["used"]

    body = json.dumps({"articles": STORIES}).encode()
    with ExitStack() as paused:
        for commenter in family(live, "newsprism:commenter"):
            with suppress(psutil.NoSuchProcess):  # a spare replica may be on its way out
                commenter.suspend()
                paused.callback(commenter.resume)
        with connect_and_send(http, [f"Content-Length: {len(body)}"], body):
            wait_for(used)
        wait_for(lambda: used() <= len(STORIES), 60)
    assert http.post("/v1/analyze", json={"articles": STORIES[:1]}).status_code == 200


def test_caller_who_hangs_up_stops_the_work_and_pays_for_what_started(live, http):
    def hang_ups():
        lines = map(json.loads, (live.home / "audit.jsonl").read_text().splitlines())
        return [line for line in lines if line["articles"] == 12 and line["status"] == 499]

    def batches():
        return metrics(live.url)['newsprism_batch_articles_count{model="profiler"}']

    body = json.dumps({"articles": [{"body": "1\n\n" * 33_000, "lang": "en"}] * 12}).encode()
    before = batches()
    with connect_and_send(http, [f"Content-Length: {len(body)}"], body):
        wait_for(lambda: http.get("/v1/quota").json()["day"]["used"] and batches() > before + 1)
    [line] = wait_for(hang_ups)
    assert 0 < line["units"] < line["units_asked"]
    wait_for(lambda: http.get("/v1/quota").json()["day"]["used"] == line["units"])


def test_unfinished_uploads_of_one_key_stop_nobody_else(live, http):
    with client(live.url, live.key("uploads")) as flood, ExitStack() as uploads:
        opened = [
            uploads.enter_context(connect_and_send(flood, ["Content-Length: 9"], b"{"))
            for _ in range(2 * 64 + 1)  # one more than both ingress replicas may hold
        ]
        refused, _, _ = select.select(opened, [], [], 240)
        assert refused[0].recv(100).startswith(b"HTTP/1.1 429")
        assert http.post("/v1/profile", json={"articles": [ARTICLE]}).status_code == 200
        assert http.get("/healthz").status_code == 200


class SteadyCalls:
    """Six callers who keep calling /v1/profile for the length of a block."""

    def __init__(self, http):
        self.responses = []
        self._http = http
        self._stop = threading.Event()
        self._pool = ThreadPoolExecutor(6)

    def __enter__(self):
        self._callers = [self._pool.submit(self._call) for _ in range(6)]
        self.more(6)
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._pool.shutdown()
        for caller in self._callers:
            caller.result()

    def more(self, count):
        wanted = len(self.responses) + count
        wait_for(lambda: len(self.responses) >= wanted)

    def _call(self):
        while not self._stop.is_set():
            self.responses.append(self._http.post("/v1/profile", json={"articles": STORIES * 4}))


def test_replicas_go_up_under_load_and_down_after_it(live, http):
    wait_for(lambda: replicas(live.url, "profiler") == 1)
    with SteadyCalls(http) as load:
        wait_for(lambda: replicas(live.url, "profiler") == 2)
    assert {response.status_code for response in load.responses} == {200}
    wait_for(lambda: replicas(live.url, "profiler") == 1)
    found = metrics(live.url)
    batches = 'newsprism_batch_articles_bucket{le="%s",model="profiler"}'
    assert found[batches % "32.0"] > found[batches % "16.0"], "no two calls shared a batch"


def kill_and_await_replacement(live, deployment):
    before = family(live, f"newsprism:{deployment}")
    before[0].kill()
    wait_for(lambda: set(family(live, f"newsprism:{deployment}")) - set(before))


def test_killed_model_replica_is_replaced_and_callers_get_an_answer_or_503(live, http):
    with SteadyCalls(http) as load:
        kill_and_await_replacement(live, "profiler")
        wait_for(lambda: http.get("/readyz").is_success)
        load.more(24)
    for response in load.responses:
        assert response.status_code == 200 or refusal(response)[0] == 503
    assert load.responses[-1].status_code == 200


def test_killed_ingress_replica_is_replaced_on_the_same_port_of_loopback(live, http):
    def listening():
        found = [each.net_connections() for each in family(live, "newsprism:ingress")]
        own = (c for each in found for c in each if c.laddr.port == http.base_url.port)
        return [c.laddr.ip for c in own if c.status == psutil.CONN_LISTEN]

    kill_and_await_replacement(live, "ingress")
    assert http.post("/v1/profile", json={"articles": [ARTICLE]}).status_code == 200
    wait_for(lambda: listening() == ["127.0.0.1"] * 2)
    wait_for(lambda: replicas(live.url, "ingress") == 2)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--port {port}", "is in use"),
        ("--profiler nowhere", "no profiler at 'nowhere'"),
        ("--max-comments 99", "--max-comments should be less than or equal to 20"),
    ],
)
def test_bad_flags_stop_before_ray_starts(live, flags, message):
    command = [*NEWSPRISM, "serve", "--commenter=fast"]
    command += flags.format(port=live.url.rpartition(":")[2]).split()
    done = subprocess.run(command, capture_output=True, text=True, timeout=240)
    assert done.returncode == 2 and message in done.stderr and "Traceback" not in done.stderr


def test_wrong_key_of_the_llm_stops_it_before_ray_starts(tmp_path):
    with chat_server(lambda _: failure(401)) as llm:
        command = [*NEWSPRISM, "serve", "--llm-url", llm.url, "--llm-model", "toy"]
        done = subprocess.run(
            command, env=environment(tmp_path), capture_output=True, text=True, timeout=240
        )
    assert done.returncode == 2 and "NEWSPRISM_LLM_KEY" in done.stderr
    assert "Starting Ray" not in done.stderr


def stops_cleanly(live, stop):
    children = family(live)
    stop()
    assert live.process.wait(180) == 0 and "Traceback" not in live.output()

    def is_gone(child):
        with suppress(psutil.NoSuchProcess):
            return child.status() == psutil.STATUS_ZOMBIE
        return True

    wait_for(lambda: all(map(is_gone, children)), 60)


def test_signals_stop_it_cleanly_quotas_outlive_it_and_no_log_has_a_key(live):
    key = live.key("last", per_day=len(STORIES) * 10 * 6)
    logs = Path(re.search("Logs: (.*)", live.output())[1]).parent
    with client(live.url, key) as http, ThreadPoolExecutor(1) as pool:
        http.get(f"/v1/{key}?key={key}", headers={"X-Request-ID": key})
        call = pool.submit(http.post, "/v1/analyze", json={"articles": STORIES * 10})
        wait_for(lambda: http.get("/v1/quota").json()["day"]["used"])
        stops_cleanly(live, live.process.terminate)
        assert call.result().status_code == 200
    files = [path for folder in (logs, live.home) for path in folder.rglob("*") if path.is_file()]
    assert len(files) > 10 and not [path for path in files if b"npk_" in path.read_bytes()]

    port = live.url.rpartition(":")[2]
    with newsprism_serve(live.home, "--port", port, "--tasks", "profile") as again:
        with client(again.url, key) as http:
            assert http.post("/v1/profile", json={"articles": [ARTICLE]}).status_code == 429
        assert metrics(again.url)['newsprism_refusals_total{reason="over_quota"}'] == 1
        stops_cleanly(again, lambda: os.killpg(again.process.pid, signal.SIGINT))
