"""Who is calling, and which of their headers hold a provider key of their own."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from fnmatch import fnmatchcase

from nymgate.contract.envelopes import Tenant

from .config.tables import GatewayConfig, VirtualKey
from .dialects import DIALECTS
from .errors import GatewayError

KEY_HEADER = "x-nymgate-key"
# Stored chains are sealed with a caller's keys in this order, so the first three must keep their places.
PROVIDER_KEY_HEADERS = tuple(
    dict.fromkeys(
        ["authorization", "x-api-key", "api-key", *(name for each in DIALECTS for name in each.key_headers)]
    )
)


@dataclass(frozen=True, slots=True)
class Caller:
    key: VirtualKey | None
    tenant: Tenant
    own_keys: Mapping[str, str]
    """Headers with the caller's own provider key. Never a virtual key."""
    key_digest: bytes

    @property
    def credential(self) -> bytes:
        """A secret that only this caller can present."""
        return self.key_digest + "\n".join(map(_key_in, self.own_keys.values())).encode()

    def may_use_model(self, model: str) -> bool:
        models = self.key.models if self.key else ()
        return not models or model in models or any(fnmatchcase(model, allowed) for allowed in models)

    def may_use_provider(self, name: str) -> bool:
        return not self.key or not self.key.providers or name in self.key.providers


class Callers:
    def __init__(self, config: GatewayConfig) -> None:
        self._pepper = config.server.key_pepper.get_secret_value()
        # Looking up a digest takes no longer for a nearly right key than for a wrong one.
        self._keys = {
            self._digest(key.secret): (key, Tenant(key.org, key.team, key.project, key.name))
            for key in config.virtual_keys
        }
        self._nobody = self._digest("")

    def authenticate(self, headers: Mapping[str, str]) -> Caller:
        offered = {name: value for name in PROVIDER_KEY_HEADERS if (value := headers.get(name))}
        if not all(value.isascii() for value in offered.values()):
            raise GatewayError("invalid_api_key", "The API key holds characters that are not ASCII.")
        if not self._keys:
            return Caller(None, Tenant(), offered, self._nobody)
        digests = {name: self._digest(_key_in(value)) for name, value in offered.items()}
        if KEY_HEADER in headers:
            digest = self._digest(_key_in(headers[KEY_HEADER]))
            own_keys = {name: value for name, value in offered.items() if digests[name] not in self._keys}
        else:
            digest, own_keys = next((each for each in digests.values() if each in self._keys), b""), {}
        if digest not in self._keys:
            raise GatewayError(
                "invalid_api_key",
                f"The virtual key is missing or unknown. Send it as the API key, or in {KEY_HEADER}.",
            )
        key, tenant = self._keys[digest]
        if key.disabled or (key.expires_at and key.expires_at <= datetime.now(UTC)):
            raise GatewayError("invalid_api_key", "The virtual key is disabled or has expired.")
        return Caller(key, tenant, own_keys, digest)

    def _digest(self, key: str) -> bytes:
        return hashlib.sha256(f"{self._pepper}\x1f{key}".encode(errors="replace")).digest()


def _key_in(value: str) -> str:
    return (value[7:] if value[:7].lower() == "bearer " else value).strip()
