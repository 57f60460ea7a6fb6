"""The bridge as the page reads it."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

import numpy as np

from magloc_ros.bridge.bridge import Bridge
from magloc_ros.bridge.phone import Phone
from magloc_ros.samples import Pose
from magloc_ros.site.site import Site

_FINEST_CELL_M = 0.5
_MOST_CELLS = 20_000


def state(bridge: Bridge) -> dict[str, Any]:
    """Small, and asked for several times a second. `version` changes when `layout` does."""
    now = bridge.now()
    return {
        "now": now,
        "version": hash((bridge.survey.version, bridge.builds, repr(bridge.plans.floors))) % 2**31,
        "phones": [_phone(phone, now) for phone in bridge.phones.values()],
        "problems": [*filter(None, bridge.faults.values())],
        "building": bridge.is_building,
        "builds": bridge.builds,
        "buildFault": bridge.build_fault,
    }


def layout(bridge: Bridge) -> dict[str, Any]:
    return {
        "floors": bridge.floors,
        "plans": [asdict(plan) | {"floor": floor} for floor, plan in bridge.plans.floors.items()],
        "walks": [
            {"name": name, "floor": marks.floors[0], "marks": marks.rows[:, 1:3].tolist()}
            for name, marks in bridge.survey.walks.items()
            if marks
        ],
        "hasSite": bridge.site is not None,
    }


def mapped(site: Site | None) -> list[dict[str, Any]]:
    """For each floor, the centres of the squares on which a phone can be located."""
    if site is None:
        return []
    nodes, floors = site.field.surveyed()
    cell_m = max(_FINEST_CELL_M, site.field.cell_m * max(1, np.sqrt(len(nodes) / _MOST_CELLS)))
    found = []
    for index, floor in enumerate(site.floors):
        cells = np.unique(np.round(nodes[floors == index] / cell_m)) * cell_m
        centres = np.column_stack([cells.real, cells.imag]).round(3).tolist()
        found.append({"floor": floor, "size": float(cell_m), "centres": centres})
    return found


def _phone(phone: Phone, now: float) -> dict[str, Any]:
    return {
        "name": phone.name,
        "live": phone.is_live(now),
        "rates": phone.stream.rates_hz(),
        "signInferred": phone.stream.sign_is_inferred,
        "problems": phone.problems(now),
        "walk": phone.surveyor.current,
        "pose": _pose(pose) if phone.tracker and (pose := phone.tracker.pose) else None,
    }


def _pose(pose: Pose) -> dict[str, Any]:
    (var_x, cov_xy), (_, var_y) = pose.covariance[:2, :2].tolist()
    numbers = {name: float(getattr(pose, name)) for name in ("stamp", "x", "y", "yaw")}
    return numbers | {
        "covariance": [var_x, cov_xy, var_y],
        "state": pose.state,
        "floor": pose.floor,
    }
