"""Says in plain words what a config does, and what a change to it gives up. No line holds a secret."""

from collections.abc import Iterator

from yarl import URL

from nymgate.common.access import is_loopback

from .egress import BLOCKED_NETWORKS
from .tables import GatewayConfig, VirtualKey

_RESTORATION_RANK = ("never", "caller_authorized", "trusted_downstream")


def describe(config: GatewayConfig) -> list[str]:
    server, keys = config.server, config.virtual_keys
    access = f"virtual keys: {len(keys)}" if keys else "no auth, this machine only"
    if server.tls:
        access += ", mutual TLS" if server.tls.client_ca_file else ", TLS"
    elif not is_loopback(server.host):
        access += "; plain HTTP, so put TLS in front or set server.tls"
    lines = [f"Listens on {server.host}:{server.port} ({access})", *_sanitizer(config)]
    if not config.providers:
        lines.append("No providers: the caller's own key goes to OpenAI, Anthropic or Gemini")
    for provider in config.providers:
        key = "the gateway's key" if provider.secret else "the caller's own key, if any"
        lines.append(f"Provider {provider.name}: {_shown(provider.api_base)} with {key}")
    for route in config.routes:
        targets = ", ".join(t.provider + (f" ({t.model})" if t.model else "") for t in route.targets)
        cached = ", cached" if config.cache.enabled and route.cache.enabled else ""
        lines.append(f"Route {route.model}: {targets}{cached}")
    if config.providers and not config.routes:
        lines.append("No routes: only the model demo answers")
    shared = server.store_url and _shown(server.store_url)
    lines.append(f"Response cache: {shared or 'in memory' if config.cache.enabled else 'off'}")
    lines.append(f"Response chains: {shared or server.state_dir}")
    lines.append(
        f"Payload capture: {config.capture_path if config.logging.payload_capture.enabled else 'off'}"
    )
    return lines


def _sanitizer(config: GatewayConfig) -> Iterator[str]:
    pii = config.pii_sanitizer
    if not pii.enabled or not pii.url:
        yield "Sanitizer: OFF, so providers see everything"
        return
    yield (
        f"Sanitizer: {_shown(pii.url)} (direction {pii.direction}, restoration {pii.restoration}, "
        f"streaming {pii.streaming}, {pii.failure_mode})"
    )
    if pii.entities:
        yield (
            f"Asks only for {', '.join(pii.entities)}: the policy's other types, deny-lists and patterns "
            "are off, except under a rule or a block"
        )
    if not pii.sanitizes_requests:
        yield "Requests go to providers unsanitized: only answers are scanned"
    elif pii.failure_mode == "fail_open":
        yield "While the sanitizer is down, requests go to providers unsanitized"


def _shown(url: URL) -> str:
    return str(url.with_user(None).with_query(None))


def weakenings(old: GatewayConfig, new: GatewayConfig) -> list[str]:
    was, now = old.pii_sanitizer, new.pii_sanitizer
    changes = {
        "requests are no longer sanitized": was.sanitizes_requests and not now.sanitizes_requests,
        "answers are no longer sanitized": was.sanitizes_responses and not now.sanitizes_responses,
        "failure_mode is now fail_open": was.failure_mode != now.failure_mode == "fail_open",
        "streaming is now passthrough": was.streaming != now.streaming == "passthrough",
        f"restoration is now {now.restoration}": _RESTORATION_RANK.index(now.restoration)
        > _RESTORATION_RANK.index(was.restoration),
        "fewer entity types may be hidden": set(was.entities) != set(now.entities)
        and not (was.entities and set(was.entities) <= set(now.entities)),
        "content goes to another sanitizer": now.enabled and was.url != now.url,
        "audio uploads are now allowed": now.allow_audio_uploads and not was.allow_audio_uploads,
        "callers no longer need a key": bool(old.virtual_keys) and not new.virtual_keys,
        "egress.allow_hosts exempts more hosts": not set(new.egress.allow_hosts)
        <= set(old.egress.allow_hosts),
        "answers are now cached": new.cache.enabled and not old.cache.enabled,
        "payloads are now captured": new.logging.payload_capture.enabled
        and not old.logging.payload_capture.enabled,
    }
    for name in BLOCKED_NETWORKS:
        changes[f"egress.{name} is off"] = getattr(old.egress, name) and not getattr(new.egress, name)
    bases = {provider.name: provider.api_base for provider in old.providers}
    for provider in new.providers:
        changes[f"provider {provider.name} is new or has moved"] = (
            bases.get(provider.name) != provider.api_base
        )
    keys = {key.secret: key for key in old.virtual_keys}
    for index, key in enumerate(new.virtual_keys):
        if keys and not key.disabled and (change := _key_change(keys.get(key.secret), key)):
            changes[f"virtual key {key.name or index} {change}"] = True
    return [change for change, happened in changes.items() if happened]


def _key_change(old: VirtualKey | None, new: VirtualKey) -> str | None:
    if old is None or old.disabled:
        return "now has access"
    if (old.org, old.team, old.project, old.name) != (new.org, new.team, new.project, new.name):
        return "has another tenant, so other rules may apply"
    if _wider(old.models, new.models) or _wider(old.providers, new.providers):
        return "may use more models or providers"
    if old.expires_at and (new.expires_at is None or new.expires_at > old.expires_at):
        return "expires later"
    return None


def _wider(old: tuple[str, ...], new: tuple[str, ...]) -> bool:
    """An empty list allows everything."""
    return bool(old) and (not new or not set(new) <= set(old))
