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
def test_one_tenant_is_erased_from_running_services(tmp_path, provider, shared):
    with ExitStack() as stack:
        store = f'store_url = "{stack.enter_context(services.valkey(tmp_path)).url}"\n' if shared else ""
        sanitizer = stack.enter_context(services.sanitizer(tmp_path, 'ner = "none"'))
        routes = routes_to(provider.url, route="cache = { enabled = true }")
        local = f'[sanitizer]\nport = {sanitizer.port}\nstate_dir = "state"\n'
        gateway = stack.enter_context(
            services.gateway(tmp_path, f'state_dir = "gw"\n{store}{TABLES}{routes}{local}')
        )

        def ask(org, dialect="chat", **fields):
            body = request_body(dialect, MAIL, **fields)
            return httpx.post(gateway.url + PATHS[dialect], json=body, headers={"x-api-key": org})

        def captured():
            texts = [path.read_text() for path in (tmp_path / "gw").glob("capture.jsonl*")]
            return sorted(
                json.loads(line)["tenant"]["org"] for text in texts for line in text.split("\n")[:-1]
            )

        chains = {org: ask(org, "responses").json()["id"] for org in ("gone", "kept")}
        assert [ask(org).headers["x-nymgate-cache"] for org in [*chains] * 2] == ["miss"] * 2 + ["hit"] * 2
        services.wait_until(lambda: len(captured()) == 6)
        assert len(list((tmp_path / "gw").glob("capture.jsonl*"))) > 1

        command = [services.BIN / "nymgate", "purge", "--config", gateway.config, "--org", "gone"]
        printed = subprocess.check_output(command, text=True)
        assert "Erased captures: 3." in printed and "Erased links of chains: 0." not in printed
        assert captured() == ["kept"] * 3
        assert [ask(org).headers["x-nymgate-cache"] for org in chains] == ["miss", "hit"]
        continued = [ask(org, "responses", previous_response_id=name) for org, name in chains.items()]
        assert (continued[0].json()["error"]["code"], continued[1].status_code) == ("chain_lost", 200)
        services.wait_until(lambda: captured() == ["gone"] + ["kept"] * 5)
