"""The field and its uncertainty on a grid, stored in tiles so that empty ground costs nothing."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from magloc_ros.geometry import Points
from magloc_ros.samples import Array
from magloc_ros.site.trails import Pieces, survey_pieces

TILE = 16  # cells a side; a tile stores TILE + 1 nodes, so that it interpolates on its own
BX, BY, BZ, LEVEL_VARIANCE, UP_VARIANCE, SURVEYED, WAYS = range(7)
# From WAYS on, a channel for each direction over half a turn: the log odds of going that way here.
DIRECTIONS = 16
CHANNELS = WAYS + DIRECTIONS

Ground = tuple[Points, NDArray[np.intp]]


@dataclass(frozen=True)
class FieldMap:
    cell_m: float
    corner: complex  # of tile (0, 0), in the site's frame
    index: NDArray[np.int32]  # floor, tile row, tile column -> tile
    tiles: NDArray[np.float32]  # tile, row, column, channel; tile 0 is unmapped ground
    # For the search: the survey's own field along each walk, and how to judge a likeness to it.
    trails: Array = field(default_factory=lambda: np.empty((0, 7)))
    likeness: Array = field(default_factory=lambda: np.empty(0))
    _surveyed: dict[float, Ground] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        # The compiled filter does not check its indices.
        shaped = self.index.ndim == 3 and self.tiles.shape[1:] == (TILE + 1, TILE + 1, CHANNELS)
        if not (shaped and 0 <= self.index.min() < self.index.max() < len(self.tiles)):
            raise ValueError("the map's tiles and their index do not fit")
        if not (self.cell_m > 0 and np.isfinite(self.tiles).all()):
            raise ValueError("the map holds values that are not numbers")

    def at(self, points: Points, floor: Any) -> NDArray[np.float32]:
        """The channels before WAYS, at the node nearest to each point."""
        cells = (points - self.corner) / self.cell_m
        _, rows, columns = self.index.shape
        # The index has a rim of unmapped tiles, which is where points outside it land.
        row, j = np.divmod(np.rint(cells.imag).clip(0, rows * TILE - 1).astype(int), TILE)
        column, i = np.divmod(np.rint(cells.real).clip(0, columns * TILE - 1).astype(int), TILE)
        return np.asarray(self.tiles[self.index[floor, row, column], j, i, :WAYS])

    @cached_property
    def pieces(self) -> tuple[Pieces, Array]:
        return survey_pieces(self.trails)

    def distance_to_survey(self, point: complex) -> float:
        """In metres, on whichever floor is nearest."""
        return float(abs(self.surveyed()[0] - point).min())

    def surveyed(self, least: float = 0.3) -> Ground:
        """The nodes on surveyed ground, and their floors."""
        if least not in self._surveyed:
            self._surveyed[least] = self._nodes_above(least)
        return self._surveyed[least]

    def _nodes_above(self, least: float) -> Ground:
        floor, row, column = np.nonzero(self.index)
        tile, j, i = np.nonzero(
            self.tiles[self.index[floor, row, column], :-1, :-1, SURVEYED] > least
        )
        cells = column[tile] * TILE + i + 1j * (row[tile] * TILE + j)
        return self.corner + self.cell_m * cells, floor[tile]
