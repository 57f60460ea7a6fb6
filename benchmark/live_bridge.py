"""`magloc bridge` with a phone at 100 Hz: its cost, and its delay up to `imu/data`."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable
from itertools import groupby, takewhile
from pathlib import Path
from typing import Any

import numpy as np
from aiohttp import ClientSession, web
from aiohttp.test_utils import RawTestServer, unused_port

from benchmark.live_rig import MAGLOC, TOPICS, cpu_s, head, laps, memory_mb, prepare, row, wait
from magloc_ros.bridge.invitation import token_of
from magloc_ros.nodes.children import quiet_in, started
from magloc_ros.nodes.pacing import Echo
from magloc_ros.nodes.runtime import running
from magloc_ros.samples import Imu, Mag
from magloc_ros.settings import Settings

_SETTLING_S, _DURATION_S = 5.0, 18.0  # at first the bridge waits to see which sensors there are
_NAMES = {  # in Sensor Logger, and in SensorServer
    "acceleration": ("totalacceleration", "accelerometer"),
    "rate": ("gyroscope", "gyroscope"),
    "field_ut": ("magnetometer", "magnetic_field"),
}
Reading = tuple[int, tuple[str, str], tuple[float, ...]]  # nanoseconds, names, values
Send = Callable[[int, list[Reading]], Awaitable[None]]


def bridge(scratch: Path) -> None:
    head("Bridge", "CPU", "Peak memory", "p50", "p90", "p99", "Samples lost")
    asyncio.run(_sensor_logger(scratch))
    asyncio.run(_sensor_server(scratch))


async def _sensor_logger(scratch: Path) -> None:
    port, token = unused_port(), token_of(scratch / "live-bridge")

    async def push(number: int, readings: list[Reading]) -> None:
        payload = [
            {"name": name, "time": stamp, "values": dict(zip("xyz", values, strict=True))}
            for stamp, (name, _), values in readings
        ]
        body = {"messageId": number, "sessionId": "s", "deviceId": "d", "payload": payload}
        (await client.post(f"http://127.0.0.1:{port}/{token}/push", json=body)).release()

    async with ClientSession(raise_for_status=True) as client:
        await _measure("Sensor Logger, 5 pushes a second", scratch, push, 0.2, "--port", port)


async def _sensor_server(scratch: Path) -> None:
    socket = web.WebSocketResponse()

    async def connect(request: Any) -> web.WebSocketResponse:
        await socket.prepare(request)
        async for _ in socket:
            pass
        return socket

    async def send(_: int, readings: list[Reading]) -> None:
        for stamp, (_, name), values in readings:
            event = {"type": f"android.sensor.{name}", "values": values, "timestamp": stamp}
            await socket.send_json(event)

    async with RawTestServer(connect) as phone:
        options = "--port", 0, "--sensorserver", f"127.0.0.1:{phone.port}"
        await _measure("SensorServer", scratch, send, 1e-3, *options)


async def _measure(label: str, scratch: Path, send: Send, period_s: float, *options: Any) -> None:
    """The page's own localizer runs too. A sample is known again by its acceleration."""
    words = [scratch / "live-bridge", "--site", prepare(scratch)[0], *options, *quiet_in("bridge")]
    sent, heard, topic = {}, {}, TOPICS[Imu]
    with (
        running("listener", quiet_in("bridge")) as ros,
        started({"bridge": [*MAGLOC, "bridge", *map(str, words)]}) as children,
    ):

        def hear(data: bytes) -> None:
            heard[topic.read(data).acceleration] = time.monotonic()

        topic.subscribe(ros.node, Settings(), hear)
        Echo(ros.node)
        wait(ros, lambda: ros.node.count_publishers("/bridge/imu/data"))
        listening = asyncio.create_task(asyncio.to_thread(ros.spin, timeout_s=_DURATION_S + 4))
        await asyncio.sleep(3)  # for the server to start
        meter, began = None, time.monotonic()
        for number, batch in enumerate(_batches(period_s)):
            await asyncio.sleep(began + batch[-1].stamp - time.monotonic())
            if batch[-1].stamp > _SETTLING_S:
                meter = meter or (time.monotonic(), cpu_s(children.values()))
                imus = (s for s in batch if type(s) is Imu and s.stamp < _DURATION_S - 1)
                sent |= dict.fromkeys((each.acceleration for each in imus), time.monotonic())
            await send(number, [reading for each in batch for reading in _readings(each)])
        share = (cpu_s(children.values()) - meter[1]) / (time.monotonic() - meter[0])
        await listening
        delays = [1e3 * (heard[key] - at) for key, at in sent.items() if key in heard]
        times = (f"{each:.1f} ms" for each in np.percentile(delays, [50, 90, 99]))
        peak = f"{memory_mb(children['bridge']):.0f} MB"
        row(label, f"{share:.1%}", peak, *times, len(sent) - len(delays))


def _batches(period_s: float) -> list[list[Imu | Mag]]:
    samples = takewhile(lambda sample: sample.stamp < _DURATION_S, laps(1).samples())
    return [list(batch) for _, batch in groupby(samples, lambda sample: sample.stamp // period_s)]


def _readings(sample: Imu | Mag) -> list[Reading]:
    stamp, *vectors = sample._asdict().items()
    return [(round(stamp[1] * 1e9) + 10**12, _NAMES[name], values) for name, values in vectors]
