"""What sanitizing does to the content."""

import json

from nymgate.contract.conformance import bodies
from nymgate.contract.conformance.case import case
from nymgate.contract.conformance.expectations import expect, expect_hidden, expect_that
from nymgate.contract.conformance.target import (
    Target,
    answer_text,
    dig,
    message_texts,
    placeholder_in,
    preparing,
)

_DEFAULT_CAP = 256 * 1024
# Rolter parses 127 levels, so it takes a body this deep but not the reply that wraps it.
_DEEPEST = 127


async def _placeholders(sanitizer: Target, *numbers: int, **fields: object) -> list[str]:
    reply = await sanitizer.sanitize(bodies.chat(*map(sanitizer.sentence, numbers)), **fields)
    for number in numbers:
        expect_hidden("content", sanitizer.value(number), actual=reply["content"])
    return [placeholder_in(text) for text in message_texts(reply["content"], len(numbers))]


async def _sanitize_answer(sanitizer: Target, text: str) -> str:
    reply = await sanitizer.sanitize(bodies.answer(text), direction="response", reversible=False)
    return answer_text(reply["content"])


@case("sanitize/hide/in-place", must="A placeholder takes the value's place, and the text around it stays.")
async def in_place(sanitizer: Target) -> None:
    await _placeholders(sanitizer, 0)


@case("sanitize/hide/irreversible", must="Values are hidden with reversible false too.")
async def irreversible(sanitizer: Target) -> None:
    await _placeholders(sanitizer, 0, reversible=False)


@case("sanitize/hide/every-occurrence", must="A value is hidden each time that it occurs.")
async def every_occurrence(sanitizer: Target) -> None:
    reply = await sanitizer.sanitize(bodies.chat(", and ".join([sanitizer.sentence()] * 3)))
    expect_hidden("content", sanitizer.value(), actual=reply["content"])


@case(
    "sanitize/hide/every-dialect",
    must="content is the whole request body, in any dialect that Rolter serves.",
)
async def every_dialect(sanitizer: Target) -> None:
    for name, body in bodies.every_dialect(sanitizer.sentence()).items():
        content = (await sanitizer.sanitize(body))["content"]
        expect_hidden(f"{name} body", sanitizer.value(), actual=content)
        expect_that(f"{name} body", isinstance(content, dict), expected="an object", actual=content)


@case(
    "sanitize/hide/tool-arguments", must="A value in a tool call's arguments is hidden, and they stay JSON."
)
async def tool_arguments(sanitizer: Target) -> None:
    call = bodies.tool_call(json.dumps({"to": sanitizer.value()}))
    content = (await sanitizer.sanitize({"model": bodies.MODEL, "messages": [call]}))["content"]
    arguments = dig(content, "messages", 0, "tool_calls", 0, "function", "arguments")
    expect_hidden("arguments", sanitizer.value(), actual=arguments)
    try:
        dig(json.loads(arguments), "to")
    except ValueError:
        expect_that("arguments", False, expected="JSON", actual=arguments)


@case("sanitize/hide/to-the-end", must="A body of Rolter's default max_body_bytes is scanned to its end.")
async def to_the_end(sanitizer: Target) -> None:
    filler = bodies.filler(_DEFAULT_CAP * 96 // 100)
    reply = await sanitizer.sanitize(bodies.chat(filler + sanitizer.sentence()))
    expect_hidden("content", sanitizer.value(), actual=reply["content"])
    placeholder_in(message_texts(reply["content"], 1)[0][len(filler) :])


@case(
    "sanitize/hide/deep-nesting", should="The deepest body that Rolter takes gets a reply that it can parse."
)
async def deep_nesting(sanitizer: Target) -> None:
    nested: object = sanitizer.sentence()
    for _ in range(_DEEPEST - 1):
        nested = [nested]
    reply = await sanitizer.sanitize({**bodies.chat("hello"), "extra": nested})
    expect_hidden("content", sanitizer.value(), actual=reply["content"])
    depth = _depth(reply)
    expect_that("depth of the reply", depth <= _DEEPEST, expected=f"at most {_DEEPEST}", actual=depth)


def _depth(value: object) -> int:
    if isinstance(value, dict | list):
        return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)
    return 0


@case("sanitize/keep/structure", must="All else in the body stays as it is: it is forwarded unchecked.")
async def keeps_structure(sanitizer: Target) -> None:
    rest = {"temperature": 0.25, "max_tokens": 64, "stream": False, "stop": None, "modalities": ["text"]}
    content = (await sanitizer.sanitize({**bodies.chat(sanitizer.sentence()), **rest}))["content"]
    expect("content", actual=content, expected={**bodies.chat(*message_texts(content, 1)), **rest})


@case("sanitize/keep/clean-text", must="Text with nothing to hide comes back character for character.")
async def keeps_clean_text(sanitizer: Target) -> None:
    body = bodies.chat(bodies.UNUSUAL_TEXT, "", "  if a < b: pass\n")
    expect("content", actual=(await sanitizer.sanitize(body))["content"], expected=body)


@case("sanitize/placeholder/one-per-value", must="A value has one placeholder throughout a body.")
async def one_per_value(sanitizer: Target) -> None:
    first, _, again = await _placeholders(sanitizer, 0, 1, 0)
    expect("placeholder of the repeated value", actual=again, expected=first)


@case(
    "sanitize/placeholder/distinct", must="Different values have different placeholders, across messages too."
)
async def distinct(sanitizer: Target) -> None:
    found = await _placeholders(sanitizer, 0, 1, 2)
    expect_that("placeholders", len(set(found)) == 3, expected="three different ones", actual=found)


@case("sanitize/placeholder/deterministic", must="The same request gets the same placeholders again.")
async def deterministic(sanitizer: Target) -> None:
    first = await _placeholders(sanitizer, 0, 1)
    sanitizer.trace_id += "-again"
    expect("placeholders", actual=await _placeholders(sanitizer, 0, 1), expected=first)


@case("sanitize/response/hides", must="With direction response, values in the answer are hidden.")
async def response_hides(sanitizer: Target) -> None:
    text = await _sanitize_answer(sanitizer, sanitizer.sentence())
    expect_hidden("answer", sanitizer.value(), actual=text)
    placeholder_in(text)


@case(
    "sanitize/response/keeps-placeholders",
    must="The request's placeholders in an answer are left for restore.",
)
async def response_keeps_placeholders(sanitizer: Target) -> None:
    with preparing():
        [placeholder] = await _placeholders(sanitizer, 0)
    text = f"it went to {placeholder} as you asked"
    expect("answer", actual=await _sanitize_answer(sanitizer, text), expected=text)


@case(
    "sanitize/response/own-labels",
    must="A value that the provider wrote never gets a placeholder of the request: restore runs next.",
)
async def response_own_placeholders(sanitizer: Target) -> None:
    with preparing():
        taken = await _placeholders(sanitizer, 0, 1)
    placeholder = placeholder_in(await _sanitize_answer(sanitizer, sanitizer.sentence(2)))
    expect_that(
        "placeholder",
        placeholder not in taken,
        expected="one that the request did not get",
        actual=placeholder,
    )
