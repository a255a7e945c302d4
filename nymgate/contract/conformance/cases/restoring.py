"""The buffered restore call."""

import json

from nymgate.contract.conformance import bodies
from nymgate.contract.conformance.case import case
from nymgate.contract.conformance.expectations import expect, expect_that, is_count
from nymgate.contract.conformance.target import Minted, Target, dig, message_texts, preparing, token_in


def mangled(minted: Minted) -> str:
    """What models make of a placeholder, in the ways that apply to its format."""
    whole = minted.placeholder
    middle = len(whole) // 2
    forms = (whole[1:-1], whole.lower(), whole.upper(), whole.title(), f"{whole[:middle]} {whole[middle:]}")
    return " or ".join(form for form in forms if whole not in form)


@case("restore/round-trip", must="Each placeholder becomes its value again, each time that it occurs.")
async def round_trip(sanitizer: Target) -> None:
    minted = await sanitizer.mint(0, 1, needs="restore")
    text = "{1}, then ({0}), then {0}{1}"
    restored = await sanitizer.restore_text(minted.token, text.format(*minted.placeholders))
    expect("answer", actual=restored, expected=text.format(*minted.values))


@case("restore/keeps-the-rest", must="All else in the answer stays as it is.")
async def keeps_the_rest(sanitizer: Target) -> None:
    minted = await sanitizer.mint(needs="restore")
    restored = await sanitizer.restore(
        minted.token, bodies.answer(f"{bodies.UNUSUAL_TEXT} {minted.placeholder}")
    )
    expect("content", actual=restored, expected=bodies.answer(f"{bodies.UNUSUAL_TEXT} {minted.value}"))


@case("restore/many-values", must="Placeholders that start alike, as 1 and 12 do, are told apart.")
async def many_values(sanitizer: Target) -> None:
    minted = await sanitizer.mint(*range(12), needs="restore")
    restored = await sanitizer.restore_text(minted.token, ", ".join(minted.placeholders))
    expect("answer", actual=restored, expected=", ".join(minted.values))


@case("restore/mangled-stays", must="A placeholder that the model altered stays as it is.")
async def mangled_stays(sanitizer: Target) -> None:
    minted = await sanitizer.mint(needs="restore")
    expect(
        "answer", actual=await sanitizer.restore_text(minted.token, mangled(minted)), expected=mangled(minted)
    )


@case(
    "restore/look-alike-stays",
    must="Text of the caller's that reads like a placeholder survives the round trip.",
)
async def look_alike_stays(sanitizer: Target) -> None:
    minted = await sanitizer.mint(needs="restore")
    text = f"the form says {minted.placeholder} so {sanitizer.sentence(1)}"
    with preparing():
        reply = await sanitizer.sanitize(bodies.chat(text))
        token, [hidden] = token_in(reply), message_texts(reply["content"], 1)
    expect("answer", actual=await sanitizer.restore_text(token, hidden), expected=text)


@case("restore/empty-tenant", must="A token that was given to the empty tenant restores for it.")
async def empty_tenant(sanitizer: Target) -> None:
    minted = await sanitizer.mint(needs="restore", tenant={})
    expect(
        "answer",
        actual=await sanitizer.restore_text(minted.token, minted.placeholder, {}),
        expected=minted.value,
    )


@case("restore/large-answer", must="max_body_bytes does not apply: an answer of 1 MiB is restored.")
async def large_answer(sanitizer: Target) -> None:
    minted = await sanitizer.mint(needs="restore")
    filler = bodies.filler(1 << 20)
    restored = await sanitizer.restore_text(minted.token, filler + minted.placeholder)
    expect("answer", actual=restored, expected=filler + minted.value)


async def _restored_count(sanitizer: Target) -> object:
    minted = await sanitizer.mint(0, 1, needs="restore")
    content = bodies.answer(" and ".join(minted.placeholders))
    return (await sanitizer.call("restore", {**sanitizer.opening(minted.token), "content": content})).get(
        "restored", 0
    )


@case("restore/count/is-a-count", must="restored is a whole number or absent.")
async def count_is_a_count(sanitizer: Target) -> None:
    count = await _restored_count(sanitizer)
    expect_that("restored", is_count(count), expected="a count", actual=count)


@case("restore/count/is-right", should="restored says how many placeholders were replaced.")
async def count_is_right(sanitizer: Target) -> None:
    expect("restored", actual=await _restored_count(sanitizer), expected=2)


@case("restore/repeatable", should="A token can be redeemed again, since a call may be retried.")
async def repeatable(sanitizer: Target) -> None:
    minted = await sanitizer.mint(needs="restore")
    for attempt in ("first", "second"):
        restored = await sanitizer.restore_text(minted.token, minted.placeholder)
        expect(f"{attempt} answer", actual=restored, expected=minted.value)


@case("restore/tool-arguments", should="A value that goes into a tool call's arguments is JSON-escaped.")
async def tool_arguments(sanitizer: Target) -> None:
    minted = await sanitizer.mint_quoted(needs="restore")
    content = await sanitizer.restore(minted.token, bodies.tool_answer(as_arguments(minted.placeholder)))
    expect_arguments(
        dig(content, "choices", 0, "message", "tool_calls", 0, "function", "arguments"), minted.value
    )


def as_arguments(text: str) -> str:
    return json.dumps({"note": text}, ensure_ascii=False)


def expect_arguments(actual: str, text: str) -> None:
    """JSON has several spellings of an escape, and any will do."""
    try:
        parsed = json.loads(actual)
    except ValueError:
        parsed = None
    if parsed != {"note": text}:
        expect("arguments", actual=actual, expected=as_arguments(text))
