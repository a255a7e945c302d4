"""The paths under which Azure's clients call OpenAI's APIs."""

import re
from dataclasses import replace

from nymgate.gateway.documents import Fields

from .base import Call
from .openai import OpenAI
from .responses import Responses

_PREFIX = re.compile(r"/openai(/v1|/deployments/[^/]+)?")
# Without providers the default one is OpenAI, which must not get a key that is meant for Azure.
_PATHS = {
    prefix + path.removeprefix("/v1"): {
        method: replace(endpoint, has_default_provider=False) for method, endpoint in methods.items()
    }
    for prefix, paths in (
        ("/openai/v1", {**OpenAI.paths, **Responses.paths}),
        ("/openai", {**OpenAI.paths, **Responses.paths}),
        ("/openai/deployments/{deployment}", OpenAI.paths),
    )
    for path, methods in paths.items()
}


class Azure(Responses):
    paths = _PATHS

    def model_of(self, call: Call, fields: Fields) -> str | None:
        return call.parts.get("deployment") or super().model_of(call, fields)

    def provider_path(self, call: Call, model: str | None) -> str:
        return _PREFIX.sub("", call.path, count=1)
