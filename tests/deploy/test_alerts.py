"""The alert rules and the dashboard: on made-up series, and in a real Prometheus that scrapes both services."""

import json
import re
import subprocess
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
import yaml

from tests.support import services
from tests.support.services import ROOT, find_program, wait_until

ALERTS = ROOT / "deploy/alerts.yml"
RULE_TESTS = Path(__file__).with_name("alerts.test.yml")
RULES = yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]
METRIC = re.compile(r"\b(?:nymgate|rolter)_\w+")


def gateway(folder, sanitizer, failure_mode):
    table = f'[pii_sanitizer]\nurl = "{sanitizer.url}/sanitize"\nfailure_mode = "{failure_mode}"'
    return services.gateway(folder, f'state_dir = "state-{failure_mode}"\n{table}')


def ask(gateway):
    body = {"model": "demo", "messages": [{"role": "user", "content": "mail ada.quill@example.org"}]}
    return httpx.post(f"{gateway.url}/v1/chat/completions", json=body, timeout=60).status_code


def prometheus(folder, targets):
    """With deploy/prometheus.yml, but for its addresses and its pace."""
    config = yaml.safe_load((ROOT / "deploy/prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "500ms"}
    config["rule_files"] = [str(ROOT / "deploy" / name) for name in config["rule_files"]]
    for job in config["scrape_configs"]:
        job["static_configs"] = [{"targets": [address(each) for each in targets[job["job_name"]]]}]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    port = services.free_port()
    command = [find_program("prometheus"), "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    command.append(f"--web.listen-address=127.0.0.1:{port}")
    return services.Process(command, folder, port, ready="ready to receive")


def address(process):
    return f"127.0.0.1:{process.port}"


def test_promtool_passes_the_rules():
    done = subprocess.run(
        [find_program("promtool"), "test", "rules", RULE_TESTS], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule["alert"])
def test_a_rule_is_tested_and_documented(rule):
    assert rule["annotations"]["action"]
    assert f'alertname="{rule["alert"]}"' in RULE_TESTS.read_text()
    assert f"`{rule['alert']}`" in (ROOT / "docs/operations.md").read_text()


def test_rules_and_docs_name_the_metrics_that_exist_from_the_start(tmp_path, default_sanitizer):
    with gateway(tmp_path, default_sanitizer, "fail_closed") as fresh:
        scraped = "".join(httpx.get(f"{each.url}/metrics").text for each in (fresh, default_sanitizer))
    series = set(re.findall(rf"^{METRIC.pattern}", scraped, re.M))
    assert set(METRIC.findall(ALERTS.read_text())) <= series
    families = {re.sub("_(bucket|sum|count)$", "", name) for name in series if not name.endswith("_created")}
    assert (
        set(re.findall(rf"^\| `({METRIC.pattern})`", (ROOT / "docs/operations.md").read_text(), re.M))
        == families
    )


def test_every_query_of_the_dashboard_finds_its_series(tmp_path, default_sanitizer):
    panels = json.loads((ROOT / "deploy/grafana.json").read_text())["panels"]
    waiting = {
        target["expr"]: target.get("legendFormat", "") for panel in panels for target in panel["targets"]
    }
    # This query falls back to zero, which would hide a misspelt name.
    assert set(METRIC.findall(str(waiting))) == set(
        METRIC.findall(str([q for q in waiting if "vector" not in q]))
    )
    with ExitStack() as stack:
        served = stack.enter_context(gateway(tmp_path, default_sanitizer, "fail_closed"))
        targets = {"nymgate-gateway": [served], "nymgate-sanitizer": [default_sanitizer]}
        server = stack.enter_context(prometheus(tmp_path, targets))
        api = stack.enter_context(httpx.Client(base_url=f"{server.url}/api/v1"))

        def all_answered():
            assert ask(served) == 200 and httpx.get(f"{served.url}/nowhere").status_code == 404
            for query, legend in list(waiting.items()):
                reply = api.get("/query", params={"query": re.sub(r"\$__\w+", "1m", query)}).json()
                if series := reply["data"]["result"]:
                    assert set(re.findall(r"{{(\w+)}}", legend)) == series[0]["metric"].keys()
                    del waiting[query]
            return not waiting

        wait_until(all_answered)


def test_prometheus_alerts_when_the_sanitizer_stops(tmp_path):
    with ExitStack() as stack:
        sanitizer = stack.enter_context(services.sanitizer(tmp_path, "workers = 1"))
        leaky, closed = (
            stack.enter_context(gateway(tmp_path, sanitizer, mode)) for mode in ("fail_open", "fail_closed")
        )
        targets = {"nymgate-gateway": [leaky, closed], "nymgate-sanitizer": [sanitizer]}
        server = stack.enter_context(prometheus(tmp_path, targets))
        api = stack.enter_context(httpx.Client(base_url=f"{server.url}/api/v1"))

        def alerts():
            found = api.get("/alerts").json()["data"]["alerts"]
            return {
                (each["labels"]["alertname"], each["labels"].get("instance")): each["state"] for each in found
            }

        assert (ask(leaky), ask(closed)) == (200, 200)
        wait_until(lambda: len(api.get("/query", params={"query": "up == 1"}).json()["data"]["result"]) == 3)
        wait_until(lambda: not alerts())

        sanitizer.stop()
        assert (ask(leaky), ask(closed)) == (200, 502)
        wait_until(lambda: len(alerts()) >= 3)
        assert alerts() == {
            ("NymgateUnsanitizedTraffic", address(leaky)): "firing",
            ("NymgateRequestsRefused", address(closed)): "firing",
            # It fires after a minute, which the promtool test covers.
            ("NymgateSanitizerDown", address(sanitizer)): "pending",
        }
