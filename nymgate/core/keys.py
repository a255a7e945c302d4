"""The placeholder key, and the keys derived from it."""

import hmac
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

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
        self.fingerprint = derive("fingerprint")[:8].hex()


def key_from_env(name: str) -> str | None:
    secret = os.environ.get(name, "").strip()
    if secret and len(secret) < MIN_KEY_LENGTH:
        raise ValueError(f"the placeholder key in {name} is shorter than {MIN_KEY_LENGTH} characters")
    return secret or None


def key_from_state(state_dir: Path) -> str:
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
