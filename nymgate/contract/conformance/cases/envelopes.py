"""The fields of a sanitize call and of its reply."""

import base64
import json

from nymgate.contract.conformance import bodies
from nymgate.contract.conformance.case import case
from nymgate.contract.conformance.expectations import expect, expect_hidden, expect_that, is_count
from nymgate.contract.conformance.stream import encode
from nymgate.contract.conformance.target import Target, message_texts, placeholder_in, preparing, token_in


@case("sanitize/reply/has-content", must="The reply is a 2xx with a JSON object that has content.")
async def has_content(sanitizer: Target) -> None:
    await sanitizer.sanitize(bodies.chat(sanitizer.sentence()))


@case("sanitize/reply/no-redirect", must="The URL answers by itself: the gateway follows no redirect.")
async def no_redirect(sanitizer: Target) -> None:
    status = (await sanitizer.post("sanitize", encode(sanitizer.envelope(bodies.chat("hello"))))).status_code
    expect_that("status", not 300 <= status < 400, expected="no redirect", actual=status)


@case(
    "sanitize/reply/no-plaintext",
    must="A hidden value is nowhere in the reply, findings and headers included.",
)
async def no_plaintext(sanitizer: Target) -> None:
    body = bodies.chat(sanitizer.sentence())
    expect_hidden("reply", sanitizer.value(), actual=await sanitizer.sanitize(body))
    response = await sanitizer.post("sanitize", encode(sanitizer.envelope(body)))
    expect_hidden("headers", sanitizer.value(), actual=dict(response.headers))


@case("sanitize/findings/never-null", must="findings is a list or absent, also when nothing was found.")
async def findings_never_null(sanitizer: Target) -> None:
    for text in (sanitizer.sentence(), "hello"):
        findings = (await sanitizer.sanitize(bodies.chat(text))).get("findings", [])
        expect_that("findings", isinstance(findings, list), expected="a list", actual=findings)


@case("sanitize/findings/fields", must="A finding has entity_type, and may have a count and placeholders.")
async def findings_fields(sanitizer: Target) -> None:
    findings = (await sanitizer.sanitize(bodies.chat(sanitizer.sentence()))).get("findings")
    for finding in findings if isinstance(findings, list) else []:
        valid = (
            isinstance(finding, dict)
            and isinstance(finding.get("entity_type"), str)
            and is_count(finding.get("count", 0))
            and isinstance(placeholders := finding.get("placeholders", []), list)
            and all(isinstance(each, str) for each in placeholders)
        )
        shape = '{"entity_type": string, "count"?: count, "placeholders"?: [string]}'
        expect_that("finding", valid, expected=shape, actual=finding)


@case(
    "sanitize/findings/match-content",
    should="Findings give the type, count and placeholders of what was hidden.",
)
async def findings_match_content(sanitizer: Target) -> None:
    reply = await sanitizer.sanitize(bodies.chat(sanitizer.sentence(0), sanitizer.sentence(1)))
    placeholders = [placeholder_in(text) for text in message_texts(reply["content"], 2)]
    kind, findings = sanitizer.settings.entity, reply.get("findings")
    try:
        ours = [each for each in findings or [] if each["entity_type"] == kind]
        listed = sorted(placeholder for each in ours for placeholder in each["placeholders"])
        matches = sum(each["count"] for each in ours) == 2 and listed == sorted(placeholders)
    except (KeyError, TypeError):
        matches = False
    expect_that("findings", matches, expected=f"2 of {kind}, with their placeholders", actual=findings)


@case("sanitize/token/string", must="restoration_token is a string, null or absent.")
async def token_string(sanitizer: Target) -> None:
    token = (await sanitizer.sanitize(bodies.chat(sanitizer.sentence()))).get("restoration_token")
    expect_that("restoration_token", isinstance(token, str | None), expected="a string", actual=token)


@case("sanitize/token/opaque", must="The token does not carry the values in the clear, in hex or in base64.")
async def token_opaque(sanitizer: Target) -> None:
    with preparing():
        token = token_in(await sanitizer.sanitize(bodies.chat(sanitizer.sentence())))
    value = sanitizer.value().encode()
    spellings = [sanitizer.value(), value.hex(), value.hex().upper()]
    for offset in range(3):
        # Whole groups of three bytes encode alike wherever they stand.
        groups = value[offset : len(value) - (len(value) - offset) % 3]
        spellings += [base64.b64encode(groups).decode(), base64.urlsafe_b64encode(groups).decode()]
    for spelling in filter(None, spellings):
        expect_hidden("restoration_token", spelling, actual=token)


@case(
    "sanitize/token/none-if-irreversible",
    should="With reversible false, nothing is stored and no token given.",
)
async def no_token_if_irreversible(sanitizer: Target) -> None:
    reply = await sanitizer.sanitize(bodies.chat(sanitizer.sentence()), reversible=False)
    expect("restoration_token", actual=reply.get("restoration_token"), expected=None)


@case(
    "sanitize/token/none-if-clean",
    should="With nothing hidden there is no token, which saves a restore call.",
)
async def no_token_if_clean(sanitizer: Target) -> None:
    reply = await sanitizer.sanitize(bodies.chat("hello"))
    expect("restoration_token", actual=reply.get("restoration_token"), expected=None)


@case("sanitize/request/partial-tenant", must="Any field of tenant may be absent.")
async def partial_tenant(sanitizer: Target) -> None:
    for tenant in ({}, {"org": "conformance"}, {"key": "k1"}):
        reply = await sanitizer.sanitize(bodies.chat(sanitizer.sentence()), tenant=tenant)
        expect_hidden("content", sanitizer.value(), actual=reply["content"])


@case("sanitize/request/any-trace-id", must="trace_id is whatever the caller chose, not always a UUID.")
async def any_trace_id(sanitizer: Target) -> None:
    sanitizer.trace_id = 'job 7/retry "2" %s'
    reply = await sanitizer.sanitize(bodies.chat(sanitizer.sentence()))
    expect_hidden("content", sanitizer.value(), actual=reply["content"])


@case("sanitize/request/unknown-fields", should="Fields that a later gateway adds are ignored.")
async def unknown_fields(sanitizer: Target) -> None:
    reply = await sanitizer.sanitize(bodies.chat(sanitizer.sentence()), added_later={"any": [1]})
    expect_hidden("content", sanitizer.value(), actual=reply["content"])


@case("sanitize/request/malformed", should="A broken envelope gets a 4xx that does not quote it.")
async def malformed(sanitizer: Target) -> None:
    whole = encode(sanitizer.envelope(bodies.chat(sanitizer.sentence())))
    for body in (whole[:-1], encode([sanitizer.sentence()])):
        response = await sanitizer.post("sanitize", body)
        expect_that("status", response.is_client_error, expected="4xx", actual=response.status_code)
        expect_hidden("error", sanitizer.value(), actual=response.text)


@case("sanitize/entities/listed", must="A type that entities lists is hidden.")
async def entities_listed(sanitizer: Target) -> None:
    reply = await sanitizer.sanitize(bodies.chat(sanitizer.sentence()), entities=[sanitizer.settings.entity])
    placeholder_in(message_texts(reply["content"], 1)[0])
    expect_hidden("content", sanitizer.value(), actual=reply["content"])


@case("sanitize/entities/unlisted", should="A type that entities leaves out is left alone.")
async def entities_unlisted(sanitizer: Target) -> None:
    other = "EMAIL_ADDRESS" if sanitizer.settings.entity == "CREDIT_CARD" else "CREDIT_CARD"
    body = bodies.chat(sanitizer.sentence())
    expect("content", actual=(await sanitizer.sanitize(body, entities=[other]))["content"], expected=body)


def _preview(sanitizer: Target, **fields: object) -> bytes:
    """What Rolter sends for a body over its cap: the start of the JSON, as a string."""
    body = json.dumps(bodies.chat(sanitizer.sentence(), bodies.filler(400)))
    return encode(sanitizer.envelope(body[:300], truncated=True, **fields))


@case(
    "sanitize/truncated/no-leak", must="A preview's values do not come back: the reply goes to the provider."
)
async def truncated_no_leak(sanitizer: Target) -> None:
    response = await sanitizer.post("sanitize", _preview(sanitizer))
    if response.is_success:
        reply = await sanitizer.call("sanitize", json.loads(_preview(sanitizer)))
        expect_hidden("content", sanitizer.value(), actual=reply["content"])


@case(
    "sanitize/truncated/request-is-2xx",
    should="A request's preview gets a 2xx, since after an error a fail-open gateway forwards the raw body.",
)
async def truncated_request(sanitizer: Target) -> None:
    await sanitizer.call("sanitize", json.loads(_preview(sanitizer)))


@case(
    "sanitize/truncated/response-is-refused",
    should="An answer's preview gets an error status, since the content of a 2xx replaces the answer.",
)
async def truncated_response(sanitizer: Target) -> None:
    response = await sanitizer.post("sanitize", _preview(sanitizer, direction="response", reversible=False))
    expect_that("status", response.is_error, expected="4xx or 5xx", actual=response.status_code)
