"""HTTP straight into an ingress replica, for `newsprism serve`.

On one machine Serve's proxy has nothing to route, and its hop costs more than profiling an article.
Serve's own direct ingress gives each replica another port, and the HAProxy that joins them cannot
be kept on loopback. Here the replicas share one port, and the kernel deals out the connections.
"""

import asyncio
import socket
from functools import partial
from typing import Any

import uvicorn
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from newsprism.serve_deploy.edge import Edge

_OPTIONS: dict[str, Any] = {
    "lifespan": "off",  # Serve runs it
    "ws": "none",
    "timeout_keep_alive": 90,  # as in Serve's proxy
    "log_config": None,
    "access_log": False,
}
# uvloop accepts one connection on each socket in a turn of its loop, and a busy turn is long. With
# one socket, a caller would wait for seconds behind another's thousand connections.
_SOCKETS = 64


class Listener:
    def __init__(self, app: ASGIApp, address: tuple[str, int], open_calls: int) -> None:
        family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        port = socket.create_server(address, family=family, reuse_port=True)
        port.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        edge = Edge(partial(_until_hang_up, app), open_calls)
        self._server = uvicorn.Server(uvicorn.Config(edge, **_OPTIONS))
        copies = [port.dup() for _ in range(_SOCKETS - 1)]
        self._serving = asyncio.create_task(self._server.serve([port, *copies]))

    async def close(self) -> None:
        """Take no more requests, and return once those in progress are answered."""
        self._server.should_exit = True
        await self._serving


async def _until_hang_up(app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
    """Cancels a request whose caller has gone, as the proxy would."""
    uploaded = asyncio.Event()

    async def receive_body() -> Message:
        message = await receive()
        if not message.get("more_body"):
            uploaded.set()
        return message

    async def watch() -> None:
        await uploaded.wait()
        await receive()  # after the body, only a disconnect is left
        answering.cancel()

    answering = asyncio.ensure_future(app(scope, receive_body, send))
    watching = asyncio.create_task(watch())
    await asyncio.wait([answering])
    watching.cancel()
    if not answering.cancelled():
        answering.result()
