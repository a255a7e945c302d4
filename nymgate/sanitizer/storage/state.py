"""Opens what a sanitizer keeps: its key, the vault, the span cache, the digests of restored values and activity."""

from contextlib import closing
from dataclasses import dataclass

from nymgate.common.config import secret_from_env
from nymgate.core.keys import Keys, existing_keys, load_keys, unusable_state_dir
from nymgate.sanitizer.activity.books import SqliteBook, ValkeyBook
from nymgate.sanitizer.activity.record import Record
from nymgate.sanitizer.config import ServiceSettings

from .memory import StoredMemory
from .span_cache import MAX_ROWS, StoredSpans
from .sqlite import SqliteStore
from .store import Store, StoreError
from .valkey import ValkeyStore
from .vault import Vault


@dataclass(frozen=True)
class State:
    keys: Keys
    vault: Vault
    spans: StoredSpans
    memory: StoredMemory
    activity: Record
    stores: tuple[Store, ...]

    @classmethod
    def open(cls, settings: ServiceSettings, *, makes_key: bool = True) -> "State":
        """Leaves no connection open, so the process may fork afterwards."""
        keys = (load_keys if makes_key else existing_keys)(settings.placeholder_key_env, settings.state_dir)
        if settings.vault_url:
            password = secret_from_env(settings.vault_password_env) if settings.vault_password_env else None
            shared = ValkeyStore(settings.vault_url, password)
            activity = Record(
                ValkeyBook(settings.vault_url, password), keys, settings.activity_retention_days
            )
            return cls(
                keys,
                Vault(shared),
                StoredSpans(shared, keys),
                StoredMemory(shared, settings),
                activity,
                (shared,),
            )
        try:
            with closing(SqliteStore(settings.state_dir / "vault.db")) as store:
                store.get(["probe"])
        except StoreError as error:
            raise unusable_state_dir(settings.state_dir, error) from None
        cache = SqliteStore(settings.state_dir / "spans.db", max_rows=MAX_ROWS)
        activity = Record(
            SqliteBook(settings.state_dir / "activity.db"), keys, settings.activity_retention_days
        )
        return cls(
            keys,
            Vault(store),
            StoredSpans(cache, keys),
            StoredMemory(store, settings),
            activity,
            (store, cache),
        )

    def check(self) -> None:
        """Mends what can be mended, and raises StoreError for the rest."""
        self.keep_key()
        for store in self.stores:
            store.check()

    def sweep(self) -> None:
        self.keep_key()
        for store in self.stores:
            store.sweep()
        self.activity.sweep()

    def keep_key(self) -> None:
        try:
            self.keys.write_back()
        except OSError as error:
            raise StoreError(f"the placeholder key's file: {error.strerror}") from None
