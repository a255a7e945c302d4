"""Where a conversation's turns lie among a document's leaves, and so what has been sent before."""

from bisect import bisect_right
from dataclasses import dataclass, field
from enum import IntEnum


class Reach(IntEnum):
    """How far back from the place where a value was found it is hidden."""

    ONWARD = 0  # from the start of its own turn
    TURNS = 1  # in earlier turns too, but not in the system prompt or the tools
    CONVERSATION = 2  # in those too, unless an earlier request has already sent them
    EVERYWHERE = 3


@dataclass
class Turns:
    """Every number is the index of a leaf."""

    # Tools and the system prompt come before this, and fields beside the history after `end`.
    start: int = 0
    end: int = 0
    # Where each of the model's messages begins. All that precedes one was an earlier request.
    answers: list[int] = field(default_factory=list)
    # The same for the messages that hold a signed block. What precedes one can no longer change.
    signed: list[int] = field(default_factory=list)
    # The leaves of each message that the model wrote.
    by_model: list[range] = field(default_factory=list)

    def since(self, index: int) -> tuple[int, int, int, int]:
        """For each Reach, the first leaf in which a value found at `index` is hidden."""
        if not self.start <= index < self.end:
            # Such fields were there from the first request on.
            return 0, 0, 0, 0
        turn = _last_up_to(self.answers, index)
        floor = _last_up_to(self.signed, index) or 0
        past_preamble = max(floor, self.start)
        return max(turn or 0, self.start), past_preamble, floor if turn is None else past_preamble, floor


def _last_up_to(starts: list[int], index: int) -> int | None:
    position = bisect_right(starts, index)
    return starts[position - 1] if position else None
