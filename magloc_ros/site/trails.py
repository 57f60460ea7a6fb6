"""A few metres of a walk, its shape and its field, compared with every such piece of the survey.

Where waypoints are a metre off, the map must smooth the field's detail away, although two passes
along one lane do share it. Comparing pieces needs no common frame, so it can still use that detail.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from magloc_ros.geometry import Points
from magloc_ros.samples import Array

SPACING_M = 0.5
POINTS = 14  # a piece
SAME_SHAPE_M = 0.65  # rms
NOISE = 0.3 * POINTS  # µT², so that two featureless pieces are not taken to be alike
WALK, FLOOR, X, Y, BX, BY, BZ = range(7)  # the columns of the survey's trails


class Pieces(NamedTuple):
    """A row a piece. Taking out means and differences also takes out a sensor's offset."""

    middle: Points
    parts: list[Any]  # the shape; the level and vertical field; the change of those over a metre
    energies: list[Any]

    @classmethod
    def of(cls, position: Any, level_ut: Any, up_ut: Any) -> Pieces:
        fields = level_ut, up_ut
        parts = [_single(each - each.mean(axis=1, keepdims=True)) for each in (position, *fields)]
        parts += [_single(each[:, 2:] - each[:, :-2]) for each in fields]
        return cls(position.mean(axis=1), parts, [np.square(abs(p)).sum(axis=1) for p in parts])

    def take(self, index: Any) -> Pieces:
        return Pieces(
            self.middle[index], [p[index] for p in self.parts], [e[index] for e in self.energies]
        )

    def compare(self, one: Pieces) -> tuple[NDArray[np.intp], Points, Array]:
        """Those shaped like `one`, the turn from it to each, and how alike the fields are."""
        overlap = self.parts[0] @ one.parts[0][0].conj()
        misfit = self.energies[0] + one.energies[0] - 2 * abs(overlap)
        index = np.flatnonzero((misfit < POINTS * SAME_SHAPE_M**2) & (abs(overlap) > 0.7 * POINTS))
        turn, unlike = overlap[index] / abs(overlap[index]), []
        for part, energy, own, own_energy in list(
            zip(self.parts, self.energies, one.parts, one.energies, strict=True)
        )[1:]:
            shared = (part @ own[0].conj())[index]
            shared = (shared * turn.conj()).real if np.iscomplexobj(shared) else shared
            unlike.append(np.log1p(-2 * shared / (energy[index] + own_energy + NOISE)))
        theirs = np.log(self.energies[3][index] + self.energies[4][index] + NOISE)
        ours = np.log(one.energies[3] + one.energies[4] + NOISE)
        lively, mean = (theirs + ours) / 2 - np.log(8 * POINTS), np.mean(unlike, axis=0)
        features = [
            *unlike,
            mean * lively,
            mean**2,
            abs(theirs - ours),
            lively,
            lively**2,
            0 * mean + 1,
        ]
        return index, turn, np.column_stack(features)


def _single(part: Any) -> Any:
    return part.astype(np.complex64 if np.iscomplexobj(part) else np.float32)


def survey_pieces(trails: Array) -> tuple[Pieces, Array]:
    """Every piece, walked both ways, and the first row of `trails` in each."""
    firsts = np.flatnonzero(trails[: 1 - POINTS, WALK] == trails[POINTS - 1 :, WALK])
    index = firsts[:, None] + np.arange(POINTS)
    index = np.concatenate([index, index[:, ::-1]])
    position, level = trails[:, X] + 1j * trails[:, Y], trails[:, BX] + 1j * trails[:, BY]
    return Pieces.of(position[index], level[index], trails[index, BZ]), trails[index[:, 0]]
