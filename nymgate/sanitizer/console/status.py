"""What the page is told every few seconds, so that it follows the config."""

import hashlib
from functools import lru_cache

from msgspec import Struct

from nymgate.core.policy.resolve import Policy


class Status(Struct):
    revision: str
    """Changes with the policy. Replicas agree on it."""
    problems: tuple[str, ...]
    """Why the config file was rejected, if it was."""
    observing: list[str]


def status_of(policy: Policy, problems: tuple[str, ...]) -> Status:
    return Status(_revision(policy), problems, policy.observing)


@lru_cache(maxsize=1)
def _revision(policy: Policy) -> str:
    tables = [(each.settings, each.layer) for each in policy.bases] + [
        (each.settings, each.layer) for each in policy.rules
    ]
    written = [(settings, [finder.digest for finder in layer.finders]) for settings, layer in tables]
    return hashlib.sha256(repr(written).encode()).hexdigest()[:16]
