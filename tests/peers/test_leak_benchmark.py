"""pii-leak-benchmark's streaming profile, an outside test. It plays both the caller and the provider."""

import json
import subprocess

from tests.support import services
from tests.support.local_gateway import LocalGateway, routes_to, sanitizer_table


def test_no_case_leaks_and_every_echo_is_restored(tmp_path):
    port = services.free_port()
    # It reads its prompt back from the first message, which would be the note.
    with services.sanitizer(tmp_path, f"{services.PATIENT}[policy]\nnote = false\n") as sanitizer:
        sanitizing = sanitizer_table(sanitizer.url, direction="both", streaming="sanitize")
        with LocalGateway(tmp_path, routes_to(f"http://127.0.0.1:{port}") + sanitizing) as gateway:
            # Without --only it would run policies of its own.
            options = f"""--only nymgate --model m --seed 5eed --upstream-port {port}
                --gateway-url {gateway.url}/v1/chat/completions --out . --json-out summary.json"""
            command = [services.BIN / "pii-leak-benchmark-v2", *options.split()]
            subprocess.run(command, cwd=tmp_path, env={"HOME": str(tmp_path)}, check=True, timeout=300)
    [row] = json.loads((tmp_path / "summary.json").read_text())["rows"]
    assert (row["cases_applicable"], row["echo_observable"], row["fidelity_rate"]) == (32, 32, 1)
    assert (row["leak_single_chunk"], row["leak_adversarial"], row["request_path_leak"]) == (0, 0, [])
