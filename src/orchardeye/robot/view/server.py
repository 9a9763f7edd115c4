"""Serves the newest scene to whoever asks, on a thread beside the robot's loop."""

import asyncio
import json
import logging
import time
from base64 import b64encode
from collections import deque
from hashlib import sha256
from importlib.resources import files
from threading import Thread
from typing import NamedTuple, Self

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from orchardeye.robot.frame import Frame
from orchardeye.robot.scene import Scene
from orchardeye.robot.view.access import DEFAULT_PORT, Access
from orchardeye.robot.view.snapshot import snapshot

log = logging.getLogger(__name__)

DEFAULT_ADDRESS = f"127.0.0.1:{DEFAULT_PORT}"
_SHORTEST_INTERVAL_S = 0.1
_CORE_SHARE = 0.1
"""The most of one core that drawing takes, however many are looking."""
_LONG_POLL_S = 0.5
_RATE_FRAMES = 30
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class _Shown(NamedTuple):
    frame: Frame
    scene: Scene
    times: tuple[float, ...]
    """When this scene and the few before it were shown."""


class LiveView:
    """`with LiveView() as view: view.show(frame, scene)`. Nothing is drawn unless someone looks."""

    def __init__(self, address: str | None = None, token: str | None = None):
        self._access = Access(address or DEFAULT_ADDRESS, token)
        self._times: deque[float] = deque(maxlen=_RATE_FRAMES)
        self._shown: _Shown | None = None
        self._drawn: dict[bool, tuple[float, bytes]] = {}
        """For each layer, when its scene was shown, and its JSON."""
        self._draw_after = 0.0
        self._page, self._policy = _page()

    @property
    def url(self) -> str:
        """The link to open, with the token if there is one."""
        return self._access.url

    def show(self, frame: Frame, scene: Scene) -> None:
        """Offer a scene. This never waits."""
        self._times.append(time.monotonic())
        self._shown = _Shown(frame, scene, tuple(self._times))

    def __enter__(self) -> Self:
        listener = self._access.listen()
        app = Starlette(routes=[Route("/", self._get_page), Route("/scene", self._get_scene)])
        self._server = uvicorn.Server(
            uvicorn.Config(
                app,
                log_config=None,
                log_level="error",
                access_log=False,  # It would hold the token.
                lifespan="off",
                ws="none",
                limit_concurrency=64,
            )
        )
        self._thread = Thread(
            target=self._server.run, args=([listener],), name="orchardeye-view", daemon=True
        )
        self._thread.start()
        log.info("view: %s", self.url)
        return self

    def __exit__(self, *_: object) -> None:
        self._server.should_exit = True
        self._thread.join(_LONG_POLL_S + 0.5)
        self._server.force_exit = True  # A viewer that has stopped reading is not waited for.

    def _refusal(self, request: Request) -> Response | None:
        token = request.query_params.get("token", "")
        if self._access.admits(request.headers.get("host", ""), token):
            return None
        return PlainTextResponse("Open the whole link that orchardeye printed.", 403, _HEADERS)

    async def _get_page(self, request: Request) -> Response:
        headers = _HEADERS | {"Content-Security-Policy": self._policy}
        return self._refusal(request) or HTMLResponse(self._page, headers=headers)

    async def _get_scene(self, request: Request) -> Response:
        """The scene, once it is another than the one whose ETag is `after`; else no content."""
        if refusal := self._refusal(request):
            return refusal
        depth_layer = request.query_params.get("layer") == "depth"
        deadline = time.monotonic() + _LONG_POLL_S
        while time.monotonic() < deadline and not self._server.should_exit:
            shown_at, body = self._draw(depth_layer)
            tag = f'"{shown_at}-{depth_layer}"'
            if body and tag != request.query_params.get("after"):
                headers = _HEADERS | {"ETag": tag, "Age": str(int(time.monotonic() - shown_at))}
                return Response(body, headers=headers, media_type="application/json")
            await asyncio.sleep(0.02)
        return Response(status_code=204, headers=_HEADERS)

    def _draw(self, depth_layer: bool) -> tuple[float, bytes]:
        """The layer's latest drawing, renewed when there is a new scene and time to spare."""
        shown, start = self._shown, time.monotonic()
        drawn = self._drawn.get(depth_layer, (0.0, b""))
        if shown is None or shown.times[-1] == drawn[0]:
            return drawn
        if start < self._draw_after:
            return drawn if start - drawn[0] < _LONG_POLL_S else (0.0, b"")
        frame, scene, times = shown
        rate = (len(times) - 1) / (times[-1] - times[0]) if times[-1] > times[0] else None
        used = time.thread_time()
        content = snapshot(frame, scene, depth_layer) | {"rate": rate}
        self._drawn[depth_layer] = times[-1], json.dumps(content, separators=(",", ":")).encode()
        # Capped, because the first drawing may also compile its kernels.
        rest_s = min(1.0, (time.thread_time() - used) / _CORE_SHARE)
        self._draw_after = start + max(_SHORTEST_INTERVAL_S, rest_s)
        return self._drawn[depth_layer]


def _page() -> tuple[str, str]:
    """The page as one file, so that one token opens it, and a policy that allows only its code."""
    page, policy = _asset("page.html"), "default-src 'none'; img-src data:; connect-src 'self'"
    for tag, name in ("style", "page.css"), ("script", "page.js"):
        code = _asset(name)
        page = page.replace(f"<{tag}></{tag}>", f"<{tag}>{code}</{tag}>")
        policy += f"; {tag}-src 'sha256-{b64encode(sha256(code.encode()).digest()).decode()}'"
    return page, f"{policy}; frame-ancestors 'none'"


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")
