"""The gateway's end of a restore stream. It holds every reply to the rules that Rolter enforces."""

import asyncio
import json
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from yarl import URL

from nymgate.contract.duplex import Duplex, DuplexClient
from nymgate.contract.envelopes import MAX_HELD
from nymgate.contract.errors import ContractError, ViolationError
from nymgate.contract.wire import LineSplitter

from .expectations import RejectedError, RuleError, expect, expect_that, is_count

CONTENT = "0/content"


def encode(value: object) -> bytes:
    """As Rolter writes JSON: compact, in UTF-8, with sorted keys."""
    return json.dumps(value, ensure_ascii=False, sort_keys=True, separators=(",", ":")).encode()


@dataclass(frozen=True)
class Reply:
    text: str
    held: int


class Stream:
    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._duplex: Duplex | None = None
        self._splitter = LineSplitter()
        self._arrived: deque[bytes] = deque()
        self._owed: deque[dict[str, Any]] = deque()
        self._held: dict[str, int] = defaultdict(int)
        self._next_seq = 0

    async def connect(self, client: DuplexClient, url: URL, headers: Mapping[str, str]) -> None:
        async with self._awaiting("a connection"):
            self._duplex = await client.open(url, headers)

    def line(self, **fields: object) -> bytes:
        """Number a line, for the caller to write."""
        self._owed.append({"seq": self._next_seq, **fields})
        self._next_seq += 1
        return encode(self._owed[-1]) + b"\n"

    async def write(self, data: bytes, *, end: bool = False) -> None:
        assert self._duplex
        async with self._awaiting("room to write"):
            await self._duplex.write(data, end=end)

    async def headers(self) -> Mapping[str, str]:
        assert self._duplex
        async with self._awaiting("the reply's head"):
            return await self._duplex.headers()

    async def delta(self, text: str, channel: str = CONTENT, **fields: object) -> Reply:
        await self.write(self.line(channel=channel, text=text, **fields))
        return await self.reply()

    async def close(self, channel: str = CONTENT) -> Reply:
        await self.write(self.line(close=channel))
        return await self.reply()

    async def play(self, pieces: Iterable[str], channel: str = CONTENT, **fields: object) -> str:
        """Send a whole channel, and return what the caller would get."""
        replies = [await self.delta(piece, channel, **fields) for piece in pieces if piece]
        return "".join(reply.text for reply in [*replies, await self.close(channel)])

    async def end(self) -> None:
        """Send the last line, and see that one reply and nothing more follows."""
        await self.write(self.line(end=True), end=True)
        await self.reply()
        try:
            extra = await self._next_line("the end of the reply")
        except RejectedError:
            # Rolter has hung up by now, so how the reply ends is free.
            return
        expect("line after the last reply", actual=extra and extra.decode(errors="replace"), expected=None)

    async def reply(self) -> Reply:
        sent = self._owed.popleft()
        wanted = f"a reply to seq {sent['seq']}"
        raw = await self._next_line(wanted)
        if raw is None:
            raise RejectedError("stream", expected=wanted, actual="the end of the reply")
        try:
            fields = json.loads(raw.decode())
        except (ValueError, RecursionError):
            fields = raw.decode(errors="replace")
        valid = (
            isinstance(fields, dict)
            and isinstance(fields.get("text", ""), str)
            and is_count(fields.get("held", 0))
        )
        expect_that("reply", valid, expected="an object with text a string and held a count", actual=fields)
        expect("seq", actual=fields.get("seq"), expected=sent["seq"])
        reply = Reply(fields.get("text", ""), fields.get("held", 0))
        self._account(sent, reply)
        return reply

    def reset(self) -> None:
        if self._duplex:
            self._duplex.close()

    def _account(self, sent: dict[str, Any], reply: Reply) -> None:
        if "channel" in sent:
            most = min(MAX_HELD, self._held[sent["channel"]] + len(sent["text"]))
            expect_that("held", reply.held <= most, expected=f"at most {most}", actual=reply.held)
            self._held[sent["channel"]] = reply.held
        elif "close" in sent:
            expect("held on close", actual=reply.held, expected=0)
            if not self._held.pop(sent["close"], 0):
                expect("text on a close with nothing held", actual=reply.text, expected="")

    async def _next_line(self, wanted: str) -> bytes | None:
        assert self._duplex
        async with self._awaiting(wanted):
            while not self._arrived:
                if not (data := await self._duplex.read()):
                    return None
                self._arrived.extend(self._splitter.feed(data))
        return self._arrived.popleft()

    @asynccontextmanager
    async def _awaiting(self, wanted: str) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(self._timeout):
                yield
        except TimeoutError:
            raise RuleError("stream", expected=wanted, actual=f"nothing for {self._timeout:g} s") from None
        except ViolationError as error:
            raise RuleError("stream", expected=wanted, actual=str(error)) from None
        except ContractError as error:
            raise RejectedError("stream", expected=wanted, actual=str(error)) from None
