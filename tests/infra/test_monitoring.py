"""The alerts and the dashboard, against what the service exports."""

import asyncio
import json
import re

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from newsprism.serve_deploy.metrics import Reporter, Totals
from tests import servers
from tests.infra.deployed import INFRA, ROOT, run, values

MONITORING = INFRA / "monitoring"
ALERTS = yaml.safe_load((MONITORING / "alerts.yaml").read_text())
DASHBOARD = json.loads((MONITORING / "dashboard.json").read_text())
QUERIES = [*values(ALERTS, "expr"), *values(DASHBOARD, "expr")]

PROFILE = 'route="/v1/profile"'
# Each series in promtool's notation, a sample a minute for an hour.
HEALTHY = {
    "up{}": "1+0x60",
    "newsprism_store_up{}": "1+0x60",
    'newsprism_replicas{deployment="commenter"}': "2+0x60",
    f'newsprism_requests_total{{{PROFILE},status="200"}}': "0+100x60",
    f'newsprism_requests_total{{{PROFILE},status="401"}}': "0+9000x60",
    f'newsprism_requests_total{{{PROFILE},status="503"}}': "0+1x60",
    'newsprism_refusals_total{reason="overloaded"}': "0+5x5 25+0x54",
    'newsprism_refusals_total{reason="over_quota"}': "0+50x60",
    f'newsprism_request_seconds_bucket{{{PROFILE},le="1.0"}}': "0+99x60",
    f'newsprism_request_seconds_bucket{{{PROFILE},le="10.0"}}': "0+100x60",
    f'newsprism_request_seconds_bucket{{{PROFILE},le="+Inf"}}': "0+100x60",
    'newsprism_articles_total{route="/v1/comments"}': "0+100x60",
    'newsprism_withheld_articles_total{reason="political"}': "0+60x60",
    'newsprism_withheld_articles_total{reason="no_good_candidate"}': "0+5x60",
    "newsprism_audit_failures_total{}": "0+0x60",
}
# For each alert, part of one series' name and the samples that should raise it.
FAULTS = {
    "NewsprismDown": ("up{}", "0+0x60"),
    "NewsprismStoreDown": ("newsprism_store_up", "0+0x60"),
    "NewsprismNoReplicas": ("newsprism_replicas", "0+0x60"),
    "NewsprismFailingCalls": ('status="503"', "0+10x60"),
    "NewsprismOverloaded": ("overloaded", "0+5x60"),
    "NewsprismSlow": ('le="1.0"', "0+50x60"),
    "NewsprismCommentsWithheld": ("no_good_candidate", "0+70x60"),
    "NewsprismAuditLinesLost": ("audit_failures", "0+0x55 1+0x4"),
}


@pytest.fixture(scope="module")
def exported():
    totals = Totals()
    text = asyncio.run(Reporter(totals.add, totals.render).scrape({"ingress": 1}, True))
    families = text_string_to_metric_families(text.decode())
    return [sample for family in families for sample in family.samples]


def test_every_metric_label_and_value_named_is_exported(exported):
    for query in QUERIES:
        selectors = re.findall(r"(newsprism_\w+)(?:\{(.*?)\})?", query)
        assert selectors or query.startswith("up{")
        for name, matchers in selectors:
            series = [sample.labels for sample in exported if sample.name == name]
            assert series, name
            for label, pattern in re.findall(r'(\w+)(?:=~|!=|=)"(.*?)"', matchers):
                for choice in [pattern] if "(" in pattern else pattern.split("|"):
                    assert label == "job" or any(re.fullmatch(choice, s[label]) for s in series)
            for labels in re.findall(rf"by \(([^)]*)\)\s*\(\w+\({name}", query):
                assert set(labels.split(", ")) <= {"job", *series[0]}, query


def test_prometheus_accepts_the_config_and_the_dashboards_queries(tmp_path):
    promtool = servers.require("promtool")
    run(promtool, "check", "config", MONITORING / "prometheus.yaml")
    rules = [
        {"record": f"panel_{number}", "expr": re.sub(r"\$__\w+", "5m", query)}
        for number, query in enumerate(values(DASHBOARD, "expr"))
    ]
    (tmp_path / "panels.yaml").write_text(json.dumps({"groups": [{"name": "-", "rules": rules}]}))
    run(promtool, "check", "rules", tmp_path / "panels.yaml")


def test_each_alert_fires_on_its_own_fault_and_none_when_healthy(tmp_path):
    def case(alert, part, samples):
        changed = next((name for name in HEALTHY if alert and part in name), None)
        series = [
            {
                "series": name.replace("{", '{job="newsprism",'),
                "values": samples if name == changed else usual,
            }
            for name, usual in HEALTHY.items()
        ]
        check = {
            "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
            "eval_time": "1h",
            "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else [],
        }
        return {"interval": "1m", "input_series": series, "promql_expr_test": [check]}

    assert list(FAULTS) == list(values(ALERTS, "alert"))
    cases = [case(None, None, None), *(case(alert, *fault) for alert, fault in FAULTS.items())]
    suite = {"rule_files": [str(MONITORING / "alerts.yaml")], "tests": cases}
    (tmp_path / "cases.yaml").write_text(json.dumps(suite))
    run(servers.require("promtool"), "test", "rules", tmp_path / "cases.yaml")


def test_docs_list_every_alert():
    page = (ROOT / "docs/deployment.md").read_text()
    assert re.findall(r"`(Newsprism[A-Z]\w+)`", page) == list(values(ALERTS, "alert"))
