"""Opens what a sanitizer keeps: its key, the vault, the span cache and the digests of restored values."""

from contextlib import closing
from dataclasses import dataclass

from nymgate.common.config import secret_from_env
from nymgate.core.keys import Keys, load_keys, unusable_state_dir
from nymgate.sanitizer.config import ServiceSettings

from .memory import StoredMemory
from .span_cache import MAX_ROWS, StoredSpans
from .sqlite import SqliteStore
from .store import StoreError
from .valkey import ValkeyStore
from .vault import Vault


@dataclass(frozen=True)
class State:
    keys: Keys
    vault: Vault
    spans: StoredSpans
    memory: StoredMemory

    @classmethod
    def open(cls, settings: ServiceSettings) -> "State":
        """Leaves no connection open, so the process may fork afterwards."""
        keys = load_keys(settings.placeholder_key_env, settings.state_dir)
        if settings.vault_url:
            password = secret_from_env(settings.vault_password_env) if settings.vault_password_env else None
            shared = ValkeyStore(settings.vault_url, password)
            return cls(keys, Vault(shared), StoredSpans(shared, keys), StoredMemory(shared, settings))
        try:
            settings.state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            with closing(SqliteStore(settings.state_dir / "vault.db")) as store:
                store.get(["probe"])
        except (OSError, StoreError) as error:
            raise unusable_state_dir(settings.state_dir, error) from None
        return cls(
            keys, Vault(store), StoredSpans(_span_store(settings), keys), StoredMemory(store, settings)
        )


def _span_store(settings: ServiceSettings) -> SqliteStore:
    with closing(SqliteStore(settings.state_dir / "spans.db", max_rows=MAX_ROWS)) as store:
        try:
            store.get(["probe"])
        except StoreError:
            # It is written without syncing, so a power cut can damage it. It is only a cache.
            for path in settings.state_dir.glob("spans.db*"):
                path.unlink()
    return store
