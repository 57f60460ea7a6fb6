"""Batches into the order in which they were sent."""

from __future__ import annotations

from collections import deque

from magloc_ros.bridge.batch import Batch

WAIT_S = 5.0  # for a missing batch
_START_S = 2.0  # for earlier ones, when the first to come is not the recording's first
_MOST_HELD = 100
_REMEMBERED = 1000


class Ordering:
    def __init__(self) -> None:
        self._held: dict[int, Batch] = {}
        self._next: int | None = None
        self._seen: deque[int] = deque(maxlen=_REMEMBERED)

    def repeats(self, batch: Batch) -> bool:
        return batch.number in self._seen

    def add(self, batch: Batch) -> bool:
        """False for one that comes after it was given up."""
        self._seen.append(batch.number)
        if self._next is not None and batch.number < self._next:
            return False
        self._held[batch.number] = batch
        return True

    def ready(self, *, impatient: bool = False) -> list[Batch]:
        batches = []
        while self._held:
            first = min(self._held)
            if not (first == (self._next or 0) or impatient or self._waited_enough()):
                break
            batches.append(self._held.pop(first))
            self._next = first + 1
        return batches

    def _waited_enough(self) -> bool:
        stamps = [stamp for batch in self._held.values() if (stamp := batch.newest) is not None]
        waited_s = max(stamps, default=0) - min(stamps, default=0)
        return waited_s > (_START_S if self._next is None else WAIT_S) or (
            len(self._held) > _MOST_HELD
        )
