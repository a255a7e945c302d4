import json
import subprocess
from contextlib import ExitStack

import httpx
import pytest

from tests.support import services
from tests.support.local_gateway import PATHS, request_body, routes_to

MAIL = "wren@example.org"
TABLES = """
[cache]
enabled = true
[logging.payload_capture]
enabled = true
max_file_bytes = 3000
keep_files = 20
[[virtual_keys]]
key = "gone"
org = "gone"
project = "desk"
[[virtual_keys]]
key = "kept"
org = "kept"
"""


@pytest.mark.parametrize("shared", [False, True], ids=["files", "valkey"])
def test_one_tenant_is_erased_from_running_services(tmp_path, provider, monkeypatch, shared):
    monkeypatch.setenv("NYMGATE_PLACEHOLDER_KEY", "the key that replicas share")
    with ExitStack() as stack:
        url = stack.enter_context(services.valkey(tmp_path)).url if shared else None
        store, vault = (f'{key} = "{url}"\n' if shared else "" for key in ("store_url", "vault_url"))
        sanitizer = stack.enter_context(services.sanitizer(tmp_path, f'{vault}ner = "none"'))
        routes = routes_to(provider.url, route="cache = { enabled = true }")
        local = f'[sanitizer]\nport = {sanitizer.port}\nstate_dir = "state"\n{vault}'
        gateway = stack.enter_context(
            services.gateway(tmp_path, f'state_dir = "gw"\n{store}{TABLES}{routes}{local}')
        )

        def ask(org, dialect="chat", **fields):
            body = request_body(dialect, MAIL + " and so on" * 100, **fields)
            return httpx.post(gateway.url + PATHS[dialect], json=body, headers={"x-api-key": org})

        def captured():
            try:
                texts = [path.read_text() for path in (tmp_path / "gw").glob("capture.jsonl*")]
            except FileNotFoundError:
                # The gateway has just rotated its files.
                return captured()
            return sorted(
                json.loads(line)["tenant"]["org"] for text in texts for line in text.split("\n")[:-1]
            )

        chains = {org: ask(org, "responses").json()["id"] for org in ("gone", "kept")}
        assert [ask(org).headers["x-nymgate-cache"] for org in [*chains] * 2] == ["miss"] * 2 + ["hit"] * 2
        services.wait_until(lambda: len(captured()) == 6)
        assert len(list((tmp_path / "gw").glob("capture.jsonl*"))) > 1

        def active():
            tenants = httpx.post(f"{sanitizer.url}/console/activity", json={}).json()["summary"]["tenants"]
            return {line["of"]["org"] for line in tenants}

        assert active() == {"gone", "kept"}
        command = [services.BIN / "nymgate", "purge", "--config", gateway.config, "--org", "gone"]
        printed = subprocess.check_output(command, text=True)
        assert "Erased captures: 3." in printed and ": 0." not in printed
        assert active() == {"kept"}
        assert captured() == ["kept"] * 3
        assert [ask(org).headers["x-nymgate-cache"] for org in chains] == ["miss", "hit"]
        continued = [ask(org, "responses", previous_response_id=name) for org, name in chains.items()]
        assert (continued[0].json()["error"]["code"], continued[1].status_code) == ("chain_lost", 200)
        services.wait_until(lambda: captured() == ["gone"] + ["kept"] * 5)
