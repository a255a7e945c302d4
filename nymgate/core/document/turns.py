"""Where a conversation's turns lie among a document's leaves, and so what has been sent before."""

from bisect import bisect_right
from dataclasses import dataclass, field
from enum import Enum, auto


class Reach(Enum):
    """How far back from the place where a value was found it is hidden."""

    ONWARD = auto()  # from the start of its own turn
    TURNS = auto()  # in earlier turns too, but not in the system prompt or the tools
    CONVERSATION = auto()  # in those too, unless an earlier request has already sent them
    EVERYWHERE = auto()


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

    def since(self, index: int, reach: Reach) -> int:
        """The first leaf in which a value found at `index` is hidden."""
        if not self.start <= index < self.end:
            # Such fields were there from the first request on.
            return 0
        turn = _last_up_to(self.answers, index)
        if reach is Reach.ONWARD:
            return self.start if turn is None else max(turn, self.start)
        floor = _last_up_to(self.signed, index) or 0
        into_preamble = reach is Reach.EVERYWHERE or (reach is Reach.CONVERSATION and turn is None)
        return floor if into_preamble else max(floor, self.start)


def _last_up_to(starts: list[int], index: int) -> int | None:
    position = bisect_right(starts, index)
    return starts[position - 1] if position else None
