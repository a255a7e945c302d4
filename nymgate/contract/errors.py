"""Failures of the other party. No message holds content or a token."""


class ContractError(Exception):
    """An exchange failed."""


class TransportError(ContractError):
    """The connection could not be made, or broke."""


class RefusedError(TransportError):
    """The server turned an HTTP/2 stream away unread, so it is safe to send again."""


class StatusError(ContractError):
    """The other party answered outside 2xx."""

    def __init__(self, status: int) -> None:
        super().__init__(f"the sanitizer answered HTTP {status}")
        self.status = status


class OverloadedError(StatusError):
    """The sanitizer works, but other requests were in the way. That is no outage."""


class ViolationError(ContractError):
    """The other party sent something that the contract forbids."""


def connection_failed(error: BaseException) -> TransportError:
    return TransportError(f"the connection failed ({type(error).__name__})")
