"""infra/serve.yaml, checked, then deployed with Serve's own command, on Valkey."""

import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import httpx
import pytest
import yaml
from pydantic import ValidationError
from ray import serve
from ray.serve.schema import ServeDeploySchema

from newsprism.serve_deploy.config import ServeConfig
from newsprism.serve_deploy.edge import middlewares
from newsprism.serve_deploy.ingress import Ingress
from newsprism.serve_deploy.quota.keys import create_key
from newsprism.serve_deploy.quota.redis_store import RedisStore
from tests import servers
from tests.chat_server import chat_server, failure
from tests.serving.command import client, metrics, replicas
from tests.serving.harness import ARTICLE, STORIES, refusal, wait_for


@pytest.fixture
def config():
    return yaml.safe_load((Path(__file__).parents[2] / "infra" / "serve.yaml").read_text())


def test_file_is_valid_and_shows_the_defaults(config):
    schema = ServeDeploySchema.model_validate(config)
    assert ServeConfig.model_validate(schema.applications[0].args) == ServeConfig()
    ingress = schema.applications[0].deployments[0]
    assert schema.controller_options.runtime_env["env_vars"] == {
        "RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH": f"{middlewares.__module__}.middlewares",
        "NEWSPRISM_PROXY_OPEN_CALLS": str(
            ServeConfig().limits.max_open_calls * ingress.num_replicas
        ),
    }


@pytest.mark.parametrize(
    "args", [{"limit": {}}, {"limits": {"max_article": 1}}, {"settings": {"profilers": "fast"}}]
)
def test_misspelt_setting_is_refused(args):
    with pytest.raises(ValidationError):
        ServeConfig.model_validate(args)


def test_style_and_block_list_name_files_as_they_do_everywhere(tmp_path):
    (file := tmp_path / "house.txt").write_text("Be brief.\n")
    given = {"llm_model": "toy", "style": str(file), "block_list": str(file)}
    settings = ServeConfig.model_validate({"settings": given}).settings
    assert (settings.style, settings.block_list) == ("Be brief.", ("Be brief.",))
    assert ServeConfig(settings=settings).settings == settings
    with pytest.raises(ValidationError, match="there is no style at"):
        ServeConfig.model_validate({"settings": given | {"style": "Be brief."}})


@pytest.mark.anyio
async def test_sqlite_is_refused_on_several_nodes(monkeypatch):
    monkeypatch.setattr("ray.nodes", lambda: [{"Alive": True}] * 2)
    with pytest.raises(ValueError, match="NEWSPRISM_REDIS_URL"):
        await Ingress.__init__(object.__new__(Ingress), ServeConfig(), {}, None)


@pytest.fixture
def llm():
    with chat_server(seconds=0.2) as server:
        yield server


@pytest.fixture
def deployed(config, llm, ray_address, valkey_url, tmp_path):
    """The file as it is, but on loopback, with a short queue and an LLM for a commenter."""
    store_url, port = valkey_url.replace("/0", "/3"), servers.free_port()
    config["http_options"] = {"host": "127.0.0.1", "port": port}
    [application] = config["applications"]
    application["runtime_env"] = {"env_vars": {"NEWSPRISM_REDIS_URL": store_url}}
    (style := tmp_path / "style.txt").write_text("Be brief.")
    application["args"]["settings"].update(
        commenter="llm", llm_url=llm.url, llm_model="toy", llm_concurrency=4, style=str(style)
    )
    application["deployments"][2].update(
        max_ongoing_requests=2, max_queued_requests=1, autoscaling_config={"max_replicas": 1}
    )
    del application["deployments"][2]["ray_actor_options"]["memory"]  # it is `fluent`'s
    (tmp_path / "serve.yaml").write_text(yaml.safe_dump(config))
    url = f"http://127.0.0.1:{port}"
    command = [Path(sys.executable).with_name("serve"), "run", tmp_path / "serve.yaml"]
    try:
        subprocess.run([*command, "--address", ray_address, "--non-blocking"], check=True)
        wait_for(lambda: httpx.get(f"{url}/readyz", timeout=240, trust_env=False).is_success)
        wait_for(lambda: replicas(url, "ingress") == 2)
        with closing(RedisStore(store_url)) as store:
            yield url, store
    finally:
        serve.shutdown()


def test_deployed_file_holds_one_quota_sheds_overload_and_outlasts_its_llm(deployed, llm):
    url, store = deployed

    def burst(http, count, route, articles):
        with ThreadPoolExecutor(count) as pool:
            body = {"articles": articles}
            return list(pool.map(lambda _: http.post(route, json=body), range(count)))

    with client(url, create_key(store, "ten", per_day=10)) as http:
        responses = burst(http, 50, "/v1/profile", [ARTICLE])
        assert Counter(response.status_code for response in responses) == {200: 10, 429: 40}
        checked = http.get("/healthz", headers={"X-Request-ID": b"\xff", "X-Session-ID": b"\xff"})
        assert checked.status_code == 200 and len(checked.headers.get_list("X-Request-ID")) == 1

    with client(url, create_key(store, "flood", 10**6, 10**6)) as http:
        responses = burst(http, 30, "/v1/analyze", STORIES)
        answered = [response for response in responses if response.status_code == 200]
        shed = {refusal(response)[:2] for response in responses if response.status_code != 200}
        assert answered and shed == {(503, "overloaded")}
        assert http.get("/v1/quota").json()["day"]["used"] == len(answered) * len(STORIES) * 6
        assert all(result["comments"] for result in answered[0].json()["results"])
        assert llm.most_open == 4 and "Be brief." in llm.calls[-1]["messages"][0]["content"]
        wait_for(lambda: metrics(url).get("newsprism_llm_calls_total") == len(llm.calls))

        for answer, status in ((lambda _: failure(401), 503), (llm.sensible, 200)):
            llm.answer = answer
            response = http.post("/v1/comments", json={"articles": STORIES[:1]})
            assert response.status_code == status and http.get("/readyz").is_success
            assert (response.headers["X-Quota-Charged"] == "0") == (status == 503)
