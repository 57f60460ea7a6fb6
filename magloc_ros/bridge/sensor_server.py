"""A client of the SensorServer app (github.com/umer0586/SensorServer)."""

from __future__ import annotations

import asyncio
import json
from collections import defaultdict
from collections.abc import Callable
from itertools import count
from typing import Any

import aiohttp
from yarl import URL

from magloc_ros.bridge.batch import Batch, tables_of
from magloc_ros.bridge.inputs import JSON_FAULTS
from magloc_ros.errors import MaglocError

# Android's accelerometer has gravity in it, as Sensor Logger's total acceleration does.
_SENSORS = {
    "android.sensor.accelerometer": "totalacceleration",
    "android.sensor.gyroscope": "gyroscope",
    "android.sensor.magnetic_field": "magnetometer",
}
_DEFAULT_PORT = 8080
_BATCH_S = 0.05
_RETRY_S = 1.0
_PATIENCE_S = 10.0
_LARGEST_EVENT_BYTES = 10_000


def url_of(address: str) -> URL:
    """`address` is HOST or HOST:PORT, with or without the ws:// that the app shows."""
    try:
        url = URL(f"ws://{address.removeprefix('ws://')}")
        if not url.host or url.path != "/":
            raise ValueError
        url = url.with_port(url.explicit_port or _DEFAULT_PORT)
    except ValueError:
        raise MaglocError(f"{address}: is not HOST or HOST:PORT") from None
    return url.with_path("/sensors/connect").with_query(types=json.dumps([*_SENSORS]))


async def follow(
    url: URL, receive: Callable[[Batch], object], fault: Callable[[str], None]
) -> None:
    """Stay connected for ever. `fault` gets what is wrong, and "" when nothing is."""
    name = f"SensorServer at {url.host}:{url.port}"

    def flowing(batch: Batch) -> None:
        fault("")
        receive(batch)

    timeout = aiohttp.ClientTimeout(total=_PATIENCE_S)
    async with aiohttp.ClientSession(timeout=timeout) as client:
        for session in count():
            try:
                async with client.ws_connect(
                    url, heartbeat=_PATIENCE_S, max_msg_size=_LARGEST_EVENT_BYTES
                ) as socket:
                    reason = await _read(socket, Batch(name, str(session), 0, {}), flowing)
                fault(f"{name} closed the connection{f' ({reason})' * bool(reason)}; trying again.")
            except (aiohttp.ClientError, TimeoutError):
                fault(f"{name} does not answer; start it in the app, and check the address.")
            except MaglocError as error:
                fault(f"{name}: {error}")
            await asyncio.sleep(_RETRY_S)


async def _read(
    socket: aiohttp.ClientWebSocketResponse, batch: Batch, receive: Callable[[Batch], object]
) -> str:
    """Gives the reason for closing. Events are gathered, since one at a time is costly."""
    readings: dict[str, list[tuple[Any, ...]]] = defaultdict(list)
    first = None
    while (message := await socket.receive()).type is aiohttp.WSMsgType.TEXT:
        try:
            event = message.json()
            stamp, (x, y, z) = event["timestamp"] / 1e9, map(float, event["values"])
            readings[_SENSORS[event["type"]]].append((stamp, x, y, z))
        except JSON_FAULTS as error:
            raise MaglocError("it sent something other than a sensor's event") from error
        first = stamp if first is None else first
        if abs(stamp - first) >= _BATCH_S:
            receive(batch._replace(tables=tables_of(readings)))
            batch, first = batch._replace(number=batch.number + 1), None
            readings.clear()
    return f"{socket.close_code}: {str(message.extra)[:100]!r}" if message.extra else ""
