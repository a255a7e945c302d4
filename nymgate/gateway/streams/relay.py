"""Moves a stream's bytes between provider, sanitizer and caller.

StreamRestorer decides what to send where, and this module does the waiting. It keeps the provider's events
in a queue. An event leaves the queue for the caller once all its text is back from the sanitizer and every
event before it has left. Three tasks work on that queue:

- The request's own task reads the provider and writes each delta to the restore stream as a line. It stops
  reading while the contract's window is full, the queue is at its limit or the caller is behind.
- A second task reads the sanitizer's replies, one for each line.
- A third, started on demand, sends events that repeat whole text to /restore.

Whichever task completes the first event of the queue writes it to the caller, and sets `_progress` to wake
the first task.

The time limit runs only while the sanitizer owes a reply, so a provider may be silent for as long as it
likes. If the sanitizer fails or is late, the rest of the stream goes out with its placeholders, and no text
is lost or repeated.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from typing import Protocol

from nymgate.contract.duplex import Duplex
from nymgate.contract.envelopes import RestoreReply
from nymgate.contract.errors import ContractError, RefusedError, TransportError
from nymgate.gateway.errors import GatewayError

from .restorer import StreamRestorer

# Waiting for the end of the reply lets the next stream reuse the connection.
LINGER_SECONDS = 1.0
MAX_REFUSALS = 3

_lingering: set[asyncio.Task[None]] = set()


class Output(Protocol):
    """The way to the caller."""

    async def write(self, data: bytes) -> None: ...

    async def keep_pace(self) -> None: ...


class RestoringRelay:
    def __init__(
        self,
        restorer: StreamRestorer,
        output: Output,
        *,
        open_stream: Callable[[], Awaitable[Duplex]],
        restore: Callable[[bytes], Awaitable[RestoreReply]],
        timeout: float,
    ) -> None:
        self.failure: str | None = None
        self._restorer, self._sender, self._output = restorer, restorer.sender, output
        self._open_stream, self._restore, self._timeout = open_stream, restore, timeout
        self._loop = asyncio.get_running_loop()
        self._duplex: Duplex | None = None
        self._progress = asyncio.Event()
        self._parts_task: asyncio.Task[None] | None = None
        self._deadline = asyncio.timeout(None)
        self._timer: asyncio.TimerHandle | None = None
        self._owed_since = 0.0
        self._unconfirmed: list[tuple[bytes, bool]] | None = []
        """The writes before the first reply, to be repeated if the stream is refused."""

    async def run(self, events: AsyncIterator[bytes]) -> None:
        """A provider's failure is raised only after the caller has all the text that came before it."""
        replies = self._loop.create_task(self._read_replies())
        try:
            # The reader enters its deadline before a timer can touch it.
            await asyncio.sleep(0)
            cut = await self._pass_on(events)
            self._start_clock()
            self._restorer.finish()
            await self._send_lines(end=True)
            while not self._restorer.empty:
                await self._wait()
        except BaseException:
            replies.cancel()
            raise
        finally:
            if self._timer:
                self._timer.cancel()
            if self._parts_task:
                self._parts_task.cancel()
        if not replies.done():
            _lingering.add(replies)
            replies.add_done_callback(_lingering.discard)
            self._expire(LINGER_SECONDS)
        if cut:
            raise cut

    async def _pass_on(self, events: AsyncIterator[bytes]) -> GatewayError | None:
        restorer = self._restorer
        try:
            async for run in events:
                self._start_clock()
                restorer.feed(run)
                await self._send_lines()
                while restorer.full:
                    self._start_clock()
                    restorer.relieve()
                    await self._send_lines()
                    if restorer.full:
                        await self._wait()
                await self._output.keep_pace()
        except GatewayError as error:
            return error
        return None

    async def _send_lines(self, *, end: bool = False) -> None:
        """While the window is full this waits, and so the provider is not read."""
        sender = self._sender
        if self._restorer.has_parts and not self._parts_task:
            self._parts_task = self._loop.create_task(self._restore_parts())
        await self._deliver()
        while sender.backlog:
            if not self._timer:
                self._timer = self._loop.call_at(self._owed_since + self._timeout, self._check_clock)
            if self._duplex and (lines := sender.data_to_send()):
                last = end and not sender.backlog
                if self._unconfirmed is not None:
                    self._unconfirmed.append((lines, last))
                try:
                    await self._duplex.write(lines, end=last)
                except RefusedError:
                    # The task that reads replies meets this too, and opens another stream.
                    pass
                except ContractError as error:
                    await self._fail(str(error))
            else:
                await self._wait()

    async def _read_replies(self) -> None:
        try:
            async with self._deadline:
                duplex, data = await self._open_until_accepted()
                while data:
                    if self._sender.receive(data):
                        self._owed_since = self._loop.time()
                        await self._deliver()
                        self._progress.set()
                    data = await duplex.read()
                raise TransportError("the sanitizer ended the restore stream")
        except ContractError as error:
            await self._fail(str(error), parts_too=self._sender.owed or not self._sender.ended)
        except TimeoutError:
            await self._fail(f"no reply within {self._timeout:g} s", parts_too=self._sender.owed)
        finally:
            if self._duplex:
                self._duplex.close()

    async def _open_until_accepted(self) -> tuple[Duplex, bytes]:
        """The stream and its first bytes. A draining server refuses a stream unread, and another takes it."""
        refusals = 0
        while True:
            duplex = None
            try:
                duplex = await self._open_stream()
                for lines, last in self._unconfirmed or ():
                    await duplex.write(lines, end=last)
                self._duplex = duplex
                self._progress.set()
                first = await duplex.read()
            except BaseException as error:
                self._duplex, refusals = None, refusals + 1
                if duplex:
                    duplex.close()
                if not isinstance(error, RefusedError) or refusals > MAX_REFUSALS:
                    raise
            else:
                self._unconfirmed = None
                return duplex, first

    async def _restore_parts(self) -> None:
        try:
            while self._restorer.has_parts:
                reply = await self._restore(self._restorer.parts_to_restore())
                self._restorer.accept_parts(reply.content)
                await self._deliver()
                self._progress.set()
        except ContractError as error:
            await self._fail(str(error))
        self._parts_task = None

    async def _fail(self, reason: str, *, parts_too: bool = True) -> None:
        self.failure = self.failure or reason
        if parts_too:
            self._restorer.fail()
        else:
            self._sender.fail()
        if self._duplex:
            self._duplex.close()
        await self._deliver()
        self._progress.set()

    async def _deliver(self) -> None:
        if ready := self._restorer.ready():
            # The server cancels the caller's task when the connection is lost.
            with suppress(ConnectionError):
                await self._output.write(ready)

    async def _wait(self) -> None:
        self._progress.clear()
        await self._progress.wait()

    def _start_clock(self) -> None:
        if not self._sender.owed:
            self._owed_since = self._loop.time()

    def _check_clock(self) -> None:
        """One timer serves many tokens: it is moved on when it fires, not at each reply."""
        self._timer = None
        if self._sender.owed or self._sender.backlog:
            due = self._owed_since + self._timeout
            if due - self._loop.time() > 0.001:
                self._timer = self._loop.call_at(due, self._check_clock)
            else:
                self._expire(0)

    def _expire(self, seconds: float) -> None:
        # It cannot be moved once it has expired or been left.
        with suppress(RuntimeError):
            self._deadline.reschedule(self._loop.time() + seconds)
