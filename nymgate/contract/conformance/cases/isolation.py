"""Who may get a value back."""

from collections.abc import Mapping
from contextlib import suppress

from nymgate.contract.conformance import bodies
from nymgate.contract.conformance.case import case
from nymgate.contract.conformance.expectations import (
    NotApplicableError,
    RejectedError,
    expect,
    expect_hidden,
    expect_that,
)
from nymgate.contract.conformance.settings import Endpoint
from nymgate.contract.conformance.stream import encode
from nymgate.contract.conformance.target import TENANT, Minted, Target, preparing


async def _redeem(
    sanitizer: Target, endpoint: Endpoint, token: str, text: str, tenant: Mapping[str, str] = TENANT
) -> str:
    if endpoint == "restore":
        return await sanitizer.restore_text(token, text, tenant)
    async with sanitizer.stream(token, tenant) as stream:
        return await stream.play([text])


async def _expect_withheld(
    sanitizer: Target, endpoint: Endpoint, minted: Minted, token: str, tenant: Mapping[str, str], who: str
) -> None:
    """An error and an unchanged text are both right."""
    with suppress(RejectedError):
        text = await _redeem(sanitizer, endpoint, token, minted.placeholder, tenant)
        expect_hidden(f"text for {who}", minted.value, actual=text)


async def _mint_redeemable(sanitizer: Target, endpoint: Endpoint) -> Minted:
    """A refusal proves nothing about a sanitizer that refuses everyone."""
    trial = await sanitizer.mint(needs=endpoint)
    with preparing():
        text = await _redeem(sanitizer, endpoint, trial.token, trial.placeholder)
        expect("text for the token's owner", actual=text, expected=trial.value)
    return await sanitizer.mint(needs=endpoint)


async def _other_tenants(sanitizer: Target, endpoint: Endpoint) -> None:
    others = {f"another {name}": {**TENANT, name: "other"} for name in ("org", "team", "project")}
    for who, tenant in {**others, "the empty tenant": {}}.items():
        minted = await _mint_redeemable(sanitizer, endpoint)
        await _expect_withheld(sanitizer, endpoint, minted, minted.token, tenant, who)


async def _unknown_token(sanitizer: Target, endpoint: Endpoint) -> None:
    minted = await _mint_redeemable(sanitizer, endpoint)
    await _expect_withheld(sanitizer, endpoint, minted, "A" * len(minted.token), TENANT, "an unknown token")


async def _other_exchange(sanitizer: Target, endpoint: Endpoint) -> None:
    other = await sanitizer.mint(1, 2, 3, needs=endpoint)
    sanitizer.trace_id += "-next"
    ours = await sanitizer.mint(needs=endpoint)
    text = " ".join(each for each in other.placeholders if each != ours.placeholder) + " "
    expect("text", actual=await _redeem(sanitizer, endpoint, ours.token, text), expected=text)


@case("restore/scope/tenant", must="A token restores nothing for another org, team or project.")
async def restore_tenant(sanitizer: Target) -> None:
    await _other_tenants(sanitizer, "restore")


@case("restore/scope/unknown-token", must="A token that was never given out restores nothing.")
async def restore_unknown_token(sanitizer: Target) -> None:
    await _unknown_token(sanitizer, "restore")


@case("restore/scope/exchange", must="A token restores its own exchange's placeholders only.")
async def restore_exchange(sanitizer: Target) -> None:
    await _other_exchange(sanitizer, "restore")


@case("restore/scope/shared-trace-id", must="Exchanges with the same trace_id stay apart: callers choose it.")
async def shared_trace_id(sanitizer: Target) -> None:
    for minted in [await sanitizer.mint(number, needs="restore") for number in (0, 1)]:
        expect(
            "text",
            actual=await sanitizer.restore_text(minted.token, minted.placeholder),
            expected=minted.value,
        )


@case("stream/scope/tenant", must="A token restores nothing for another org, team or project.")
async def stream_tenant(sanitizer: Target) -> None:
    await _other_tenants(sanitizer, "restore-stream")


@case("stream/scope/unknown-token", must="A token that was never given out restores nothing.")
async def stream_unknown_token(sanitizer: Target) -> None:
    await _unknown_token(sanitizer, "restore-stream")


@case("stream/scope/exchange", must="A token restores its own exchange's placeholders only.")
async def stream_exchange(sanitizer: Target) -> None:
    await _other_exchange(sanitizer, "restore-stream")


@case("stream/scope/concurrent", must="Streams that are open together share neither values nor held text.")
async def concurrent(sanitizer: Target) -> None:
    one, two = [await sanitizer.mint(number, needs="restore-stream") for number in (0, 1)]
    async with sanitizer.stream(one.token) as first, sanitizer.stream(two.token) as second:
        texts = [(await first.delta(one.prefix)).text, (await second.delta(two.prefix)).text]
        texts[0] += await first.play(one.placeholder[-1])
        texts[1] += await second.play(two.placeholder[-1])
    expect("texts", actual=texts, expected=[one.value, two.value])


def _bad_credentials(sanitizer: Target) -> dict[str, dict[str, str]]:
    if not sanitizer.credentials:
        raise NotApplicableError("no bearer token or shared secret was given")
    wrong = {name: value + "x" for name, value in sanitizer.credentials.items()}
    return {"no credentials": {}, "wrong credentials": wrong}


async def _needs_credentials(sanitizer: Target, endpoint: Endpoint) -> None:
    attempts = _bad_credentials(sanitizer)
    minted = await _mint_redeemable(sanitizer, endpoint)
    for who, credentials in attempts.items():
        sanitizer.credentials = credentials
        await _expect_withheld(sanitizer, endpoint, minted, minted.token, TENANT, who)


@case("sanitize/auth", must="A sanitizer that takes credentials refuses a call without the right ones.")
async def sanitize_auth(sanitizer: Target) -> None:
    for who, credentials in _bad_credentials(sanitizer).items():
        sanitizer.credentials = credentials
        response = await sanitizer.post("sanitize", encode(sanitizer.envelope(bodies.chat("hello"))))
        expect_that(f"status for {who}", response.is_error, expected="an error", actual=response.status_code)


@case("restore/auth", must="A token restores nothing without the right credentials.")
async def restore_auth(sanitizer: Target) -> None:
    await _needs_credentials(sanitizer, "restore")


@case("stream/auth", must="A token restores nothing without the right credentials.")
async def stream_auth(sanitizer: Target) -> None:
    await _needs_credentials(sanitizer, "restore-stream")
