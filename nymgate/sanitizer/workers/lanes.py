"""Decides whose work runs next.

Work is sorted into lanes by its size, and each lane has slots of its own, so nothing waits for work that is much
larger than itself. A lane has one more slot than its width, which only a tenant with nothing running there may take.
A slot that comes free goes to the waiting tenant that has the fewest. A tenant's own work runs in order of arrival.
"""

import asyncio
from collections import defaultdict, deque
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import islice

# The first lane takes work up to this size, and each further one up to eight times as much.
SMALL_BYTES = 32 * 1024
MAX_WAITING_BYTES = 512 * 1024 * 1024


class Overloaded(Exception):
    """Other work was in the way. The same request may succeed later."""


@dataclass(slots=True, eq=False)
class _Waiter:
    lane: "_Lane"
    tenant: Hashable
    size: int
    admitted: asyncio.Future[None]


class _Lane:
    def __init__(self) -> None:
        self.taken = 0
        self.running: dict[Hashable, int] = {}
        # Tenants take turns in this order.
        self.waiting: dict[Hashable, deque[_Waiter]] = {}


class Lanes:
    def __init__(self, width: int, max_waiting: int) -> None:
        self._width, self._max_waiting = width, max_waiting
        self._lanes: defaultdict[int, _Lane] = defaultdict(_Lane)
        self.waiting = self._waiting_bytes = 0

    def enter_now(self, tenant: Hashable, size: int) -> bool:
        """Takes a slot if one is free. Whoever gets one must `leave`."""
        lane = self._lane(size)
        if has_room := self._has_room(lane, tenant):
            _occupy(lane, tenant)
        return has_room

    async def enter(self, tenant: Hashable, size: int, give_up_at: float) -> None:
        """Waits for a slot, or raises Overloaded."""
        if self.enter_now(tenant, size):
            return
        loop = asyncio.get_running_loop()
        waiter = _Waiter(self._lane(size), tenant, size, loop.create_future())
        waiter.lane.waiting.setdefault(tenant, deque()).append(waiter)
        self.waiting += 1
        self._waiting_bytes += size
        while self.waiting > self._max_waiting or self._waiting_bytes > max(MAX_WAITING_BYTES, size):
            self._shed(self._longest_queue()[-1])
        timer = loop.call_at(give_up_at, self._shed, waiter)
        try:
            # Shielded, so that the future always tells whether the waiter is still in its queue.
            await asyncio.shield(waiter.admitted)
        except asyncio.CancelledError:
            self._shed(waiter)
            if not waiter.admitted.exception():
                self.leave(tenant, size)
            raise
        finally:
            timer.cancel()

    def leave(self, tenant: Hashable, size: int) -> None:
        lane = self._lane(size)
        lane.taken -= 1
        if others := lane.running.pop(tenant) - 1:
            lane.running[tenant] = others
        while lane.waiting:
            # Among more tenants than there are slots, one has none.
            first = min(islice(lane.waiting, self._width + 2), key=lambda each: lane.running.get(each, 0))
            if not self._has_room(lane, first):
                break
            queue = lane.waiting[first] = lane.waiting.pop(first)
            waiter = queue[0]
            self._dequeue(waiter)
            _occupy(lane, first)
            waiter.admitted.set_result(None)

    def _lane(self, size: int) -> _Lane:
        return self._lanes[((max(0, size - 1) // SMALL_BYTES).bit_length() + 2) // 3]

    def _has_room(self, lane: _Lane, tenant: Hashable) -> bool:
        return lane.taken < self._width + (tenant not in lane.running)

    def _longest_queue(self) -> deque[_Waiter]:
        """Whoever has filled the queue is the one to be turned away."""
        queues = [queue for lane in self._lanes.values() for queue in lane.waiting.values()]
        if self.waiting > self._max_waiting:
            return max(reversed(queues), key=len)
        return max(queues, key=lambda queue: len(queue) * queue[-1].size)

    def _shed(self, waiter: _Waiter) -> None:
        if not waiter.admitted.done():
            self._dequeue(waiter)
            waiter.admitted.set_exception(Overloaded())

    def _dequeue(self, waiter: _Waiter) -> None:
        queue = waiter.lane.waiting[waiter.tenant]
        queue.remove(waiter)
        if not queue:
            del waiter.lane.waiting[waiter.tenant]
        self.waiting -= 1
        self._waiting_bytes -= waiter.size


def _occupy(lane: _Lane, tenant: Hashable) -> None:
    lane.taken += 1
    lane.running[tenant] = lane.running.get(tenant, 0) + 1
