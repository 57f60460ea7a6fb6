"""Sensor Logger's HTTP push, after PUSHING.md in github.com/tszheichoi/awesome-sensor-logger."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from magloc_ros.bridge.batch import Batch, tables_of
from magloc_ros.bridge.inputs import JSON_FAULTS
from magloc_ros.bridge.limits import MAX_ANNOTATIONS
from magloc_ros.errors import MaglocError
from magloc_ros.recordings.sensor_logger_signals import SENSORS

SHOWN_ON_PHONE = 499  # the app shows this answer's text, once a recording
_LONGEST_TEXT = 200


def read_push(body: Any) -> Batch:
    readings: dict[str, list[tuple[Any, ...]]] = defaultdict(list)
    notes = []
    try:
        for entry in body["payload"]:
            if (name := entry.get("name")) in SENSORS:
                values = entry["values"]
                readings[name].append((entry["time"] / 1e9, values["x"], values["y"], values["z"]))
            elif name == "annotation":
                notes.append((entry["time"] / 1e9, str(entry["values"]["text"])[:_LONGEST_TEXT]))
        if len(notes) > MAX_ANNOTATIONS:
            raise MaglocError(f"a push may hold at most {MAX_ANNOTATIONS} annotations")
        # The app's test of the address need not have all that a recording's batch has.
        device, session = (str(body.get(k))[:_LONGEST_TEXT] for k in ("deviceId", "sessionId"))
        number = int(body["messageId"] if readings else body.get("messageId", 0))
        return Batch(device, session, number, tables_of(readings), notes)
    except JSON_FAULTS as error:
        raise MaglocError(
            "this is not a Sensor Logger push, which has a messageId, and a payload of "
            "entries with name, time and values"
        ) from error
