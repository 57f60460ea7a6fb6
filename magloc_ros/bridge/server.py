"""The bridge over HTTP. Every address begins with the token."""

from __future__ import annotations

import asyncio
import json
import secrets
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from magloc_ros.bridge import limits, views
from magloc_ros.bridge.bridge import Bridge
from magloc_ros.bridge.commands import COMMANDS, check_plan_is_unused
from magloc_ros.bridge.inputs import floor_name, namespace_name
from magloc_ros.bridge.plans import read_plan
from magloc_ros.bridge.sensor_logger import SHOWN_ON_PHONE, read_push
from magloc_ros.errors import MaglocError

_PAGE = Path(__file__).with_name("page")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_EMPTY_BATCHES = 5  # more than the app's test, or sensors that are slow to start, explain


def application(bridge: Bridge, token: str) -> web.Application:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        given = request.path.removeprefix("/").partition("/")[0]
        if not secrets.compare_digest(given.encode(errors="replace"), token.encode()):
            return web.Response(status=403, text="Use the address that `magloc bridge` printed.")
        try:
            return await handler(request)
        except MaglocError as error:
            return web.Response(status=400, text=str(error))

    async def protect(_: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(_HEADERS)

    async def to_page(_: web.Request) -> web.Response:
        raise web.HTTPFound(f"/{token}/")

    app, handlers = web.Application(middlewares=[guard]), _Handlers(bridge)
    app.on_response_prepare.append(protect)
    app.add_routes(
        [
            web.get(f"/{token}", to_page),
            web.get(f"/{token}/", handlers.page),
            web.get(f"/{token}/page/{{name}}", handlers.page),
            web.get(f"/{token}/plans/{{name}}", handlers.picture),
            web.get(f"/{token}/{{view:state|layout|mapped}}", handlers.view),
            web.post(f"/{token}/push", handlers.push),
            web.post(f"/{token}/push/{{name}}", handlers.push),
            web.post(f"/{token}/plan", handlers.plan),
            web.post(f"/{token}/{{command:{'|'.join(COMMANDS)}}}", handlers.command),
        ]
    )
    return app


class _Handlers:
    def __init__(self, bridge: Bridge) -> None:
        self._bridge = bridge
        self._files = {file.name: file for file in _PAGE.iterdir()}
        self._one_picture = asyncio.Lock()

    async def page(self, request: web.Request) -> web.StreamResponse:
        if file := self._files.get(request.match_info.get("name", "index.html")):
            return web.FileResponse(file)
        raise web.HTTPNotFound

    async def picture(self, request: web.Request) -> web.StreamResponse:
        if (name := request.match_info["name"]) in self._bridge.plans.pictures():
            return web.FileResponse(self._bridge.plans.folder / name)
        raise web.HTTPNotFound

    async def view(self, request: web.Request) -> web.Response:
        if (name := request.match_info["view"]) == "mapped":
            return web.json_response(await asyncio.to_thread(views.mapped, self._bridge.site))
        return web.json_response((views.state if name == "state" else views.layout)(self._bridge))

    async def push(self, request: web.Request) -> web.Response:
        batch = read_push(await _json(request, limits.MAX_PUSH_BYTES))
        try:
            name = request.match_info.get("name")
            phone = self._bridge.receive(batch, namespace_name(name) if name else None)
            faults = [*phone.stream.faults()] if phone and batch.tables else []
        except MaglocError as error:
            return web.Response(status=SHOWN_ON_PHONE, text=str(error))
        if phone is None and batch.number > _EMPTY_BATCHES:
            faults = ["Switch on Accelerometer, Gravity, Gyroscope and Magnetometer."]
        return web.Response(status=SHOWN_ON_PHONE if faults else 200, text=" ".join(faults) or "OK")

    async def plan(self, request: web.Request) -> web.Response:
        """The body is the picture. A ROS map's YAML is short, and comes in the query."""
        floor, map_yaml = floor_name(request.query.get("floor")), request.query.get("yaml")
        check_plan_is_unused(self._bridge, floor)
        picture = await _body(request, limits.MAX_PICTURE_BYTES)
        async with self._one_picture:
            plan, png = await asyncio.to_thread(read_plan, picture, map_yaml)
        self._bridge.plans.put(floor, plan, png)
        return web.Response(text="OK")

    async def command(self, request: web.Request) -> web.Response:
        given = await _json(request, limits.MAX_COMMAND_BYTES)
        COMMANDS[request.match_info["command"]](self._bridge, given)
        return web.Response(text="OK")


async def _body(request: web.Request, limit: int) -> bytes:
    body = bytearray()
    while (request.content_length or 0) <= limit >= len(body):
        if not (chunk := await request.content.read(2**16)):
            return bytes(body)
        body += chunk
    raise web.HTTPRequestEntityTooLarge(
        limit, len(body), text=f"that is over the limit of {limit / 1e6:g} MB"
    )


async def _json(request: web.Request, limit: int) -> dict[str, Any]:
    try:
        given = json.loads(await _body(request, limit))
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise MaglocError("the body is not a JSON object")
    return given
