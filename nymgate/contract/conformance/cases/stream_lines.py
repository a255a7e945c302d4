"""The lines of a restore stream, and the connection under them."""

import asyncio

from nymgate.contract.conformance import bodies
from nymgate.contract.conformance.case import case
from nymgate.contract.conformance.expectations import expect
from nymgate.contract.conformance.stream import CONTENT, Stream
from nymgate.contract.conformance.target import Minted, Target
from nymgate.contract.envelopes import NDJSON, WINDOW_BYTES, WINDOW_LINES


async def _mint(sanitizer: Target) -> Minted:
    return await sanitizer.mint(needs="restore-stream")


@case("stream/lines/duplex", must="A line is answered while the request's body is still open.")
async def duplex(sanitizer: Target) -> None:
    async with sanitizer.stream((await _mint(sanitizer)).token) as stream:
        for _ in range(3):
            await stream.delta("more ")


@case("stream/lines/open-unanswered", must="The opening line gets no reply: the first one is to seq 0.")
async def open_unanswered(sanitizer: Target) -> None:
    async with sanitizer.stream((await _mint(sanitizer)).token) as stream:
        expect("text", actual=await stream.play(["hello "]), expected="hello ")


@case(
    "stream/lines/one-reply-each",
    must="Every later line gets exactly one reply, also one that is held whole.",
)
async def one_reply_each(sanitizer: Target) -> None:
    minted = await _mint(sanitizer)
    async with sanitizer.stream(minted.token) as stream:
        await stream.play([minted.prefix, minted.placeholder[-1], " and more"])
        await stream.end()


@case("stream/lines/seq", must="A reply carries its line's seq, which counts from 0 across all channels.")
async def seq(sanitizer: Target) -> None:
    async with sanitizer.stream((await _mint(sanitizer)).token) as stream:
        for channel in ("0/content", "1/content", "0/content"):
            await stream.play(["one ", "two "], channel)


@case("stream/lines/no-nulls", must="text is a string and held a count; either may be absent, neither null.")
async def no_nulls(sanitizer: Target) -> None:
    minted = await _mint(sanitizer)
    async with sanitizer.stream(minted.token) as stream:
        await stream.play([minted.prefix, minted.placeholder[-1], " "])


@case("stream/lines/newline", must="A reply ends with its newline, without waiting for the next reply.")
async def newline(sanitizer: Target) -> None:
    async with sanitizer.stream((await _mint(sanitizer)).token) as stream:
        await stream.delta("hello ")


@case("stream/lines/any-chunks", must="Lines are cut at newlines only, wherever the transport's chunks end.")
async def any_chunks(sanitizer: Target) -> None:
    async with sanitizer.stream((await _mint(sanitizer)).token) as stream:
        data = stream.line(channel=CONTENT, text=bodies.UNUSUAL_TEXT) + stream.line(close=CONTENT)
        # Three bytes at a time also cuts the four-byte character.
        for start in range(0, len(data), 3):
            await stream.write(data[start : start + 3])
            await asyncio.sleep(0.002)
        expect("text", actual=await _collect(stream, 2), expected=bodies.UNUSUAL_TEXT)


@case("stream/lines/content-type", should=f"The reply's type is {NDJSON}.")
async def content_type(sanitizer: Target) -> None:
    async with sanitizer.stream((await _mint(sanitizer)).token) as stream:
        await stream.delta("hello ")
        kind = (await stream.headers()).get("content-type", "")
    expect("content-type", actual=kind.partition(";")[0].strip().lower(), expected=NDJSON)


@case("stream/end/alone", must="end may be the only line after the opening one, and is answered.")
async def end_alone(sanitizer: Target) -> None:
    async with sanitizer.stream((await _mint(sanitizer)).token) as stream:
        await stream.end()


@case("stream/end/hang-up", must="The gateway may hang up right after end, and later streams still work.")
async def hang_up(sanitizer: Target) -> None:
    for _ in range(3):
        minted = await _mint(sanitizer)
        async with sanitizer.stream(minted.token) as stream:
            expect("text", actual=await stream.play([minted.placeholder]), expected=minted.value)
            await stream.write(stream.line(end=True))
            # Lets the transport send the line before the reset.
            await asyncio.sleep(0.001)


@case("stream/reset/discards", must="A reset ends that exchange alone, and its held text is dropped.")
async def reset_discards(sanitizer: Target) -> None:
    first, second, third = [await _mint(sanitizer) for _ in range(3)]
    async with sanitizer.stream(first.token) as bystander:
        await bystander.delta("hello ", "1/content")
        async with sanitizer.stream(second.token) as dropped:
            await dropped.delta(second.prefix)
        async with sanitizer.stream(third.token) as later:
            expect("text of a later stream", actual=await later.play(["hello "]), expected="hello ")
        expect(
            "text of an open stream", actual=await bystander.play([first.placeholder]), expected=first.value
        )


@case("stream/window/lines", must=f"{WINDOW_LINES} lines may arrive at once, and are answered in order.")
async def window_lines(sanitizer: Target) -> None:
    await _burst(sanitizer, [f"{number} " for number in range(WINDOW_LINES - 2)])


@case("stream/window/bytes", must=f"{WINDOW_BYTES >> 10} KiB of text may arrive at once, in one line too.")
async def window_bytes(sanitizer: Target) -> None:
    await _burst(sanitizer, [bodies.filler(WINDOW_BYTES - 1024)])


async def _burst(sanitizer: Target, texts: list[str]) -> None:
    minted = await _mint(sanitizer)
    async with sanitizer.stream(minted.token) as stream:
        lines = [stream.line(channel=CONTENT, text=text) for text in [*texts, minted.placeholder]]
        lines.append(stream.line(close=CONTENT))
        # Rolter reads while it writes, so a server need not buffer the whole window.
        writing = asyncio.ensure_future(stream.write(b"".join(lines)))
        try:
            text = await _collect(stream, len(lines))
        finally:
            writing.cancel()
            await asyncio.gather(writing, return_exceptions=True)
    expect("text", actual=text, expected="".join(texts) + minted.value)


async def _collect(stream: Stream, count: int) -> str:
    return "".join([(await stream.reply()).text for _ in range(count)])
