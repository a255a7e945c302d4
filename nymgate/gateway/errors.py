"""The gateway's own errors, in the shape of the caller's dialect. No message holds content."""

import msgspec
from aiohttp import web

from nymgate.contract.envelopes import BLOCKED_BY_RULE, Blocked

STATUSES = {
    "invalid_json": 400,
    "invalid_request": 400,
    "too_deep": 400,
    "unscreenable": 400,
    "pii_streaming_unsupported": 400,
    "sanitizer_unsupported_on_realtime": 400,
    "audio_upload_not_allowed": 400,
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
    "provider_timeout": 504,
}
_TYPES = {401: "authentication_error", 403: "permission_error", 404: "not_found_error"}


class GatewayError(Exception):
    def __init__(self, code: str, message: str, param: str | None = None) -> None:
        super().__init__(message)
        self.code, self.message, self.param = code, message, param
        self.status = STATUSES[code]
        self.label = code
        """For metrics and logs: always one of STATUSES, whatever code a sanitizer made up."""

    @classmethod
    def from_blocked(cls, blocked: Blocked) -> "GatewayError":
        label = {BLOCKED_BY_RULE: BLOCKED_BY_RULE, "too_large": "request_too_large", "too_deep": "too_deep"}
        error = cls(label.get(blocked.code, "unscreenable"), blocked.message)
        error.code = blocked.code
        return error

    def response(self, anthropic: bool) -> web.Response:
        body = msgspec.json.encode(self._body(anthropic))
        return web.Response(status=self.status, body=body, content_type="application/json")

    def event(self, anthropic: bool) -> bytes:
        """For a stream that has begun. Both SDKs raise on this, and Responses clients read its top level."""
        body = {"type": "error", "code": self.code, "message": self.message, **self._body(anthropic)}
        return b"event: error\ndata: %b\n\n" % msgspec.json.encode(body)

    def _body(self, anthropic: bool) -> dict[str, object]:
        kind = _TYPES.get(self.status, "api_error" if self.status >= 500 else "invalid_request_error")
        if self.code == "pii_sanitizer_unavailable":
            kind = "overloaded_error"
        elif anthropic and self.status == 413:
            kind = "request_too_large"
        error = {"message": self.message, "type": kind, "param": self.param, "code": self.code}
        return {"type": "error", "error": error} if anthropic else {"error": error}
