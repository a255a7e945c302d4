"""What a restore stream emits, and what it holds back."""

import random
from itertools import pairwise, zip_longest

from nymgate.contract.conformance import bodies
from nymgate.contract.conformance.case import case
from nymgate.contract.conformance.expectations import expect, expect_that
from nymgate.contract.conformance.target import Minted, Target, preparing
from nymgate.contract.envelopes import MAX_HELD

from .restoring import as_arguments, expect_arguments, mangled

_ARGUMENTS = "0/tool_calls/0"


async def _mint(sanitizer: Target, *numbers: int) -> Minted:
    return await sanitizer.mint(*numbers, needs="restore-stream")


@case("stream/restore/whole", must="A placeholder inside one delta is restored.")
async def whole(sanitizer: Target) -> None:
    minted = await _mint(sanitizer)
    async with sanitizer.stream(minted.token) as stream:
        text = await stream.play([f"to {minted.placeholder} now"])
    expect("text", actual=text, expected=f"to {minted.value} now")


@case("stream/restore/any-cut", must="A placeholder is restored wherever the deltas cut it.")
async def any_cut(sanitizer: Target) -> None:
    minted = await _mint(sanitizer)
    text = f"to {minted.placeholder} now"
    async with sanitizer.stream(minted.token) as stream:
        for index, pieces in enumerate([*([text[:at], text[at:]] for at in range(1, len(text))), list(text)]):
            restored = await stream.play(pieces, f"{index}/content")
            expect(
                f"text after {len(pieces)} deltas, cut {index + 1}",
                actual=restored,
                expected=f"to {minted.value} now",
            )


@case("stream/restore/false-start", must="A placeholder that follows the start of one is restored.")
async def false_start(sanitizer: Target) -> None:
    minted = await _mint(sanitizer)
    first = minted.placeholder[0]
    async with sanitizer.stream(minted.token) as stream:
        text = await stream.play([first, minted.prefix, minted.placeholder[-1], " now"])
    expect("text", actual=text, expected=f"{first}{minted.value} now")


@case("stream/restore/mangled-stays", must="A placeholder that the model altered stays as it is.")
async def mangled_stays(sanitizer: Target) -> None:
    minted = await _mint(sanitizer)
    async with sanitizer.stream(minted.token) as stream:
        expect("text", actual=await stream.play([mangled(minted)]), expected=mangled(minted))


@case(
    "stream/restore/equals-buffered",
    must="However a text is cut, the stream gives what the restore call gives.",
)
async def equals_buffered(sanitizer: Target) -> None:
    chance = random.Random(0)
    for _ in range(8):
        minted = await sanitizer.mint(0, 1, 2, needs="restore")
        parts = [*minted.placeholders, minted.prefix + " ", mangled(minted), bodies.UNUSUAL_TEXT, " so "] * 2
        text = "".join(chance.sample(parts, len(parts)))
        with preparing():
            buffered = await sanitizer.restore_text(minted.token, text)
        cuts = [0, *sorted(chance.sample(range(1, len(text)), 24)), len(text)]
        # A second exchange, since a token may be good for one use only.
        async with sanitizer.stream((await _mint(sanitizer, 0, 1, 2)).token) as stream:
            streamed = await stream.play(text[start:end] for start, end in pairwise(cuts))
        expect("text", actual=streamed, expected=buffered)


@case("stream/held/code-points", must="held counts code points of input, not bytes or UTF-16 units.")
async def code_points(sanitizer: Target) -> None:
    minted = await _mint(sanitizer)
    sent = f"{bodies.UNUSUAL_TEXT} {minted.prefix}"
    async with sanitizer.stream(minted.token) as stream:
        reply = await stream.delta(sent)
    expect("held", actual=reply.held, expected=len(sent) - len(reply.text))


@case("stream/held/running-total", must="held is all that the channel holds, not what the last delta added.")
async def running_total(sanitizer: Target) -> None:
    minted = await _mint(sanitizer)
    async with sanitizer.stream(minted.token) as stream:
        held = [(await stream.delta(character)).held for character in minted.prefix]
    expect("held after each character", actual=held, expected=list(range(1, len(minted.prefix) + 1)))


@case("stream/held/limit", must=f"held never exceeds {MAX_HELD:,}, even if a bracket is never closed.")
async def limit(sanitizer: Target) -> None:
    minted = await _mint(sanitizer)
    pieces = [minted.placeholder[0], *["A" * (MAX_HELD // 2)] * 3]
    async with sanitizer.stream(minted.token) as stream:
        expect("text", actual=await stream.play(pieces), expected="".join(pieces))


@case("stream/held/minimal", must="Only a suffix that starts one of this exchange's placeholders is held.")
async def minimal(sanitizer: Target) -> None:
    minted = await _mint(sanitizer)
    opener = minted.placeholder[0]
    texts = [
        "plain words ",
        "if a < b",
        f"{opener}div",
        f"{opener}ZZ_TOP_",
        minted.prefix + "~",
        minted.prefix,
    ]
    async with sanitizer.stream(minted.token) as stream:
        for index, text in enumerate(texts):
            most = max(
                size for size in range(len(minted.placeholder)) if text.endswith(minted.placeholder[:size])
            )
            held = (await stream.delta(text, f"{index}/content")).held
            expect_that(f"held after {text!a}", held <= most, expected=f"at most {most}", actual=held)


@case("stream/held/released", must="Held text comes out as soon as it cannot become a placeholder.")
async def released(sanitizer: Target) -> None:
    minted = await _mint(sanitizer)
    async with sanitizer.stream(minted.token) as stream:
        first, second = await stream.delta(minted.prefix), await stream.delta("~ ")
    expect("text", actual=first.text + second.text, expected=minted.prefix + "~ ")
    expect("held", actual=second.held, expected=0)


@case(
    "stream/held/not-when-complete",
    should="A placeholder is restored with its last character, not a delta later.",
)
async def not_when_complete(sanitizer: Target) -> None:
    minted = await _mint(sanitizer)
    async with sanitizer.stream(minted.token) as stream:
        expect("text", actual=(await stream.delta(minted.placeholder)).text, expected=minted.value)


@case("stream/close/releases-held", must="close returns all held text.")
async def close_releases_held(sanitizer: Target) -> None:
    minted = await _mint(sanitizer)
    async with sanitizer.stream(minted.token) as stream:
        expect("text", actual=await stream.play([minted.prefix]), expected=minted.prefix)


@case("stream/close/held-is-zero", must="The reply to close reports held 0.")
async def close_held_is_zero(sanitizer: Target) -> None:
    minted = await _mint(sanitizer)
    async with sanitizer.stream(minted.token) as stream:
        await stream.delta(minted.prefix)
        await stream.close()


@case("stream/close/nothing-held", must="close returns no text if none was held.")
async def close_nothing_held(sanitizer: Target) -> None:
    minted = await _mint(sanitizer)
    async with sanitizer.stream(minted.token) as stream:
        await stream.play([minted.prefix, minted.placeholder[-1] + " "])


@case("stream/close/reopen", must="A delta after close reopens the channel, with nothing left from before.")
async def reopen(sanitizer: Target) -> None:
    minted = await _mint(sanitizer)
    async with sanitizer.stream(minted.token) as stream:
        await stream.play([minted.prefix])
        last = minted.placeholder[-1]
        text = await stream.play([last + " ", minted.prefix, last])
    expect("text", actual=text, expected=f"{last} {minted.value}")


@case("stream/channels/independent", must="Each channel has its own holdback.")
async def independent(sanitizer: Target) -> None:
    channels = ("0/content", "1/content", "0/reasoning_content", "0/text", "0/0", "0/summary/0")
    minted = await _mint(sanitizer, *range(len(channels)))
    texts = dict.fromkeys(channels, "")
    async with sanitizer.stream(minted.token) as stream:
        for characters in zip_longest(*minted.placeholders):
            for channel, character in zip(channels, characters, strict=True):
                if character:
                    texts[channel] += (await stream.delta(character, channel)).text
        for channel in channels:
            texts[channel] += (await stream.close(channel)).text
    expect("texts", actual=texts, expected=dict(zip(channels, minted.values, strict=True)))


@case("stream/channels/close-one", must="Closing one channel leaves the others' held text alone.")
async def close_one(sanitizer: Target) -> None:
    minted = await _mint(sanitizer)
    async with sanitizer.stream(minted.token) as stream:
        start = await stream.delta(minted.prefix)
        await stream.play(["done "], "1/content")
        expect("text", actual=start.text + await stream.play(minted.placeholder[-1]), expected=minted.value)


@case("stream/json/escapes-values", must='On a channel with format "json", a restored value is JSON-escaped.')
async def escapes_values(sanitizer: Target) -> None:
    minted = await sanitizer.mint_quoted(needs="restore-stream")
    async with sanitizer.stream(minted.token) as stream:
        expect_arguments(
            await stream.play(as_arguments(minted.placeholder), _ARGUMENTS, format="json"), minted.value
        )


@case("stream/json/keeps-source", must="The JSON around a value is source already, and is not escaped again.")
async def keeps_source(sanitizer: Target) -> None:
    minted = await _mint(sanitizer)
    before, after = '{"price": 1.50, "note": "a \\"b\\"\\n", "to": "', '"}'
    async with sanitizer.stream(minted.token) as stream:
        text = await stream.play([before, minted.placeholder, after], _ARGUMENTS, format="json")
    expect("text before the value", actual=text[: len(before)], expected=before)


@case("stream/json/only-if-marked", must="On any other channel, a restored value is not escaped.")
async def only_if_marked(sanitizer: Target) -> None:
    minted = await sanitizer.mint_quoted(needs="restore-stream")
    async with sanitizer.stream(minted.token) as stream:
        expect("text", actual=await stream.play([minted.placeholder]), expected=minted.value)
