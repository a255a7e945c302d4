"""Chooses the provider, and the model's name there."""

import random
import re
import time
from collections.abc import Mapping
from fnmatch import fnmatchcase

from nymgate.gateway.callers import KEY_HEADER, Caller
from nymgate.gateway.config.tables import (
    DEMO,
    RELAY_PREFIX,
    GatewayConfig,
    Provider,
    Route,
    RouteCache,
    Target,
)
from nymgate.gateway.dialects import DEFAULT_PROVIDERS, Call
from nymgate.gateway.errors import GatewayError
from nymgate.gateway.exchange import Destination

# A model's name reaches the provider unscanned, so one that no route spells out must look like a name.
_MODEL_NAME = re.compile(r"[\w.:/@+=~\[\]-]{1,256}", re.ASCII)

# A provider that cannot be reached is tried last for this long, so that few calls wait for it.
_AVOID_SECONDS = 10.0

_DEFAULT_PROVIDERS = [
    Provider.model_validate({"name": name, "kind": name, "api_base": api_base})
    for name, api_base in DEFAULT_PROVIDERS.items()
]


def providers_of(config: GatewayConfig) -> list[Provider]:
    """A relay comes after the default provider of its name, to replace it."""
    return list(config.providers) or [*_DEFAULT_PROVIDERS, *config.all_relays]


def _is_ollama(provider: Provider) -> bool:
    """It is often set up under a general kind, but seldom moved from its port."""
    return provider.kind.startswith("ollama") or provider.api_base.port == 11434


class Router:
    def __init__(self, config: GatewayConfig) -> None:
        self.passes_through = not config.providers
        self._providers = {provider.name: provider for provider in providers_of(config)}
        self._with_own_prompts = {name for name, provider in self._providers.items() if _is_ollama(provider)}
        self._relays = {str(place): relay for place, relay in enumerate(config.relays)}
        self._relay_headers = {relay.name: relay.headers for relay in config.all_relays}
        self._default_routes = {
            name: Route(model="*", targets=(Target(provider=name),), cache=RouteCache(enabled=True))
            for name in self._providers
        }
        self._routes = config.routes
        self._exact = {route.model: route for route in config.routes if not route.is_glob}
        self._exact.setdefault(DEMO, Route(model=DEMO, targets=(Target(provider=DEMO),)))
        self._globs = [route for route in config.routes if route.is_glob]
        self._turns: dict[str, int] = {}
        self._avoided_until: dict[str, float] = {}

    def find_relay(self, path: str, headers: Mapping[str, str]) -> tuple[str | None, str]:
        """The provider that the start of the path chooses, if any, and the rest of the path."""
        place, _, rest = path.removeprefix(RELAY_PREFIX).partition("/")
        if not (relay := self._relays.get(place)):
            return None, path
        chosen = next((other for name, other in relay.by_header.items() if name in headers), relay)
        return chosen.name, f"/{rest}"

    def relayed_headers(self, provider: str, headers: Mapping[str, str]) -> dict[str, str]:
        return {name: headers[name] for name in self._relay_headers.get(provider, ()) if name in headers}

    def models(self, caller: Caller) -> list[str]:
        return [
            name
            for name, route in self._exact.items()
            if caller.may_use_model(name) and any(caller.may_use_provider(t.provider) for t in route.targets)
        ]

    def route(self, caller: Caller, call: Call, model: str, holder: str | None) -> list[Destination]:
        """In the order to try. `holder` is the provider that holds the conversation so far."""
        route = self._exact.get(model)
        if route is None and _MODEL_NAME.fullmatch(model):
            route = next((each for each in self._globs if fnmatchcase(model, each.model)), None)
            route = route or self._default_route(call)
        if route is None:
            raise GatewayError(
                "model_not_found", "No route serves this model. GET /v1/models lists the models.", "model"
            )
        targets = [target for target in route.targets if caller.may_use_provider(target.provider)]
        if not targets or not caller.may_use_model(model):
            raise GatewayError("model_not_allowed", "This virtual key may not use this model.", "model")
        targets = [each for each in targets if each.provider == holder] or targets
        first = targets.index(self._choose(route, targets))
        ordered = targets[first:] + targets[:first] if route.failover else [targets[first]]
        if self._avoided_until:
            now = time.monotonic()
            ordered.sort(key=lambda target: self._avoided_until.get(target.provider, 0) > now)
        self._require_key(caller, ordered[0].provider)
        return [
            Destination(
                route.model,
                each.provider,
                each.model or model,
                route.cache,
                each.provider in self._with_own_prompts,
            )
            for each in ordered
        ]

    def avoid(self, provider: str) -> None:
        self._avoided_until[provider] = time.monotonic() + _AVOID_SECONDS

    def route_without_model(self, caller: Caller, call: Call, holder: str | None) -> Destination:
        """The holder, or else the first provider of the dialect that a route gives this caller."""
        if call.endpoint.model == "optional" and caller.key and caller.key.models:
            raise GatewayError("invalid_request", "This virtual key must name a model.", "model")
        names = [
            name
            for name, provider in self._providers.items()
            if provider.kind in call.dialect.provider_kinds and self._reaches(caller, name)
        ]
        if holder and (holder == DEMO or holder in self._providers) and caller.may_use_provider(holder):
            names = [holder]
        elif call.relay and caller.may_use_provider(call.relay):
            names = [call.relay]
        if not names or (self.passes_through and not call.endpoint.has_default_provider):
            raise GatewayError("model_not_found", "No provider serves this request without a model.", "model")
        self._require_key(caller, names[0])
        return Destination("", names[0])

    def uses_own_key(self, caller: Caller, provider: str) -> bool:
        known = self._providers.get(provider)
        return bool(caller.own_keys and known and not (known.api_key or known.api_key_env))

    def _default_route(self, call: Call) -> Route | None:
        if call.relay:
            return self._default_routes[call.relay]
        if not self.passes_through or not call.endpoint.has_default_provider:
            return None
        return self._default_routes[call.dialect.provider]

    def _reaches(self, caller: Caller, provider: str) -> bool:
        return caller.may_use_provider(provider) and (
            self.passes_through
            or any(
                target.provider == provider and (route.is_glob or caller.may_use_model(route.model))
                for route in self._routes
                for target in route.targets
            )
        )

    def _require_key(self, caller: Caller, provider: str) -> None:
        # A relay may be a local server that takes no key.
        if self.passes_through and not (
            caller.own_keys or provider == DEMO or provider in self._relay_headers
        ):
            raise GatewayError(
                "missing_provider_key",
                f"The gateway has no key for {provider}. Send your own as the API key (a virtual key then "
                f'goes in {KEY_HEADER}), or try the model "{DEMO}", which needs none.',
            )

    def _choose(self, route: Route, targets: list[Target]) -> Target:
        if len(targets) == 1:
            return targets[0]
        if route.strategy == "random":
            return random.choices(targets, [target.weight for target in targets])[0]
        weights = [target.weight if route.strategy == "weighted" else 1 for target in targets]
        turn = self._turns[route.model] = self._turns.get(route.model, -1) + 1
        place = turn % sum(weights)
        for target, weight in zip(targets, weights, strict=True):
            if (place := place - weight) < 0:
                return target
        raise AssertionError
