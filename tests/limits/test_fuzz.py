import pytest
from hypothesis import given, settings

from tests.limits import inputs, parsers
from tests.sanitizer.harness import Local

often = settings(max_examples=200)


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    return Local(tmp_path_factory.mktemp("fuzz")).jobs


@often
@given(inputs.ndjson)
def test_restore_stream_lines(data):
    parsers.ndjson(data)


@often
@given(inputs.event_streams)
def test_server_sent_events(data):
    parsers.sse(data)


@often
@given(inputs.json_texts)
def test_cuts_in_json_inside_a_string(data):
    parsers.json_cuts(data)


@often
@given(data=inputs.documents)
def test_the_document_walk(jobs, data):
    parsers.document(data, jobs)


@often
@given(inputs.documents)
def test_the_restore_walk(data):
    parsers.restoring(data)


@often
@given(inputs.http2)
def test_http2_frames(data):
    parsers.http2(data)
