"""Recordings in the forms that phones send, and a bridge to send them to."""

import asyncio
import http.client
import json
import threading
from contextlib import contextmanager
from itertools import pairwise
from urllib.parse import urlsplit

import numpy as np
from aiohttp import web

from magloc_ros.bridge.bridge import Bridge
from magloc_ros.bridge.serving import serving
from magloc_ros.settings import Settings

EPOCH_S = 1_700_000_000
TOKEN = "0123456789abcdef01234567"
PATIENCE_S = 60  # only a failing test waits this long


def sensor_tables(recording, form):
    """As Sensor Logger names them. The forms are android, ios, ios-raw and ios-standardised."""
    imu = recording.imu
    t, total = imu[:, :1], imu[:, 1:4]
    gravity = 9.80665 * total / np.linalg.norm(total, axis=1, keepdims=True)
    sign = -1 if form in ("ios", "ios-raw") else 1
    tables = {
        "accelerometer": np.hstack([t, sign * (total - gravity)]),
        "gravity": np.hstack([t, sign * gravity]),
        "gyroscope": imu[:, [0, 4, 5, 6]],
        "magnetometer": recording.mag,
    }
    if form == "android":
        tables["totalacceleration"] = imu[:, :4]
    if form == "ios-raw":
        tables["accelerometeruncalibrated"] = np.hstack([t, -total / 9.80665])
    return tables


def pushes(recording, form="android", period_s=0.25, *, device="a", session="s", without=()):
    """The body of each push, with `end`, the recording's time at which it was sent."""
    tables = sensor_tables(recording, form)
    stamps = np.r_[recording.imu[:, 0], recording.mag[:, 0]]
    edges = np.arange(stamps.min(), stamps.max() + period_s, period_s)
    bodies = []
    for number, (begin, end) in enumerate(pairwise(edges.tolist())):
        payload = [
            {"name": name, "time": nanoseconds(t), "values": {"z": z, "y": y, "x": x}}
            for name, rows in tables.items()
            if name not in without
            for t, x, y, z in rows[(rows[:, 0] >= begin) & (rows[:, 0] < end)].tolist()
        ]
        names = {"messageId": number, "sessionId": session, "deviceId": device}
        bodies.append({**names, "payload": payload, "end": end})
    return bodies


def nanoseconds(stamp):
    return EPOCH_S * 10**9 + round(stamp * 1e9)


def shuffled_runs(bodies, length=4):
    rng = np.random.default_rng(0)
    runs = (bodies[i : i + length] for i in range(0, len(bodies), length))
    return [[run[i] for i in rng.permutation(len(run))] for run in runs]


def events(recording):
    """SensorServer's messages, each after its time in the recording."""
    tables = {
        "accelerometer": recording.imu[:, :4],
        "gyroscope": recording.imu[:, [0, 4, 5, 6]],
        "magnetic_field": recording.mag,
    }
    found = sorted((row, name) for name, rows in tables.items() for row in rows.tolist())
    return [
        (t, {"type": f"android.sensor.{name}", "values": xyz, "timestamp": round((t + 5e4) * 1e9)})
        for (t, *xyz), name in found
    ]


def call(url, body=None, headers=None):
    """The status and text of the answer. A body that is not bytes goes as JSON."""
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=PATIENCE_S)
    data = json.dumps(body) if isinstance(body, dict | list) else body
    target = url.partition(parts.netloc)[2]
    try:
        connection.request("GET" if body is None else "POST", target, data, headers or {})
        answer = connection.getresponse()
        return answer.status, answer.read().decode(errors="replace")
    finally:
        connection.close()


def until(condition):
    for _ in range(PATIENCE_S * 50):
        if result := condition():
            return result
        threading.Event().wait(0.02)
    raise AssertionError("gave up waiting")


@contextmanager
def in_thread(context):
    """Holds an asynchronous context open on a loop of its own; gives its value and the loop."""
    loop, stop = asyncio.new_event_loop(), asyncio.Event()
    thread = threading.Thread(target=loop.run_forever)
    entered = []

    async def hold():
        async with context as value:
            entered.append(value)
            await stop.wait()

    thread.start()
    held = asyncio.run_coroutine_threadsafe(hold(), loop)
    try:
        until(lambda: entered or held.done())
        yield entered[0] if entered else held.result(), loop
    finally:
        loop.call_soon_threadsafe(stop.set)
        try:
            held.result(PATIENCE_S)
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            for task in asyncio.all_tasks(loop):
                task.cancel()
                loop.run_until_complete(asyncio.wait([task]))
            loop.close()


class Served:
    """A bridge over HTTP, whose clock moves only when the test moves it."""

    def __init__(self, folder, **options):
        self.folder, self.now = folder, 1000.0
        self.published = {}
        self.bridge = Bridge(folder, Settings(), now=lambda: self.now, **options)
        self.bridge.outlet = self

    def publish(self, namespace, samples):
        earlier = self.published.get(namespace)
        self.published[namespace] = earlier.followed_by(samples) if earlier else samples

    def restart(self, namespace, start):
        self.start = start

    def call(self, path, body=None, headers=None):
        return call(self.url + path, body, headers)

    def get(self, view):
        return json.loads(self.call(view)[1])

    def push(self, bodies, path="push", delay_s=0.0):
        """Each arrives `delay_s` after it was sent; gives the last answer."""
        for body in bodies:
            self.now = max(self.now, 1000 + body["end"] + delay_s)
            answer = self.call(path, body)
        return answer

    def tap(self, x, y, at, floor="1"):
        self.now = max(self.now, 1000 + at)
        mark = {"phone": "phone", "floor": floor, "x": x, "y": y, "moment": 1000 + at}
        return self.call("mark", mark)


@contextmanager
def served(folder, sensor_servers=(), **options):
    app = Served(folder, **options)
    with in_thread(serving(app.bridge, TOKEN, "127.0.0.1", 0, sensor_servers)) as (port, _):
        app.url = f"http://127.0.0.1:{port}/{TOKEN}/"
        yield app


class SensorServer:
    """The app's side of the WebSocket."""

    def __init__(self):
        self.sockets, self.asked = [], None

    async def __aenter__(self):
        app = web.Application()
        app.router.add_get("/sensors/connect", self._connect)
        self._runner = web.AppRunner(app, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.address = f"127.0.0.1:{self._runner.addresses[0][1]}"
        self._loop = asyncio.get_running_loop()
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    async def _connect(self, request):
        self.asked = json.loads(request.query["types"])
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        self.sockets.append(socket)
        async for _ in socket:
            pass
        return socket

    def send(self, timed_events):
        async def send_all():
            for _, event in timed_events:
                await self.sockets[-1].send_json(event)

        self._run(send_all())

    def close(self, code, reason):
        self._run(self.sockets[-1].close(code=code, message=reason))

    def _run(self, work):
        asyncio.run_coroutine_threadsafe(work, self._loop).result(PATIENCE_S)
