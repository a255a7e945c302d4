import json
import logging

import pytest

from nymgate.common.logs import configure_logging, log, loggable_id


@pytest.fixture
def lines(capsys):
    root = logging.getLogger()
    handlers = root.handlers[:]

    def read(emit):
        configure_logging("test", "debug")
        emit()
        return [json.loads(line) for line in capsys.readouterr().err.splitlines()]

    yield read
    root.handlers = handlers
    logging.captureWarnings(False)


def test_neither_an_exception_nor_a_library_can_log_content(lines):
    def emit():
        try:
            raise ValueError("private")
        except ValueError as error:
            log(logging.ERROR, "failed", error=error)
            logging.getLogger("some.library").exception("cannot parse private")

    ours, theirs = lines(emit)
    assert ours["error"].startswith("ValueError < test_logs.py") and theirs["logger"] == "some.library"
    assert "private" not in json.dumps([ours, theirs])


def test_a_trace_id_that_is_more_than_an_id_is_logged_as_a_digest():
    assert loggable_id("req_0af7-6519") == "req_0af7-6519"
    assert "example" not in loggable_id("ida@example.org")
