"""The suite passes what conforms and fails what does not."""

from unittest import SkipTest

import pytest

from nymgate.contract.conformance import CASES, Outcome, Settings, assert_conforms, run, run_case
from tests.conformance.variants import BROKEN, CONFORMING, Variant, edit, on_restore

BY_ID = {case.id: case for case in CASES}
BEARER = "open-sesame"
# These variants never answer, so their cases end by the clock.
SILENT = {"stream/lines/duplex", "stream/lines/one-reply-each", "stream/lines/newline", "stream/window/lines"}

NO_RESTORE = edit('app.router.add_post("/restore", sanitizer.restore)', "")
NO_STREAM = edit('app.router.add_post("/restore-stream", sanitizer.restore_stream)', "")


async def outcomes(settings, cases=CASES):
    return {result.case.id: result async for result in run(cases, settings, ["1.1"])}


def test_ids_are_unique():
    assert len(BY_ID) == len(CASES)


async def test_the_example_passes_every_case(host):
    results = await outcomes(Settings(host.serve(Variant().make_app(BEARER)), bearer=BEARER))
    assert {each.outcome for each in results.values()} == {Outcome.PASSED}


@pytest.mark.parametrize("name", CONFORMING)
async def test_free_choices_break_no_must(host, name):
    results = await outcomes(Settings(host.serve(CONFORMING[name].make_app(BEARER)), bearer=BEARER))
    musts = [each for each in results.values() if each.case.level == "MUST"]
    assert {each.case.id: each.explain() for each in musts if each.outcome != Outcome.PASSED} == {}


@pytest.mark.parametrize("case", CASES, ids=str)
async def test_a_broken_variant_fails_its_case(host, case):
    url = host.serve(BROKEN[case.id].make_app(BEARER))
    result = await run_case(case, Settings(url, bearer=BEARER, timeout=0.7 if case.id in SILENT else 20))
    assert result.outcome == (Outcome.FAILED if case.level == "MUST" else Outcome.WARNED), result.explain()
    assert result.expected != result.actual
    assert ("nothing for" in result.actual) == (case.id in SILENT), result.explain()


@pytest.mark.parametrize(
    ("variant", "skipped", "reason"),
    [
        (NO_STREAM, ("stream/",), "no restore-stream endpoint"),
        (NO_STREAM + NO_RESTORE, ("stream/", "restore/"), "there is no restore"),
        (
            edit('if call["reversible"]:', "if False:"),
            ("stream/", "restore/", "sanitize/token/opaque"),
            "token",
        ),
    ],
)
async def test_what_is_optional_and_absent_is_skipped(host, variant, skipped, reason):
    results = await outcomes(Settings(host.serve(variant.make_app(BEARER)), bearer=BEARER))
    for name, result in results.items():
        assert result.outcome == (Outcome.SKIPPED if name.startswith(skipped) else Outcome.PASSED), name
        assert result.outcome == Outcome.PASSED or reason in result.detail


async def test_an_endpoint_that_was_named_is_not_skipped(host):
    url = host.serve(NO_RESTORE.make_app())
    result = await run_case(BY_ID["restore/round-trip"], Settings(url, {"restore": f"{url}/restore"}))
    assert result.outcome == Outcome.FAILED


async def test_a_lost_token_is_not_taken_for_an_absent_endpoint(host):
    url = host.serve(on_restore("raise web.HTTPNotFound()").make_app())
    assert (await run_case(BY_ID["restore/round-trip"], Settings(url))).outcome == Outcome.FAILED
    assert (await run_case(BY_ID["restore/scope/tenant"], Settings(url))).outcome == Outcome.COULD_NOT_RUN


async def test_a_sanitizer_of_something_else_needs_its_sample(host):
    badges = edit("EMAIL = re.compile(", 'EMAIL = re.compile(r"badge@\\d+|\\\\key@") or (')
    url = host.serve(badges.make_app(BEARER))
    result = await run_case(BY_ID["stream/restore/whole"], Settings(url, bearer=BEARER))
    assert (result.outcome, "--sample" in result.detail) == (Outcome.COULD_NOT_RUN, True)
    results = await outcomes(Settings(url, bearer=BEARER, sample="badge@7{n}", quoted_sample="a \\key@ b"))
    assert {each.outcome for each in results.values()} == {Outcome.PASSED}


def test_from_pytest(host):
    case = BY_ID["stream/close/releases-held"]
    assert_conforms(case, Settings(host.serve(Variant().make_app())))
    with pytest.raises(
        AssertionError, match=r'(?s)close returns all.*expected: "<EMAIL_ADDRESS_1".*actual: +""'
    ):
        assert_conforms(case, Settings(host.serve(BROKEN[case.id].make_app())))
    with pytest.raises(SkipTest):
        assert_conforms(case, Settings(host.serve(NO_STREAM.make_app())))
