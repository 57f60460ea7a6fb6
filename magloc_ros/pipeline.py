"""Routes samples through stages by their type."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from magloc_ros.samples import Stage


class Pipeline:
    """Whatever a stage produces goes on to every stage that consumes that type."""

    def __init__(self, stages: Sequence[Stage], wanted: Iterable[type]) -> None:
        self._routes: dict[type, list[Callable[[Any], Iterable[Any]]]] = defaultdict(list)
        for stage in stages:
            for kind in stage.consumes:
                self._routes[kind].append(stage.update)
        made = frozenset(kind for stage in stages for kind in stage.produces)
        self.consumes = frozenset(self._routes) - made
        self.produces = made & frozenset(wanted)

    def update(self, sample: Any) -> list[Any]:
        flow, done = [sample], []
        for item in flow:  # grows as it is read
            kind = type(item)
            if kind in self.produces and item is not sample:
                done.append(item)
            for update in self._routes[kind]:
                flow += update(item)
        return done
