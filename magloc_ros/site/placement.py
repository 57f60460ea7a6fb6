"""Places survey walks between their waypoints, by robust least squares over every stretch."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, optimize, sparse
from scipy.ndimage import gaussian_filter1d

from magloc_ros.geometry import Points, wrap
from magloc_ros.motion.stretches import Stretch
from magloc_ros.samples import Array
from magloc_ros.site.character import BIAS_WALK, SCALE_WALK, Gait

X, Y, YAW, BIAS, SCALE = range(5)  # the unknowns at the end of each stretch
COMPASS_SIGMA = 1.5  # rad a stretch: only decides what the waypoints leave open
MARK_YAW_SIGMA = 0.03
TAILS = 4.0  # degrees of freedom of the Student-t that forgives a wrong waypoint or step
STEP_S = 0.6


@dataclass(frozen=True)
class Walk:
    """One recording's stretches, as a Stretch of columns, and its waypoints."""

    stretches: Any
    marks: Array  # t, x, y, yaw
    floors: NDArray[np.intp]  # one a mark

    @classmethod
    def of(cls, stretches: Sequence[Stretch], marks: Array, floors: Sequence[int]) -> Walk:
        columns = Stretch._make(map(np.array, zip(*stretches, strict=True)))
        return cls(columns, marks, np.array(floors))

    def spaced_marks(self) -> Array:
        """At most one mark a metre: between closer ones, and at a stop, there is only jitter."""
        index, _ = self.locate(self.marks[:, 0])
        _, firsts = np.unique(np.cumsum(abs(self.stretches.move))[index] // 1.0, return_index=True)
        return self.marks[np.union1d(firsts, len(self.marks) - 1)]

    def locate(self, stamps: Array) -> tuple[Any, Array]:
        """The stretch that each stamp falls in, and the share of its move made by then."""
        ends = self.stretches.stamp
        index = np.searchsorted(ends, stamps).clip(1, len(ends) - 1)
        moving_s = self.stretches.duration[index].clip(1e-3, 2 * STEP_S)
        return index, (1 - (ends[index] - stamps) / moving_s).clip(0, 1)


@dataclass(frozen=True)
class Placement:
    position: list[Points]  # for each walk, at the end of each stretch
    yaw: list[Array]
    gait: Gait


def place(walks: Sequence[Walk]) -> Placement:
    problem = _Problem(walks)
    noise = np.array([0.5, 1.0, 1.0])
    for _ in range(2):
        for _ in range(4):
            problem.improve(noise)
        noise = problem.likeliest_noise(noise)
    for _ in range(3):
        problem.improve(noise)
    parts = np.split(problem.state, problem.firsts[1:])
    scales = np.array([part[:, SCALE].mean() for part in parts])
    spread = 1.48 * np.median(abs(scales / problem.scale - 1))
    return Placement(
        [part[:, X] + 1j * part[:, Y] for part in parts],
        [part[:, YAW] for part in parts],
        Gait(problem.scale, float(spread), *noise.tolist()),
    )


def _first_guess(walk: Walk) -> Array:
    """Dead reckoning, turned leg by leg to face along the waypoints."""
    s, marks = walk.stretches, walk.spaced_marks()
    yaw = np.cumsum(s.turn - s.yaw_bias[-1] * s.duration)
    path = np.cumsum(s.move * np.exp(1j * yaw))
    index, share = walk.locate(marks[:, 0])
    truth = marks[:, 1] + 1j * marks[:, 2]
    reckoned = np.diff(path[index] * share + path[index - 1] * (1 - share))
    agreement = gaussian_filter1d(np.diff(truth) * reckoned.conj(), 1.5)
    yaw += np.interp(s.stamp, (marks[1:, 0] + marks[:-1, 0]) / 2, np.unwrap(np.angle(agreement)))
    position = np.interp(s.stamp, marks[:, 0], truth)
    bias, scale = np.full_like(yaw, s.yaw_bias[-1]), np.ones_like(yaw)
    return np.column_stack([position.real, position.imag, yaw, bias, scale])


# Residuals, their sigmas, which noise factor scales those, and (node, unknown, derivative) terms.
_Rows = tuple[Array, Any, int, list[tuple[Any, int, Any]]]
_System = list[tuple[Any, Any, Any, int]]
_FIXED, _MARK, _ALONG, _ACROSS = -1, 0, 1, 2


class _Problem:
    """All walks as one chain, so that the normal equations are banded."""

    def __init__(self, walks: Sequence[Walk]) -> None:
        columns = zip(*(walk.stretches for walk in walks), strict=True)
        self.s: Any = Stretch._make(map(np.concatenate, columns))
        self.state = np.concatenate([_first_guess(walk) for walk in walks])
        sizes = np.array([len(walk.stretches.stamp) for walk in walks])
        self.firsts, self.lasts = sizes.cumsum() - sizes, sizes.cumsum() - 1
        self.later = np.delete(np.arange(sizes.sum()), self.firsts)
        self.marks = np.concatenate([walk.marks for walk in walks])
        located = [walk.locate(walk.marks[:, 0]) for walk in walks]
        self.mark_node = np.concatenate(
            [i + n for (i, _), n in zip(located, self.firsts, strict=True)]
        )
        self.mark_share = np.concatenate([share for _, share in located])
        self.scale = 1.0

    def improve(self, noise: Array) -> None:
        system = self._linearised(noise)
        self.state += _solve(system, noise)[0].reshape(-1, 5)
        self.scale = float(np.median(self.state[:, SCALE]))

    def likeliest_noise(self, noise: Array) -> Array:
        """The waypoints' sigma and the factors on the odometry's, by marginal likelihood."""
        system, typical = self._linearised(noise), np.log([0.3, 1.0, 1.0])
        best = optimize.minimize(
            lambda x: _solve(system, np.exp(x))[1] + np.square(x - typical).sum() / 2,
            np.log(noise),
            method="L-BFGS-B",
            bounds=np.log([(0.005, 3.0), (0.3, 4.0), (0.3, 4.0)]),
            options={"ftol": 1e-5, "eps": 1e-3},
        )
        return np.asarray(np.exp(best.x))

    def _linearised(self, noise: Array) -> _System:
        """For each noise factor: banded J'J, J'r, r'r and the number of rows."""
        groups: dict[int, list[tuple[Any, Array]]] = {}
        for residual, sigma, factor, terms in self._rows():
            weight = np.ones(len(residual)) / sigma
            if factor != _FIXED:
                misfit = np.square(residual * weight / noise[factor])
                weight *= np.sqrt((TAILS + 1) / (TAILS + misfit))
            values = np.concatenate([slope * weight for _, _, slope in terms])
            rows = np.tile(np.arange(len(residual)), len(terms))
            unknowns = np.concatenate([5 * node + unknown for node, unknown, _ in terms])
            shape = (len(residual), self.state.size)
            jacobian = sparse.csr_matrix((values, (rows, unknowns)), shape)
            groups.setdefault(factor, []).append((jacobian, residual * weight))
        system = []
        for factor in (_MARK, _ALONG, _ACROSS, _FIXED):
            jacobian = sparse.vstack([j for j, _ in groups[factor]])
            residual = np.concatenate([r for _, r in groups[factor]])
            normal = jacobian.T @ jacobian
            bands = np.array([np.pad(normal.diagonal(k), (0, k)) for k in range(10)])
            system.append((bands, jacobian.T @ residual, residual @ residual, len(residual)))
        return system

    def _rows(self) -> Iterator[_Rows]:
        s, state, k = self.s, self.state, self.later
        position, yaw, bias, scale = state[:, X] + 1j * state[:, Y], *state.T[YAW:]
        back = np.exp(-1j * yaw[k])
        moved = (position[k] - position[k - 1]) * back
        miss = moved - scale[k] * s.move[k]
        slopes = [(k, X, back), (k, Y, 1j * back), (k - 1, X, -back), (k - 1, Y, -1j * back)]
        slopes += [(k, YAW, -1j * scale[k] * s.move[k]), (k, SCALE, -s.move[k])]
        yield miss.real, s.along_variance[k] ** 0.5, _ALONG, [(n, u, d.real) for n, u, d in slopes]
        yield (
            miss.imag,
            s.across_variance[k] ** 0.5,
            _ACROSS,
            [(n, u, d.imag) for n, u, d in slopes],
        )

        dt = s.duration[k]
        miss = yaw[k] - yaw[k - 1] - s.turn[k] + bias[k] * dt
        terms = [(k, YAW, 1), (k - 1, YAW, -1), (k, BIAS, dt)]
        yield miss, np.sqrt(s.turn_variance[k] + 1e-8), _FIXED, terms
        for unknown, walk in (BIAS, BIAS_WALK * dt), (SCALE, SCALE_WALK * abs(s.move[k])):
            change = state[k, unknown] - state[k - 1, unknown]
            yield change, np.sqrt(walk + 1e-10), _FIXED, [(k, unknown, 1), (k - 1, unknown, -1)]

        k = self.lasts
        rested = np.isfinite(s.yaw_bias_variance[k])
        # Most gyros are calibrated; one that shows a bias is then given room.
        miss = bias[k] - s.yaw_bias[k]
        sigma = np.where(rested, s.yaw_bias_variance[k], 0.004**2) + miss**2 / 2
        yield miss, np.sqrt(sigma), _FIXED, [(k, BIAS, 1)]
        yield scale[k] - self.scale, 0.12 * self.scale, _FIXED, [(k, SCALE, 1)]
        yield 0 * miss, 10.0, _FIXED, [(k, YAW, 1)]  # keeps a walk that never moved solvable

        k = np.flatnonzero(np.isfinite(s.field_ut[:, 0]))
        pointing = yaw[k] + np.arctan2(s.field_ut[k, 1], s.field_ut[k, 0])
        north = np.angle(np.exp(1j * pointing).sum())
        yield wrap(pointing - north), COMPASS_SIGMA, _FIXED, [(k, YAW, 1)]

        faced = np.isfinite(self.marks[:, 3])
        k, share = self.mark_node[faced], self.mark_share[faced]
        miss = wrap(yaw[k] * share + yaw[k - 1] * (1 - share) - self.marks[faced, 3])
        sigma = np.hypot(np.hypot(MARK_YAW_SIGMA, s.turn[k] / 2), miss)  # a wild one counts little
        yield miss, sigma, _FIXED, [(k, YAW, share), (k - 1, YAW, 1 - share)]

        k, share = self.mark_node, self.mark_share
        for axis in (X, Y):
            miss = (
                state[k, axis] * share + state[k - 1, axis] * (1 - share) - self.marks[:, 1 + axis]
            )
            yield miss, 1.0, _MARK, [(k, axis, share), (k - 1, axis, 1 - share)]


def _solve(system: _System, noise: Array) -> tuple[Array, float]:
    """The Gauss-Newton step, and the negative log of the marginal likelihood."""
    weights = np.r_[noise, 1.0] ** -2
    bands, gradient, misfit = (
        sum(w * part[i] for w, part in zip(weights, system, strict=True)) for i in range(3)
    )
    factor = linalg.cholesky_banded(bands, lower=True)
    step = -linalg.cho_solve_banded((factor, True), gradient)
    normalisers = sum(part[3] * np.log(w) for w, part in zip(weights, system, strict=True))
    return step, float(misfit + gradient @ step - normalisers) / 2 + np.log(factor[0]).sum()
