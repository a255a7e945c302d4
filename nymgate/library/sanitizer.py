"""The library's entry point."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, overload

from nymgate.common.config import ConfigFile, Section
from nymgate.contract.envelopes import Tenant
from nymgate.core.attachments.model import File
from nymgate.core.config import CoreSettings
from nymgate.core.detect.span import Span
from nymgate.core.document.walk import Texts
from nymgate.core.engine import Engine
from nymgate.core.keys import load_keys
from nymgate.core.policy.resolve import Scope
from nymgate.core.setup import Setup
from nymgate.sanitizer.config import ServiceSettings

from .errors import with_public_errors
from .recent import RecentMemory, RecentSpans
from .result import Result
from .values import plain_copy

_ANYONE = Tenant()
_SPEAKERS = ("system", "developer", "user", "assistant", "model")
_SERVICE_KEYS = ServiceSettings.model_fields.keys() - CoreSettings.model_fields.keys()


class Sanitizer:
    """Sanitizes in this process, with the service's config and key. Make one, and share it between threads."""

    def __init__(self, config: str | os.PathLike[str] | None = None) -> None:
        """`config` is the path of a config file. Raises ConfigError."""
        setup = Setup.load(ConfigFile.read(None if config is None else Path(config)), _read_settings)
        keys = load_keys(setup.settings.placeholder_key_env, setup.settings.state_dir)
        self._engine = Engine(setup.detector, setup.policy, keys, RecentSpans(), RecentMemory())

    def analyze(self, text: str, *, tenant: Tenant = _ANYONE, entities: Iterable[str] = ()) -> list[Span]:
        """Where the policy finds values in `text`: in order, with no overlaps, as indexes into the string."""
        if not isinstance(text, str):
            raise TypeError("analyze takes a str; sanitize also takes bodies")
        scope = Scope(_checked(tenant), entities=_names(entities))
        return with_public_errors(lambda: self._engine.begin(Texts([plain_copy(text)]), scope).spans()[0])

    @overload
    def sanitize(
        self,
        content: str | bytes | os.PathLike[str],
        *,
        tenant: Tenant = ...,
        model: str = ...,
        route: str = ...,
        provider: str | None = ...,
        entities: Iterable[str] = ...,
        parent: Result[Any] | None = ...,
        for_embedding: bool = ...,
    ) -> Result[str]: ...

    @overload
    def sanitize(
        self,
        content: dict[str, Any] | list[Any],
        *,
        tenant: Tenant = ...,
        model: str = ...,
        route: str = ...,
        provider: str | None = ...,
        entities: Iterable[str] = ...,
        parent: Result[Any] | None = ...,
        for_embedding: bool = ...,
    ) -> Result[Any]: ...

    def sanitize(
        self,
        content: str | bytes | os.PathLike[str] | dict[str, Any] | list[Any],
        *,
        tenant: Tenant = _ANYONE,
        model: str = "",
        route: str = "",
        provider: str | None = None,
        entities: Iterable[str] = (),
        parent: Result[Any] | None = None,
        for_embedding: bool = False,
    ) -> Result[Any]:
        """Takes a text, a request body, a list of messages or any other JSON value, and leaves it unchanged.

        A path or bytes are a file, such as a PDF or a picture. The result's content is then the file's text.

        `tenant`, `model`, `route` and `provider` select the policy's profile and rules. `entities` replaces its set of
        types. `parent` is the previous turn's result, where the provider holds the history.
        `for_embedding` writes names so that any of their forms finds them in a search.
        Raises BlockedError, RefusedError or DetectionError.
        """
        if not isinstance(parent, Result | None):
            raise TypeError("parent takes the Result of the previous turn")
        file = _as_file(content)
        scope = Scope(_checked(tenant), model, route, provider, _names(entities)).with_model_of(content)

        def work() -> Result[Any]:
            copy = file or plain_copy(content)
            # As part of a body, its ids, signatures and pictures are known for what they are.
            body = {"messages": copy} if _is_conversation(copy) else copy
            draft = self._engine.begin(body, scope, parent=parent._mapping if parent else None)
            sanitized = draft.finish(for_embedding=for_embedding)
            if sanitized.refusal:
                raise sanitized.refusal
            if body is not copy:
                sanitized = replace(sanitized, content=sanitized.content["messages"])
            return Result(self._engine, sanitized, draft.policy, tenant)

        return with_public_errors(work)


class _Tables(Section):
    sanitizer: CoreSettings


def _read_settings(file: ConfigFile) -> CoreSettings:
    """The service's own keys are passed over, so that its secrets need not be in this environment."""
    table = file.tables.get("sanitizer", {})
    if isinstance(table, dict):
        table = {key: value for key, value in table.items() if key not in _SERVICE_KEYS}
    return ConfigFile(file.path, {**file.tables, "sanitizer": table}).parse(_Tables).sanitizer


def _as_file(content: object) -> File | None:
    if isinstance(content, os.PathLike):
        return File(Path(content).read_bytes(), name=Path(content).name)
    return File(bytes(content)) if isinstance(content, bytes | bytearray | memoryview) else None


def _is_conversation(content: object) -> bool:
    """A list of accounts may have roles too, but none of them has said anything."""
    if not isinstance(content, list) or not all(
        isinstance(item, dict) and ("role" in item or "type" in item) for item in content
    ):
        return False
    return any(item.get("role") in _SPEAKERS and ("content" in item or "parts" in item) for item in content)


def _checked(tenant: object) -> Tenant:
    if not isinstance(tenant, Tenant):
        raise TypeError('tenant takes a Tenant, such as Tenant(org="acme")')
    return tenant


def _names(entities: Iterable[str]) -> tuple[str, ...]:
    return (entities,) if isinstance(entities, str) else tuple(entities)
