"""A turn that continues a provider-held history keeps its values hidden, even without the parent's token."""

import pytest

from tests.sanitizer.harness import PLACEHOLDER, Local, chat

SECRET = "blue-heron-42"
FIRST, AGAIN = f"PASSWORD={SECRET}", f"Try {SECRET}"


@pytest.fixture
def fresh(tmp_path):
    return Local(tmp_path)


def turn(text, **fields):
    return {"model": "m", "input": text, **fields}


@pytest.mark.parametrize("reversible", [True, False])
@pytest.mark.parametrize(
    "later",
    [
        turn(AGAIN, previous_response_id="resp_1"),
        turn(AGAIN, conversation="conv_1"),
        turn([{"id": "msg_1"}, {"role": "user", "content": AGAIN}]),
        turn([{"type": "compaction", "encrypted_content": "c2VhbGVk"}, {"role": "user", "content": AGAIN}]),
        chat(AGAIN, thread={"type": "continue", "previous_message_id": "msg_1"}),
    ],
)
def test_a_later_turn_hides_the_value_under_the_same_placeholder(fresh, later, reversible):
    (placeholder,) = PLACEHOLDER.findall(fresh.hide(turn(FIRST), reversible=reversible)["input"])
    assert f"Try {placeholder}" in str(fresh.hide(later, reversible=reversible))


def test_a_conversation_hides_the_values_of_a_turn_that_its_token_lacks(fresh):
    fresh.sanitize(turn(FIRST, conversation="conv_1"))
    other = fresh.sanitize(turn("PASSWORD=grey-egret-77", conversation="conv_1"))["restoration_token"]
    assert SECRET not in fresh.hide(turn(AGAIN, conversation="conv_1"), parent_token=other)["input"]


def test_nothing_else_is_affected(fresh):
    later = turn(AGAIN, previous_response_id="resp_1")
    for not_kept in (turn(FIRST, store=False), chat(FIRST), turn(FIRST, encoding_format="float")):
        fresh.sanitize(not_kept)
    assert fresh.hide(later) == later

    fresh.sanitize(turn(FIRST))
    unrelated = fresh.sanitize(turn("PASSWORD=grey-egret-77"))["restoration_token"]
    assert fresh.hide(later, parent_token=unrelated) == later
    assert fresh.hide(later, tenant={"org": "other"}) == later
    assert fresh.hide(turn(AGAIN)) == turn(AGAIN)
