"""Opens what a sanitizer keeps: its key, the vault and the span cache."""

from contextlib import closing
from dataclasses import dataclass

from nymgate.common.config import secret_from_env
from nymgate.common.serving import StartupError
from nymgate.core.keys import Keys, key_from_env, key_from_state
from nymgate.sanitizer.config import ServiceSettings

from .span_cache import MAX_ROWS, SpanCache
from .sqlite import SqliteStore
from .store import StoreError
from .valkey import ValkeyStore
from .vault import Vault


@dataclass(frozen=True)
class State:
    keys: Keys
    vault: Vault
    spans: SpanCache

    @classmethod
    def open(cls, settings: ServiceSettings) -> "State":
        """Leaves no connection open, so the process may fork afterwards."""
        keys = load_keys(settings)
        if settings.vault_url:
            password = secret_from_env(settings.vault_password_env) if settings.vault_password_env else None
            shared = ValkeyStore(settings.vault_url, password)
            return cls(keys, Vault(shared), SpanCache(shared, keys))
        try:
            settings.state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            with closing(SqliteStore(settings.state_dir / "vault.db")) as store:
                store.get(["probe"])
        except (OSError, StoreError) as error:
            raise _unusable(settings, error) from None
        return cls(keys, Vault(store), SpanCache(_span_store(settings), keys))


def load_keys(settings: ServiceSettings) -> Keys:
    if secret := key_from_env(settings.placeholder_key_env):
        return Keys(secret)
    try:
        settings.state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        return Keys(key_from_state(settings.state_dir))
    except (OSError, ValueError) as error:
        raise _unusable(settings, error) from None


def _span_store(settings: ServiceSettings) -> SqliteStore:
    with closing(SqliteStore(settings.state_dir / "spans.db", max_rows=MAX_ROWS)) as store:
        try:
            store.get(["probe"])
        except StoreError:
            # It is written without syncing, so a power cut can damage it. It is only a cache.
            for path in settings.state_dir.glob("spans.db*"):
                path.unlink()
    return store


def _unusable(settings: ServiceSettings, error: Exception) -> StartupError:
    cause = error.strerror if isinstance(error, OSError) else error
    return StartupError(f"cannot use sanitizer.state_dir {settings.state_dir}: {cause}")
