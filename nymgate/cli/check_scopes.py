"""Finds names in a rule's scope that the gateway in the same file never sends: such a rule is idle."""

from collections.abc import Iterator

from nymgate.common.config import nearest
from nymgate.core.policy.resolve import any_glob
from nymgate.core.policy.settings import RuleScope
from nymgate.gateway.config.tables import DEMO, GatewayConfig


def unmatched(scope: RuleScope, gateway: GatewayConfig) -> Iterator[str]:
    for key, names in _names_sent(gateway).items():
        for glob in getattr(scope, key):
            if not any(any_glob((glob,), name) for name in names):
                yield f'this gateway has no {key} "{glob}"{nearest(glob, names)}'
    for route in gateway.routes if scope.model else ():
        for model in dict.fromkeys(target.model for target in route.targets if target.model):
            if any_glob(scope.model, model) and not any_glob(scope.model, route.model):
                yield f'route "{route.model}" reaches {model}, but `model` is the name that the caller asks for'


def _names_sent(gateway: GatewayConfig) -> dict[str, list[str]]:
    """Where a table is absent, another gateway may be in front."""
    sent: dict[str, list[str]] = {}
    if keys := gateway.virtual_keys:
        for key, field in {"org": "org", "team": "team", "project": "project", "key": "name"}.items():
            sent[key] = [name for each in keys if (name := getattr(each, field))]
    if gateway.providers:
        sent["provider"] = [DEMO, *(provider.name for provider in gateway.providers)]
        sent["route"] = [DEMO, *(route.model for route in gateway.routes)]
    return sent
