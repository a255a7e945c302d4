"""What the library raises. No message quotes content, and no error is chained to one that might."""

from collections.abc import Callable
from typing import Self, TypeVar

from nymgate.common.errors import NymgateError
from nymgate.common.logs import describe
from nymgate.common.strays import Stray
from nymgate.contract.envelopes import BLOCKED_BY_RULE, Blocked
from nymgate.core.refusals import Refusal

T = TypeVar("T")


class RefusedError(NymgateError):
    """The content cannot be sanitized or restored. `code` is one of the sanitizer's refusal codes."""

    def __init__(self, blocked: Blocked) -> None:
        super().__init__(blocked.message)
        self._blocked = blocked
        self.code = blocked.code

    def __reduce__(self) -> tuple[type[Self], tuple[Blocked]]:
        return type(self), (self._blocked,)


class BlockedError(RefusedError):
    """The content holds a value of a type that the policy blocks."""

    @property
    def entity_type(self) -> str | None:
        return self._blocked.entity_type

    @property
    def rule(self) -> str | None:
        return self._blocked.rule


class DetectionError(NymgateError):
    """A detector failed, so nothing is known about the content. Do not send it."""


class ToolCallError(NymgateError):
    """A tool call holds a placeholder that was not restored. Do not run it.

    `cause` is "unknown", or "withheld" for one in a link. `answer` is what `restore` would have returned.
    """

    def __init__(self, stray: Stray, answer: object = None) -> None:
        super().__init__(stray.message)
        self.tool, self.cause, self.answer = stray.tool, stray.cause, answer

    def __reduce__(self) -> tuple[type[Self], tuple[Stray]]:
        """Without the answer, which holds real values."""
        return type(self), (Stray(self.tool, self.cause),)


def with_public_errors(work: Callable[[], T]) -> T:
    error: NymgateError
    try:
        return work()
    except Refusal as refusal:
        blocked = refusal.blocked
        error = BlockedError(blocked) if blocked.code == BLOCKED_BY_RULE else RefusedError(blocked)
    except NymgateError:
        raise
    except Exception as failure:
        error = DetectionError(f"A detector failed: {describe(failure)}.")
    # Raised out here, so that the first error, which may quote the content, is not kept as its context.
    raise error
