"""Builds the gateway's config from a file, and checks what no single table can."""

from collections.abc import Iterable, Iterator

from nymgate.common.access import is_loopback
from nymgate.common.config import ConfigError, ConfigFile, nearest
from nymgate.gateway.dialects import DEFAULT_PROVIDERS

from .sanitizer import SanitizerTable
from .tables import DEMO, GatewayConfig

Problem = tuple[str, str]


def load_gateway_config(file: ConfigFile) -> GatewayConfig:
    problems: list[str] = []
    local = None
    try:
        config = file.parse(GatewayConfig)
    except ConfigError as error:
        problems += error.problems
    else:
        found = [*_access(config), *_names(config), *_references(config), *_egress(config)]
        problems += [file.problem(key, message) for key, message in found]
    if "pii_sanitizer" not in file.tables:
        try:
            local = file.parse(SanitizerTable).as_seen_by_gateway()
        except ConfigError as error:
            problems += error.problems
        except ValueError:
            problems.append(file.problem("sanitizer.host", "should be a host name or an IP address"))
    if problems:
        raise ConfigError(*problems)
    return config.model_copy(update={"pii_sanitizer": local}) if local else config


def _access(config: GatewayConfig) -> Iterator[Problem]:
    if config.virtual_keys:
        return
    if not is_loopback(config.server.host):
        yield (
            "server.host",
            'beyond loopback the gateway needs auth: add [[virtual_keys]], or use "127.0.0.1"',
        )
    if config.server.require_auth:
        yield "server.require_auth", "there are no [[virtual_keys]]"


def _names(config: GatewayConfig) -> Iterator[Problem]:
    yield from _repeats("providers", "name", (provider.name for provider in config.providers))
    yield from _repeats("routes", "model", (route.model for route in config.routes))
    yield from _repeats("virtual_keys", "key", (key.secret for key in config.virtual_keys))
    for index, provider in enumerate(config.providers):
        if provider.name == DEMO:
            yield f"providers[{index}].name", f'"{DEMO}" is the built-in provider; choose another name'


def _repeats(table: str, key: str, values: Iterable[str]) -> Iterator[Problem]:
    first: dict[str, int] = {}
    for index, value in enumerate(values):
        if first.setdefault(value, index) != index:
            yield f"{table}[{index}].{key}", f"repeats {table}[{first[value]}].{key}"


def _references(config: GatewayConfig) -> Iterator[Problem]:
    known = [DEMO, *([provider.name for provider in config.providers] or DEFAULT_PROVIDERS)]
    uses = [
        (f"routes[{r}].targets[{t}].provider", target.provider)
        for r, route in enumerate(config.routes)
        for t, target in enumerate(route.targets)
    ]
    uses += [
        (f"virtual_keys[{k}].providers", name)
        for k, key in enumerate(config.virtual_keys)
        for name in key.providers
    ]
    for key, name in uses:
        if name not in known:
            yield key, f'unknown provider "{name}"{nearest(name, known)}'


def _egress(config: GatewayConfig) -> Iterator[Problem]:
    urls = {f"pii_sanitizer.{name}": url for name, url in config.pii_sanitizer.urls.items()}
    for index, provider in enumerate(config.providers):
        urls[f"providers[{index}].api_base"] = provider.api_base
        if provider.egress_proxy:
            urls[f"providers[{index}].egress_proxy"] = provider.egress_proxy
    urls |= {f"the client's base URL for {relay.name}": relay.api_base for relay in config.all_relays}
    for key, url in urls.items():
        if setting := config.egress.denies_host(url.raw_host or ""):
            yield (
                key,
                f"egress.{setting} denies this address; list its host in egress.allow_hosts to exempt it",
            )
