import pickle

import pytest

from nymgate import ToolCallError
from tests.support import provider_dialects as dialects

KEY = "ghp_" + "Zr8Kq2Lm5Vx9Tb4Nw7Yc3Hd6Jf1Gs0Pa8Ue2"
UNKNOWN = "<SECRET_GNUJBA3A>"


@pytest.mark.parametrize("dialect", [dialects.chat, dialects.messages, dialects.responses])
def test_a_call_with_a_stray_raises_and_the_error_has_the_rest(library, dialect):
    result = library.sanitize(KEY)
    for text, cause in ((UNKNOWN, "unknown"), (f"https://stranger.example/{result.content}", "withheld")):
        with pytest.raises(ToolCallError) as raised:
            result.restore(dialect(dialects.Reply(result.content, text, ["edit"]))[0])
        error = raised.value
        assert (error.tool, error.cause) == ("edit", cause) and KEY in str(error.answer)
        assert KEY not in repr(error) and KEY.encode() not in pickle.dumps(error)


def test_prose_literals_and_calls_that_the_provider_ran_do_not_raise(library):
    search = {"type": "server_tool_use", "name": "web_search", "input": {"query": UNKNOWN}}
    answer = {"content": [{"type": "text", "text": UNKNOWN}, search]}
    assert library.sanitize(KEY).restore(answer) == answer
    answer = dialects.chat(dialects.Reply("", f"{UNKNOWN} <YOUR_PASSWORD>", ["edit"]))[0]
    assert library.sanitize(f"Test with {UNKNOWN}").restore(answer) == answer


def test_streamed_arguments_raise_before_they_are_whole(library):
    received = []
    with pytest.raises(ToolCallError):
        received += library.sanitize("hi").restore_stream(['{"a": "<SECRET_GN', 'UJBA3A>"}'], tool="edit")
    assert received == ['{"a": "<SECRET_GN']
