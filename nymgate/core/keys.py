"""The placeholder key, and the keys derived from it."""

import hmac
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from nymgate.common.config import ConfigError

DEFAULT_KEY_ENV = "NYMGATE_PLACEHOLDER_KEY"
MIN_KEY_LENGTH = 16


class Keys:
    """Format 1. Changing a derivation changes every placeholder that users have stored."""

    def __init__(self, secret: str) -> None:
        def derive(purpose: str) -> bytes:
            return hmac.digest(secret.encode(), f"nymgate/1/{purpose}".encode(), "sha256")

        self.placeholders = derive("placeholders")
        self.cache_ids = derive("span-cache-ids")
        self.cache_seal = derive("span-cache-seal")
        self.memory_ids = derive("memory-ids")
        self.memory_seal = derive("memory-seal")
        self.fingerprint = derive("fingerprint")[:8].hex()


def load_keys(variable: str, state_dir: Path) -> Keys:
    """From the environment, or else from the state folder, where a key is made on first use."""
    if secret := key_from_env(variable):
        return Keys(secret)
    try:
        state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        return Keys(_key_from_state(state_dir))
    except (OSError, ValueError) as error:
        raise unusable_state_dir(state_dir, error) from None


def unusable_state_dir(state_dir: Path, error: Exception) -> ConfigError:
    cause = error.strerror if isinstance(error, OSError) else error
    return ConfigError(f"cannot use sanitizer.state_dir {state_dir}: {cause}")


def key_from_env(name: str) -> str | None:
    secret = os.environ.get(name, "").strip()
    if secret and len(secret) < MIN_KEY_LENGTH:
        raise ValueError(f"the placeholder key in {name} is shorter than {MIN_KEY_LENGTH} characters")
    return secret or None


def _key_from_state(state_dir: Path) -> str:
    """The file holds the same text as the variable would, so that a key can move between them."""
    path = state_dir / "placeholder.key"
    if not path.exists():
        # Linking a finished file means that two processes starting together agree on one key.
        with tempfile.NamedTemporaryFile("w", dir=state_dir) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(32) + "\n")
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    secret = path.read_text(encoding="utf-8-sig").strip()
    if len(secret) < MIN_KEY_LENGTH:
        raise ValueError(f"the placeholder key in {path} is shorter than {MIN_KEY_LENGTH} characters")
    return secret
