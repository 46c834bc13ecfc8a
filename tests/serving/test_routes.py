"""Answers, keys, bad input and monitoring, with the application in this process."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from newsprism.models.article import ROLES
from newsprism.serve_deploy.api.payload import capped_body
from newsprism.serve_deploy.api.refusals import ERRORS
from newsprism.serve_deploy.config import Limits
from newsprism.serve_deploy.quota.keys import revoke_key
from tests.serving.harness import ARTICLE, refusal, samples

pytestmark = pytest.mark.anyio
ROUTES = [("POST", f"/v1/{name}") for name in ("profile", "comments", "analyze")]
ROUTES += [("GET", f"/v1/{name}") for name in ("quota", "models", "topics", "unknown")]
GOOD = json.dumps(ARTICLE)
BODY = capped_body(Limits())


def second(article):
    return f'{{"articles": [{GOOD}, {article}]}}'


async def test_each_route_fills_in_what_it_is_for(server):
    shapes = {}
    for route in ("profile", "comments", "analyze"):
        [result] = (await server.call(route, comments=2)).json()["results"]
        shapes[route] = [result[part] and len(result[part]) for part in ("sentences", "comments")]
    assert shapes == {"profile": [1, None], "comments": [None, 2], "analyze": [1, 2]}


async def test_articles_may_have_numeric_ids_nulls_or_their_own_sentences(server):
    articles = [{"id": 7, "title": None, "body": "渡轮复航。"}, {"sentences": ["One.", "Two."]}]
    first, other = (await server.call(articles=articles)).json()["results"]
    assert (first["id"], first["sentences"][0]["text"]) == ("7", "渡轮复航。")
    assert other["id"]


async def test_default_comments_stay_under_the_cap(start):
    server = await start(limits={"max_comments": 2}, settings={"seed": 4})
    [result] = (await server.call("comments")).json()["results"]
    assert [c["text"] for c in result["comments"]] == ["0 with seed 4", "1 with seed 4"]


@pytest.mark.parametrize(("method", "path"), ROUTES)
async def test_every_v1_route_needs_a_key(server, method, path):
    del server.http.headers["Authorization"]
    for header, code in [
        (b"", "missing_key"),
        (b"Basic abc", "missing_key"),
        (b"Bearer \xff", "invalid_key"),
        (b"Bearer " + server.key[:-1].encode(), "invalid_key"),
    ]:
        response = await server.http.request(method, path, headers={"Authorization": header})
        assert refusal(response) == (401, code, None)
        assert response.headers["WWW-Authenticate"] == "Bearer"


async def test_keys_come_and_go_while_the_server_runs(server):
    server.use_key("late")
    assert (await server.call()).status_code == 200
    revoke_key(server.store, "late")
    assert refusal(await server.call())[:2] == (401, "invalid_key")


async def test_operator_can_turn_keys_off_and_caps_still_hold(start):
    server = await start(require_keys=False, limits={"max_articles": 1})
    del server.http.headers["Authorization"]
    assert (await server.call()).status_code == 200
    assert (await server.call(articles=[ARTICLE] * 2)).status_code == 413
    assert (await server.http.get("/v1/quota")).json()["minute"] is None


@pytest.mark.parametrize(
    ("headers", "status", "chunks_read"),
    [({"Authorization": ""}, 401, 0), ({"Content-Length": "100000"}, 413, 0), ({}, 413, 11)],
    ids=["no key", "declared", "chunked"],
)
async def test_oversized_body_is_not_read(start, headers, status, chunks_read):
    server = await start(limits={"max_body_bytes": 1000})
    read = []

    async def body():
        for chunk in range(1000):
            read.append(chunk)
            yield b" " * 100

    response = await server.http.post("/v1/profile", content=body(), headers=headers)
    assert (refusal(response)[0], len(read)) == (status, chunks_read)


BAD_BODIES = [
    ("", 400, None),
    ('{"articles": [', 400, None),
    (b'{"articles": "\xff"}', 400, None),
    ("[" * 100_000, 400, None),
    ('{"seed": ' + "9" * 5000 + "}", 400, None),
    ("[]", 422, None),
    ("null", 422, None),
    ("{}", 422, "articles"),
    ('{"articles": []}', 422, "articles"),
    ('{"articles": {"body": "x"}}', 422, "articles"),
    (second('"text"'), 422, "articles[1]"),
    (second("{}"), 422, "articles[1].body"),
    (second('{"body": " \\n"}'), 422, "articles[1].body"),
    (second('{"body": 5}'), 422, "articles[1].body"),
    (second('{"body": NaN}'), 422, "articles[1].body"),
    (second('{"body": ' + "[" * 300 + "]" * 300 + "}"), 422, "articles[1].body"),
    (second('{"body": "a\\ud800"}'), 422, "articles[1].body"),
    (second('{"body": "x", "title": "\\udc00"}'), 422, "articles[1].title"),
    (second('{"body": "x", "id": "\\udc00"}'), 422, "articles[1].id"),
    (second('{"body": "x", "id": true}'), 422, "articles[1].id"),
    (second('{"body": "x", "id": Infinity}'), 422, "articles[1].id"),
    (second('{"body": "x", "id": "' + "7" * 2000 + '"}'), 422, "articles[1].id"),
    (second('{"body": "x", "lang": "fr"}'), 422, "articles[1].lang"),
    (second('{"body": "x", "url": "y"}'), 422, "articles[1].url"),
    (second('{"body": "x", "\\ud800": 1}'), 422, "articles[1]"),
    (second('{"sentences": ["x", 1]}'), 422, "articles[1].sentences[1]"),
    (second('{"sentences": ["x", ""]}'), 422, "articles[1].sentences"),
    (second('{"sentences": ["\\ud800"]}'), 422, "articles[1].sentences"),
    (second('{"body": "' + "x" * 100_001 + '"}'), 413, "articles[1].body"),
    (second('{"body": "x", "title": "' + "x" * 100_000 + '"}'), 413, "articles[1].title"),
    (second(json.dumps({"sentences": ["x" * 1000] * 101})), 413, "articles[1].sentences"),
    (json.dumps({"articles": [ARTICLE] * 65}), 413, "articles"),
    *[
        (f'{{"articles": [{GOOD}], "{field}": {value}}}', 422, field)
        for field, values in {
            "comments": ["0", "-1", "11", "2.5", '"5"', "true", "NaN"],
            "seed": ["1e400", "9" * 30, "[]"],
            "topics": ['"cost"', '["no such topic"]', '[""]', json.dumps(["cost"] * 33)],
            "exclude": ['"Seen."', json.dumps(["Seen."] * 101)],
            **{name: ['"x"'] for name in ("allow_sensitive", "llm_url", "llm_model", "style")},
        }.items()
        for value in values
    ],
    *[
        (f'{{"articles": [{GOOD}], "{field}": ["x", {value}]}}', 422, f"{field}[1]")
        for field in ("topics", "exclude")
        for value in ("7", '"\\ud800"', json.dumps("x" * 1001))
    ],
]


async def test_bad_body_names_its_field_and_reaches_no_model(server):
    for body, status, field in BAD_BODIES:
        response = await server.http.post("/v1/analyze", content=body)
        assert refusal(response)[::2] == (status, field), body[-80:]
        assert response.headers["X-Quota-Remaining-Minute"] == "1000"
    assert server.profiler.responses == []


def test_checks_stop_at_the_first_fault_so_that_a_million_cannot_stall_the_ingress():
    with pytest.raises(ValidationError) as invalid:
        BODY.model_validate({"articles": [{"sentences": [1] * 50}] * 50})
    assert invalid.value.error_count() == 1


@pytest.mark.parametrize("kind", ["application/x-www-form-urlencoded", "text/plain", ""])
async def test_body_is_json_whatever_its_content_type(server, kind):
    body, headers = second(GOOD), {"Content-Type": kind}
    assert (await server.http.post("/v1/profile", content=body, headers=headers)).is_success


async def test_too_many_articles_are_refused_by_their_count(server):
    response = await server.call(articles=[ARTICLE] * 70)
    assert refusal(response)[1] == "too_many_articles" and "has 70 items" in response.text


_texts = st.text(st.characters(codec=None, exclude_categories=()), max_size=5)
_names = st.sampled_from(["id", "title", "body", "lang", "sentences"]) | _texts
_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | _texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_names, inner, max_size=3),
    max_leaves=4,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], deadline=None)
@given(st.lists(st.dictionaries(_names, _values, max_size=3), max_size=2), st.none() | _values)
async def test_any_json_is_answered_or_refused_by_field(server, articles, seed):
    raw = json.dumps({"articles": articles, "seed": seed})
    response = await server.http.post("/v1/profile", content=raw)
    assert response.is_success or refusal(response)[2]


async def test_wrong_path_and_method_share_the_error_shape(server):
    for path in ("/nowhere", "/v1/nowhere", "/v1/quota/", "/page/missing.js"):
        assert refusal(await server.http.get(path))[:2] == (404, "not_found")
    assert refusal(await server.http.post("/"))[:2] == (405, "method_not_allowed")
    response = await server.http.get("/v1/profile")
    assert refusal(response)[:2] == (405, "method_not_allowed")
    assert response.headers["Allow"] == "POST" and "X-Quota-Remaining-Day" in response.headers


async def test_server_for_one_task_has_no_routes_for_the_other(start):
    server = await start(settings={"tasks": ["profile"]})
    statuses = [
        (await server.call(name)).status_code for name in ("profile", "comments", "analyze")
    ]
    assert statuses == [200, 404, 404]
    assert (await server.http.get("/v1/topics")).status_code == 404


async def test_audit_log_has_names_and_outcomes_and_no_key_or_text(server):
    server.use_key("新闻 desk")
    server.http.headers["X-Request-ID"] = "night-1"
    await server.call("analyze", comments=2)
    await server.call(articles=[{**ARTICLE, "title": "fails the profiler"}])
    await server.http.get(
        f"/v1/{server.key}?key={server.key}", headers={"X-Request-ID": server.key}
    )
    await server.http.get("/v1/quota", headers={"Authorization": "", "X-Request-ID": '"}\t{'})
    await server.http.get("/healthz")
    lines = server.audit()
    assert [(x["key"], x["route"], x["units"], x["status"], x["outcome"]) for x in lines] == [
        ("新闻 desk", "/v1/analyze", 3, 200, "ok"),
        ("新闻 desk", "/v1/profile", 0, 422, "article_failed"),
        ("新闻 desk", "other", 0, 404, "not_found"),
        (None, "/v1/quota", 0, 401, "missing_key"),
    ]
    assert [len(line["request_id"]) for line in lines] == [7, 7, 36, 36]
    assert not re.search(f"{server.key}|ferry", server.config.audit_log.read_text(), re.I)


async def test_unwritable_audit_log_fails_no_call_and_shows_in_metrics(start, tmp_path):
    server = await start(audit_log=tmp_path)
    assert (await server.call()).status_code == 200
    assert samples((await server.http.get("/metrics")).text)["newsprism_audit_failures_total"] == 1


async def test_metrics_count_latency_batches_refusals_and_withheld(server):
    await server.call("comments", [ARTICLE, {**ARTICLE, "title": "political"}], comments=3)
    await server.call("comments", comments=99)
    found = samples((await server.http.get("/metrics")).text)
    expected = {
        'requests_total{route="/v1/comments",status="200"}': 1,
        'request_seconds_count{route="/v1/comments"}': 1,
        'units_total{route="/v1/comments"}': 6,
        'batch_articles_sum{model="commenter"}': 2,
        'refusals_total{reason="too_many_comments"}': 1,
        'refusals_total{reason="over_quota"}': 0,
        'withheld_articles_total{reason="political"}': 1,
        'replicas{deployment="profiler"}': 1,
        "store_up": 1,
    }
    assert {name: found[f"newsprism_{name}"] for name in expected} == expected


async def test_server_is_alive_but_not_ready_until_the_models_are_loaded(server, monkeypatch):
    monkeypatch.setattr("newsprism.serve_deploy.backend._COUNT_EVERY_S", 0)
    server.replicas["commenter"] = 0
    assert (await server.http.get("/healthz")).status_code == 200
    assert refusal(await server.http.get("/readyz"))[:2] == (503, "unavailable")
    server.replicas["commenter"] = 1
    assert (await server.http.get("/readyz")).status_code == 200


async def test_openapi_examples_run_and_answers_fit_their_schemas(server):
    document = (await server.http.get("/openapi.json")).json()

    schemas = document["components"]["schemas"]

    def check(value, part):
        jsonschema.validate(value, {**part["content"]["application/json"]["schema"], **document})

    for name in ("profile", "comments", "analyze"):
        operation = document["paths"][f"/v1/{name}"]["post"]
        assert operation["security"] == [{"key": []}]
        [example] = schemas["CallBody"]["examples"]
        check(example, operation["requestBody"])
        check(*schemas["Results"]["examples"], operation["responses"]["200"])
        for body, status in ((example, "200"), ({}, "422")):
            answer = await server.http.post(f"/v1/{name}", json=body)
            check(answer.json(), operation["responses"][status])
    for path in ("/v1/quota", "/v1/models", "/v1/topics"):
        answer = await server.http.get(path)
        check(answer.json(), document["paths"][path]["get"]["responses"]["200"])
    assert schemas["CallBody"]["properties"]["articles"]["maxItems"] == 64


async def test_openapi_says_how_to_get_a_key_and_what_roles_and_errors_mean(server):
    document = (await server.http.get("/openapi.json")).json()
    assert "newsprism keys create" in document["info"]["description"]
    schemas = document["components"]["schemas"]
    for shape, name, values in (("Sentence", "role", ROLES), ("ErrorDetail", "code", ERRORS)):
        described = schemas[shape]["properties"][name]
        assert described["enum"] == list(values)
        assert all(f"{value}: " in described["description"] for value in values)


def test_docs_list_every_error():
    page = (Path(__file__).parents[2] / "docs" / "serving.md").read_text()
    for code, (status, _) in ERRORS.items():
        assert re.search(rf"^\|[^|]*{status}[^|]*\|[^|]*`{code}`", page, re.M), code
