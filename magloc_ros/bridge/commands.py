"""What the page can ask for. Each takes the bridge and the request's JSON object."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from magloc_ros.bridge.bridge import Bridge
from magloc_ros.bridge.inputs import floor_name, number
from magloc_ros.bridge.phone import Phone
from magloc_ros.errors import MaglocError
from magloc_ros.recordings.points import Point
from magloc_ros.samples import Start

Given = Mapping[str, Any]
_TAP_SIGMA_M = 1.0


def check_plan_is_unused(bridge: Bridge, floor: str) -> None:
    plan = bridge.plans.floors.get(floor)
    if plan and plan.width_m and any(floor in w.floors for w in bridge.survey.walks.values()):
        raise MaglocError("this floor's walks were marked on the present plan; remove them first")


def _phone(bridge: Bridge, given: Given) -> Phone:
    phone = bridge.phone_named(given.get("phone"))
    phone.floor = floor_name(given.get("floor"))
    return phone


def _place(given: Given) -> tuple[float, float]:
    return round(number(given.get("x"), "x"), 3), round(number(given.get("y"), "y"), 3)


def _scale(bridge: Bridge, given: Given) -> None:
    check_plan_is_unused(bridge, floor := floor_name(given.get("floor")))
    apart, metres = (number(given.get(key), "the distance") for key in ("apart", "metres"))
    bridge.plans.scale(floor, apart, metres)


def _mark(bridge: Bridge, given: Given) -> None:
    moment = number(given.get("moment"), "the moment", 1e11)
    _phone(bridge, given).mark(Point(*_place(given)), moment, bridge.now())


def _start(bridge: Bridge, given: Given) -> None:
    bridge.restart(_phone(bridge, given), Start(*_place(given), position_sigma=_TAP_SIGMA_M))


COMMANDS: dict[str, Callable[[Bridge, Given], object]] = {
    "scale": _scale,
    "floor": _phone,
    "mark": _mark,
    "undo": lambda bridge, given: _phone(bridge, given).surveyor.undo(),
    "end": lambda bridge, given: _phone(bridge, given).surveyor.end(),
    "remove": lambda bridge, given: bridge.survey.remove(str(given.get("walk"))),
    "build": lambda bridge, _: bridge.build(),
    "start": _start,
    "search": lambda bridge, given: bridge.restart(_phone(bridge, given), None),
}
