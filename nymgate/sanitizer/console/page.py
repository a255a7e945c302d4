"""The console's files, which hold nothing of the policy and so need no auth."""

from importlib.resources import files

import msgspec

from nymgate.sanitizer.http.exchange import Handler, Request, Response

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_HEADERS = {
    "content-security-policy": _POLICY,
    # Also keeps a page with pasted text out of the browser's back-forward cache.
    "cache-control": "no-store",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
}
JSON_HEADERS = {**_HEADERS, "content-type": "application/json"}
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


def pages(auth_header: str) -> dict[str, Handler]:
    """By path. The page is told which header to ask the user for, if any."""
    handlers = {"/console/auth": _serving(msgspec.json.encode({"header": auth_header}), JSON_HEADERS)}
    for file in files(__package__).joinpath("static").iterdir():
        if kind := _TYPES.get(file.name.rpartition(".")[2]):
            path = "/" if file.name == "index.html" else f"/console/{file.name}"
            handlers[path] = _serving(
                file.read_bytes(), {**_HEADERS, "content-type": f"{kind}; charset=utf-8"}
            )
    return handlers


def _serving(body: bytes, headers: dict[str, str]) -> Handler:
    async def serve(request: Request) -> Response:
        return Response(200, body, headers)

    return serve
