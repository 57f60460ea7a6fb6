"""The life of the bridge's process."""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from aiohttp import web
from yarl import URL

from magloc_ros.bridge import sensor_server
from magloc_ros.bridge.bridge import Bridge
from magloc_ros.bridge.server import application
from magloc_ros.errors import MaglocError

Job = Callable[[], Coroutine[Any, Any, None]]
_TICK_S = 0.25


@asynccontextmanager
async def serving(
    bridge: Bridge,
    token: str,
    listen: str,
    port: int,
    sensor_servers: Sequence[URL] = (),
    jobs: Sequence[Job] = (),
) -> AsyncIterator[int]:
    """Gives the port, which for 0 is any free one. `jobs` run for as long as the server."""
    # An access log would hold the token.
    runner = web.AppRunner(application(bridge, token), access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, listen, port).start()
        except OSError as error:
            cause = os.strerror(error.errno or 0)
            raise MaglocError(f"cannot listen on {listen}, port {port}: {cause}") from error
        async with asyncio.TaskGroup() as group:
            work = [_tick(bridge), *(job() for job in jobs)]
            for url in sensor_servers:
                fault = partial(bridge.faults.__setitem__, str(url))
                work.append(sensor_server.follow(url, bridge.receive, fault))
            tasks = [group.create_task(each) for each in work]
            yield runner.addresses[0][1]
            for task in tasks:
                task.cancel()
    finally:
        await runner.cleanup()
        await bridge.close()


async def _tick(bridge: Bridge) -> None:
    while True:
        bridge.tick()
        await asyncio.sleep(_TICK_S)
