"""The sanitizer under test, called as Rolter calls it."""

import asyncio
import json
import uuid
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import httpx

from nymgate.contract.duplex import DuplexClient
from nymgate.contract.envelopes import NDJSON, SECRET_HEADER, TRACE_HEADER

from . import bodies
from .expectations import CannotRunError, NotApplicableError, RejectedError, RuleError, expect_that, show
from .settings import Endpoint, HttpVersion, Settings
from .stream import Stream, encode

TENANT = {"org": "conformance", "team": "contract", "project": "suite", "key": "k1"}

_ABSENT = (404, 405, 501)
_BEFORE, _AFTER = "please write to ", " about it"
# Each sentence, with the words of its value.
_QUOTED_SAMPLES = {
    'please write to "ada quill"@example.org about it': ("ada", "quill"),
    'my name is Orsolya "Orsi" Brandwick': ("Orsolya", "Orsi", "Brandwick"),
    'the password is k7\\Rw2"pQ9x!': ("k7", "Rw2", "pQ9x"),
    "send it to 418 Larkspur Avenue\nDayton, OH 45402": ("Larkspur", "Dayton"),
}


@dataclass(frozen=True)
class Minted:
    """An exchange whose placeholders are known."""

    token: str
    values: list[str]
    placeholders: list[str]

    @property
    def value(self) -> str:
        return self.values[0]

    @property
    def placeholder(self) -> str:
        return self.placeholders[0]

    @property
    def prefix(self) -> str:
        return self.placeholder[:-1]


class Target:
    def __init__(self, settings: Settings, version: HttpVersion) -> None:
        self.settings, self.version = settings, version
        self.credentials: dict[str, str] = {}
        if settings.bearer:
            self.credentials["authorization"] = f"Bearer {settings.bearer}"
        if settings.secret:
            self.credentials[SECRET_HEADER] = settings.secret
        self.trace_id = str(uuid.uuid4())
        self._present = set(settings.endpoints)
        self._buffered = httpx.AsyncClient(
            http1=version == "1.1", http2=version == "2", verify=settings.tls(), timeout=None, trust_env=False
        )
        self._duplex = DuplexClient(tls=settings.tls(), version=version)

    async def aclose(self) -> None:
        await self._buffered.aclose()
        await self._duplex.close()

    def value(self, number: int = 0) -> str:
        return self.settings.sample.replace("{n}", str(10 + number))

    def sentence(self, number: int = 0) -> str:
        return _BEFORE + self.value(number) + _AFTER

    def envelope(self, content: object, **fields: object) -> dict[str, object]:
        names = {"model": bodies.MODEL, "route": bodies.MODEL, "trace_id": self.trace_id, "tenant": TENANT}
        return {"direction": "request", **names, "reversible": True, "content": content, **fields}

    def opening(self, token: str, tenant: Mapping[str, str] = TENANT) -> dict[str, object]:
        return {"trace_id": self.trace_id, "tenant": tenant, "restoration_token": token}

    async def post(self, endpoint: Endpoint, body: bytes) -> httpx.Response:
        url, seconds = str(self.settings.url_of(endpoint)), self.settings.timeout
        try:
            async with asyncio.timeout(seconds):
                response = await self._buffered.post(url, content=body, headers=self._headers(endpoint))
        except TimeoutError:
            raise RuleError(f"POST {endpoint}", expected=f"a reply in {seconds:g} s", actual="none") from None
        except httpx.HTTPError as error:
            actual = f"{type(error).__name__} {show(str(error))}"
            raise RejectedError(f"POST {endpoint}", expected="a reply", actual=actual) from None
        if response.http_version != f"HTTP/{self.version}":
            raise RuleError("protocol", expected=f"HTTP/{self.version}", actual=response.http_version)
        return response

    async def call(self, endpoint: Endpoint, envelope: object) -> dict[str, Any]:
        response = await self.post(endpoint, encode(envelope))
        if not response.is_success:
            actual = f"{response.status_code} {show(response.text)}"
            raise RejectedError(f"status of {endpoint}", expected="2xx", actual=actual)
        try:
            reply = json.loads(response.content.decode())
        except (ValueError, RecursionError):
            reply = response.text
        valid = isinstance(reply, dict) and "content" in reply
        expect_that(f"reply of {endpoint}", valid, expected="a JSON object with content", actual=reply)
        return dict(reply)

    async def sanitize(self, content: object, **fields: object) -> dict[str, Any]:
        return await self.call("sanitize", self.envelope(content, **fields))

    async def restore(self, token: str, content: object, tenant: Mapping[str, str] = TENANT) -> Any:
        return (await self.call("restore", {**self.opening(token, tenant), "content": content}))["content"]

    async def restore_text(self, token: str, text: str, tenant: Mapping[str, str] = TENANT) -> str:
        return answer_text(await self.restore(token, bodies.answer(text), tenant))

    async def mint(self, *numbers: int, needs: Endpoint, **fields: object) -> Minted:
        """Learn the placeholders of sample values from where they stand, whatever their format."""
        numbers = numbers or (0,)
        with preparing():
            reply = await self.sanitize(bodies.chat(*map(self.sentence, numbers)), **fields)
            placeholders = [placeholder_in(text) for text in message_texts(reply["content"], len(numbers))]
            values = [self.value(number) for number in numbers]
            hidden = not set(values) & set(placeholders)
            expect_that("the sample", hidden, expected="a placeholder (see --sample)", actual=placeholders)
            token = token_in(reply)
            await self._require(needs)
        return Minted(token, values, placeholders)

    async def mint_quoted(self, *, needs: Endpoint) -> Minted:
        """An exchange whose value has a character which JSON escapes. Its `placeholder` is a whole sentence.

        A sanitizer may leave that character visible between two placeholders. Such a sample is the second choice.
        """
        await self.mint(needs=needs)
        given = self.settings.quoted_sample
        in_parts = None
        with preparing():
            for text in [given] if given else _QUOTED_SAMPLES:
                reply = await self.sanitize(bodies.chat(text))
                [hidden] = message_texts(reply["content"], 1)
                if any(hidden.count(mark) < text.count(mark) for mark in '"\\\n'):
                    return Minted(token_in(reply), [text], [hidden])
                if not given and not any(word in hidden for word in _QUOTED_SAMPLES[text]):
                    in_parts = Minted(token_in(reply), [text], [hidden])
        if in_parts:
            return in_parts
        raise NotApplicableError("no sample with a quote or a line break was hidden (see --quoted-sample)")

    @asynccontextmanager
    async def stream(self, token: str, tenant: Mapping[str, str] = TENANT) -> AsyncIterator[Stream]:
        """Leaving the block resets a stream that has not ended."""
        stream = Stream(self.settings.timeout)
        try:
            url = self.settings.url_of("restore-stream")
            await stream.connect(self._duplex, url, self._headers("restore-stream"))
            await stream.write(encode(self.opening(token, tenant)) + b"\n")
            yield stream
        finally:
            stream.reset()

    async def _require(self, endpoint: Endpoint) -> None:
        if endpoint not in self._present:
            # Twice, since a server that answers 404 without reading the body may drop the connection.
            for _ in range(2):
                with suppress(RuleError):
                    if await self._is_absent(endpoint):
                        raise NotApplicableError(f"there is no {endpoint} endpoint")
                    break
            self._present.add(endpoint)

    async def _is_absent(self, endpoint: Endpoint) -> bool:
        """A 404 can also mean a bad token, so both nonsense and a valid call must get it."""
        if (await self.post(endpoint, b"?\n")).status_code not in _ABSENT:
            return False
        opening = self.opening(token_in(await self.sanitize(bodies.chat(self.sentence()))))
        valid = {
            "restore": encode({**opening, "content": bodies.answer("")}),
            "restore-stream": encode(opening) + b'\n{"seq":0,"end":true}\n',
        }
        return (await self.post(endpoint, valid[endpoint])).status_code in _ABSENT

    def _headers(self, endpoint: Endpoint) -> dict[str, str]:
        kind = NDJSON if endpoint == "restore-stream" else "application/json"
        return {"content-type": kind, TRACE_HEADER: self.trace_id, **self.credentials}


@contextmanager
def preparing() -> Iterator[None]:
    """A rule broken in here is another case's to report."""
    try:
        yield
    except RuleError as error:
        raise CannotRunError(str(error)) from None


def dig(value: Any, *path: str | int) -> str:
    """The string at a path in the reply's content."""
    found = value
    try:
        for step in path:
            found = found[step]
    except (LookupError, TypeError):
        found = None
    where = ".".join(map(str, path))
    expect_that("content", isinstance(found, str), expected=f"a string at {where}", actual=value)
    return str(found)


def message_texts(content: object, count: int) -> list[str]:
    return [dig(content, "messages", index, "content") for index in range(count)]


def answer_text(content: object) -> str:
    return dig(content, "choices", 0, "message", "content")


def placeholder_in(sentence: str) -> str:
    framed = sentence.startswith(_BEFORE) and sentence.endswith(_AFTER)
    placeholder = sentence[len(_BEFORE) : -len(_AFTER)]
    expected = f'"{_BEFORE}PLACEHOLDER{_AFTER}"'
    expect_that("text", framed and bool(placeholder), expected=expected, actual=sentence)
    return placeholder


def token_in(reply: Mapping[str, object]) -> str:
    token = reply.get("restoration_token")
    if token is None:
        raise NotApplicableError("the sanitizer gives no restoration token")
    expect_that("restoration_token", isinstance(token, str), expected="a string", actual=token)
    return str(token)
