"""The placeholder key, and the keys derived from it."""

import hmac
import logging
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from nymgate.common.config import ConfigError
from nymgate.common.files import set_aside
from nymgate.common.logs import log

DEFAULT_KEY_ENV = "NYMGATE_PLACEHOLDER_KEY"
MIN_KEY_LENGTH = 16
_KEY_FILE = "placeholder.key"


class Keys:
    """Format 1. Changing a derivation changes every placeholder that users have stored."""

    def __init__(self, secret: str, file: Path | None = None, *, replaces_lost: bool = False) -> None:
        self._secret, self._file, self.replaces_lost = secret, file, replaces_lost

        def derive(purpose: str) -> bytes:
            return hmac.digest(secret.encode(), f"nymgate/1/{purpose}".encode(), "sha256")

        self.placeholders = derive("placeholders")
        self.cache_ids = derive("span-cache-ids")
        self.cache_seal = derive("span-cache-seal")
        self.memory_ids = derive("memory-ids")
        self.memory_seal = derive("memory-seal")
        self.activity_ids = derive("activity-ids")
        self.activity_seal = derive("activity-seal")
        self.fingerprint = derive("fingerprint")[:8].hex()

    def write_back(self) -> None:
        """Saves the key again if its file has been deleted or damaged. Another valid key there is a rotation."""
        if self._file is None:
            return
        try:
            _read_key(self._file)
            return
        except FileNotFoundError:
            pass
        except ValueError:
            set_aside(self._file)
        if _save_key(self._secret, self._file):
            log(logging.WARNING, "placeholder_key_rewritten", file=str(self._file))


def load_keys(variable: str, state_dir: Path) -> Keys:
    """From the environment, or else from the state folder, where a key is made on first use."""
    if secret := key_from_env(variable):
        return Keys(secret)
    try:
        return _keys_from_state(state_dir)
    except (OSError, ValueError) as error:
        raise unusable_state_dir(state_dir, error) from None


def existing_keys(variable: str, state_dir: Path) -> Keys:
    """For a command that works on a service's state. A key that it made would hide the loss of the real one."""
    if key_from_env(variable) or os.path.exists(state_dir / _KEY_FILE):
        return load_keys(variable, state_dir)
    return Keys(secrets.token_urlsafe(32))


def unusable_state_dir(state_dir: Path, error: Exception) -> ConfigError:
    cause = error.strerror if isinstance(error, OSError) else error
    return ConfigError(f"cannot use sanitizer.state_dir {state_dir}: {cause}")


def key_from_env(name: str) -> str | None:
    secret = os.environ.get(name, "").strip()
    if secret and len(secret) < MIN_KEY_LENGTH:
        raise ValueError(f"the placeholder key in {name} is shorter than {MIN_KEY_LENGTH} characters")
    return secret or None


def _keys_from_state(state_dir: Path) -> Keys:
    path = state_dir / _KEY_FILE
    was_in_use = any(state_dir.glob("*.db"))
    is_new = not path.exists() and _save_key(secrets.token_urlsafe(32), path)
    keys = Keys(_read_key(path), path, replaces_lost=is_new and was_in_use)
    if keys.replaces_lost:
        effect = "every value gets another placeholder; put the old key back and restart"
        log(
            logging.ERROR, "placeholder_key_lost", file=str(path), fingerprint=keys.fingerprint, effect=effect
        )
    elif is_new:
        log(logging.INFO, "placeholder_key_created", file=str(path), fingerprint=keys.fingerprint)
    return keys


def _save_key(secret: str, path: Path) -> bool:
    """False if another process was first. Linking a finished file means that both agree on one key."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
        draft.write(secret + "\n")
        draft.flush()
        os.fsync(draft.fileno())
        os.link(draft.name, path)
        return True
    return False


def _read_key(path: Path) -> str:
    """The file holds the same text as the variable would, so that a key can move between them."""
    secret = path.read_text(encoding="utf-8-sig").strip()
    if len(secret) < MIN_KEY_LENGTH:
        raise ValueError(f"the placeholder key in {path} is shorter than {MIN_KEY_LENGTH} characters")
    return secret
