"""The gateway's own errors. Each dialect gives them its own shape. No message holds content."""

from nymgate.contract.envelopes import BLOCKED_BY_RULE, Blocked

STATUSES = {
    "invalid_json": 400,
    "invalid_request": 400,
    "too_deep": 400,
    "unscreenable": 400,
    "chain_lost": 400,
    "pii_streaming_unsupported": 400,
    "sanitizer_unsupported_on_realtime": 400,
    "audio_upload_not_allowed": 400,
    # Only ever a stream's last event. Claude Code would retry a server's error for minutes, and not show it.
    "tool_call_stopped": 400,
    "invalid_api_key": 401,
    "missing_provider_key": 401,
    "foreign_origin": 403,
    "model_not_allowed": 403,
    BLOCKED_BY_RULE: 403,
    "unknown_path": 404,
    "model_not_found": 404,
    "not_found": 404,
    "method_not_allowed": 405,
    "request_timeout": 408,
    "request_too_large": 413,
    "unsupported_encoding": 415,
    "websocket_unsupported": 426,
    "internal_error": 500,
    "pii_sanitizer_unavailable": 502,
    "provider_unavailable": 502,
    "provider_cut": 502,
    "provider_redirected": 502,
    "answer_too_large": 502,
    "store_unavailable": 503,
    "pii_sanitizer_overloaded": 503,
    "provider_timeout": 504,
}


class GatewayError(Exception):
    def __init__(self, code: str, message: str, param: str | None = None) -> None:
        super().__init__(message)
        self.code, self.message, self.param = code, message, param
        self.status = STATUSES[code]
        self.counted_as = code
        """For metrics and logs: always one of STATUSES, whatever code a sanitizer made up."""

    @classmethod
    def from_blocked(cls, blocked: Blocked) -> "GatewayError":
        known = {BLOCKED_BY_RULE: BLOCKED_BY_RULE, "too_large": "request_too_large", "too_deep": "too_deep"}
        error = cls(known.get(blocked.code, "unscreenable"), blocked.message)
        error.code = blocked.code
        return error


def chain_lost() -> GatewayError:
    return GatewayError(
        "chain_lost",
        "This turn was not sent: the conversation began under another API key, or the record of what its earlier "
        "turns hid has expired or is lost. Start a new conversation, or send the whole history.",
    )
