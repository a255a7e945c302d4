"""Two gateways and two sanitizers on one Valkey. Each gateway restores where it did not sanitize."""

import httpx
import valkey

from tests.support import services
from tests.support.local_gateway import PATHS, request_body, routes_to, sanitizer_table
from tests.support.provider import Provider

KEY = {"NYMGATE_PLACEHOLDER_KEY": "the key of the first season"}
TENANTS = "".join(
    f'[[virtual_keys]]\nkey = "vk-{org}-{project}"\norg = "{org}"\nproject = "{project}"\n'
    for org, project in [("tern", "desk"), ("tern", "shop"), ("auk", "desk")]
)


def replica(folder, url, config="", env=None):
    return services.sanitizer(
        folder, f'ner = "none"\nworkers = 1\nvault_url = "{url}"\n{config}', {**KEY, **(env or {})}
    )


class Cluster:
    def __init__(self, stack, folder):
        self.folder = folder
        self.http = stack.enter_context(httpx.Client(timeout=30))
        self.provider = stack.enter_context(Provider())
        self.valkey = stack.enter_context(services.valkey(folder))
        self.store = stack.enter_context(valkey.Valkey.from_url(self.valkey.url))
        self.sanitizers = [stack.enter_context(replica(folder, self.valkey.url)) for _ in range(2)]
        self.gateways = [
            stack.enter_context(services.gateway(folder, self._gateway_config(*pair)))
            for pair in (self.sanitizers, self.sanitizers[::-1])
        ]

    def ask(self, gateway, text, dialect="chat", key="vk-tern-desk", **fields):
        body = request_body(dialect, text, **fields)
        return self.http.post(gateway.url + PATHS[dialect], json=body, headers={"x-api-key": key})

    def _gateway_config(self, hides, restores):
        table = sanitizer_table(
            hides.url,
            restore_url=f"{restores.url}/restore",
            restore_stream_url=f"{restores.url}/restore-stream",
        )
        routes = routes_to(self.provider.url, route="cache = { enabled = true }")
        stores = f'state_dir = "state-{hides.port}"\nstore_url = "{self.valkey.url}"'
        return f"{stores}\n[cache]\nenabled = true\n{TENANTS}{routes}{table}"
