"""Survey walks as compass readings with labels, and the variations that training sees of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from magloc_ros.heading.compass import COMPASS_S, Compass, Reading
from magloc_ros.heading.networks import WINDOWS, PublishedWindows
from magloc_ros.motion.attitude import YAW_SLIP, YAW_WALK, Attitude
from magloc_ros.motion.levelling import Levelling
from magloc_ros.pipeline import Pipeline
from magloc_ros.samples import Array
from magloc_ros.site.build import Registration

WAVES = 60
SLIP_SIGMA = 0.08  # rad between where a simulated phone points and where it goes


class Labelled(NamedTuple):
    readings: Any  # a Reading of columns
    offset: Array  # from the gyro's raw yaw to the heading; NaN outside the waypoints
    north: Array  # the same for the field alone, everywhere; it differs by a simulated slip
    earth_ut: tuple[float, float]  # north and up


def labelled(registration: Registration) -> list[Labelled]:
    """The label is the direction of travel of each walk as placed between its waypoints."""
    east, north, up = registration.fit.mean_ut.tolist()
    walks = []
    for recording, walk, yaw in zip(
        registration.survey.recordings,
        registration.survey.walks,
        registration.placement.yaw,
        strict=True,
    ):
        pipeline = Pipeline([Levelling(False), Compass()], [Attitude, Reading])
        found = [each for s in recording.samples(pipeline.consumes) for each in pipeline.update(s)]
        raw = np.array([(a.stamp, a.yaw + a.yaw_removed) for a in found if type(a) is Attitude])
        if rows := [each for each in found if type(each) is Reading]:
            readings: Any = Reading._make(map(np.array, zip(*rows, strict=True)))
            ends = walk.stretches.stamp
            offset = np.interp(readings.stamp, ends, yaw - np.interp(ends, *raw.T))
            offset += np.pi / 2 - np.arctan2(north, east)
            inside = (readings.stamp > walk.marks[0, 0]) & (readings.stamp < walk.marks[-1, 0])
            earth = (float(np.hypot(east, north)), up)
            walks.append(Labelled(readings, np.where(inside, offset, np.nan), offset, earth))
    return walks


def elsewhere(walk: Labelled, rng: np.random.Generator) -> Labelled:
    """Perhaps mirrored, at another latitude, and with a stronger or weaker anomaly."""
    r, (north_ut, up_ut) = walk.readings, walk.earth_ut
    if rng.random() < 0.5:  # a mirror image of a field is a field
        mirrored = {name: -getattr(r, name) for name in ("roll", "yaw", "yaw_bias")}
        r = r._replace(horizontal_ut=r.horizontal_ut.conj(), facing=r.facing.conj(), **mirrored)
        walk = walk._replace(offset=np.pi - walk.offset, north=np.pi - walk.north)
    earth = 1j * np.exp(-1j * walk.north)
    strength, dip = rng.uniform(30, 60), rng.uniform(0.2, 1.25)
    gain, hemisphere = np.exp(rng.normal(-0.2, 0.35)), rng.choice([-1, 1])
    level = (r.horizontal_ut - north_ut * earth) * gain + strength * np.cos(dip) * earth
    vertical = (r.vertical_ut - up_ut) * gain + np.sign(up_ut) * strength * np.sin(dip)
    return walk._replace(
        readings=r._replace(horizontal_ut=level, vertical_ut=hemisphere * vertical)
    )


def simulated(walks: Sequence[Labelled], rng: np.random.Generator) -> Labelled:
    """The turns of a few real walks in a row, with pauses, through a random field."""
    parts = [walks[i] for i in rng.integers(len(walks), size=rng.integers(1, 6))]
    turns = np.concatenate([np.diff(w.readings.yaw, prepend=w.readings.yaw[0]) for w in parts])
    r: Any = Reading._make(map(np.concatenate, zip(*(w.readings for w in parts), strict=True)))
    pauses = rng.random(len(turns)) < np.where(np.arange(len(turns)), 0.004, 0.4)
    index = np.repeat(np.arange(len(turns)), 1 + pauses * rng.integers(5, 50, len(turns)))
    new = np.diff(index, prepend=-1) > 0
    yaw, walking = np.cumsum(turns)[index], r.walking[index] * new
    facing = np.exp(1j * (yaw - turns[index] * new / 2))
    path = np.cumsum(facing * walking) * COMPASS_S * rng.uniform(0.7, 1.5)

    # A field with no curl and no divergence, from sources above and below at two depths.
    depth_m = rng.uniform(1, 4) * rng.choice([1.0, rng.uniform(2, 6)], WAVES)
    bearing = np.exp(1j * rng.uniform(0, 2 * np.pi, WAVES))
    phase = np.outer(path, bearing.conj() * rng.gamma(2.0, 1 / depth_m)).real
    waves = np.exp(1j * (phase + rng.uniform(0, 2 * np.pi, WAVES)))
    waves *= rng.uniform(3, 6) * 2 / np.sqrt(WAVES)
    above = rng.choice([-1.0, 1.0], WAVES, p=[share := rng.uniform(0, 0.6), 1 - share])
    noise = rng.normal(0, 0.25, (3, len(path)))
    north_ut, up_ut = parts[0].earth_ut
    count = np.arange(len(path))
    r = Reading._make((
        count * COMPASS_S, 1j * north_ut + waves.real @ bearing + noise[0] + 1j * noise[1],
        up_ut - waves.imag @ above + noise[2], facing, r.pitch[index], r.roll[index], yaw,
        YAW_WALK * COMPASS_S * count + YAW_SLIP * np.cumsum(abs(turns))[index],
        0.0 * count, np.full(len(path), np.inf), walking,
    ))  # fmt: skip
    slip = np.full(len(path), rng.normal(0, SLIP_SIGMA))
    return Labelled(r, slip, 0 * slip, (north_ut, up_ut))


def turned(walk: Labelled, rng: np.random.Generator) -> Labelled:
    """Facing another way through the same field, so that no building's corridors are learned."""
    r, turn = walk.readings, rng.uniform(0, 2 * np.pi)
    return walk._replace(readings=r._replace(yaw=r.yaw + turn, facing=r.facing * np.exp(1j * turn)))


def other_device(walk: Labelled, rng: np.random.Generator) -> Labelled:
    """Switched on later, at another pitch, with another field offset and gyro bias."""
    begin = rng.integers(len(walk.north) // 2 + 1) * (rng.random() < 0.3)
    r: Any = Reading._make(column[begin:] for column in walk.readings)
    ahead, left, up = rng.normal(0, rng.choice([1.0, 3.0, 9.0], p=[0.7, 0.2, 0.1]), 3)
    bias = rng.normal(0, rng.choice([0.001, 0.008, 0.04], p=[0.65, 0.25, 0.1]))
    drift = bias * (r.stamp - r.stamp[0])
    r = r._replace(
        horizontal_ut=(r.horizontal_ut + complex(ahead, left) * r.facing) * np.exp(1j * drift),
        vertical_ut=r.vertical_ut + up,
        facing=r.facing * np.exp(1j * drift),
        yaw=r.yaw + drift,
        yaw_bias=r.yaw_bias + bias * np.isfinite(r.yaw_bias_variance),
        pitch=r.pitch + rng.uniform(-0.2, 1.2) * (rng.random() < 0.5),
        roll=r.roll + rng.normal(0, 0.05),
    )
    return Labelled(r, walk.offset[begin:] - drift, walk.north[begin:] - drift, walk.earth_ut)


def scored(walk: Labelled) -> Any:
    """Which readings have a label, and a direction of travel for it to mean."""
    return np.isfinite(walk.offset) & (walk.readings.walking > 0)


def readings_of(walk: Labelled) -> Iterator[Reading]:
    return map(Reading._make, zip(*(column.tolist() for column in walk.readings), strict=True))


def examples(walks: Sequence[Labelled], form: str, every: int = 1) -> tuple[Any, Any]:
    """Windows as the live stage makes them while walking, and the angle wanted for each."""
    windows, angles = [], []
    for walk in walks:
        maker, wanted = WINDOWS[form](), scored(walk)
        for number, (reading, offset) in enumerate(
            zip(readings_of(walk), walk.offset, strict=True)
        ):
            north = maker.update(reading)
            if (number + len(walk.offset)) % every == 0 and wanted[number]:
                windows.append(maker.window().astype(np.float32))
                published = isinstance(maker, PublishedWindows)
                angles.append(offset + reading.yaw if published else offset - north.offset)
    return np.array(windows), np.array(angles, np.float32)
