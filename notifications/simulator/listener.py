"""An HTTP server on a loopback port, which can go down and come back on the same port."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from typing import Self

from aiohttp import web

HOST = "127.0.0.1"


class Listener:
    def __init__(self, port: int = 0) -> None:
        self.port = port
        self._listening: asyncio.Server | None = None

    async def __aenter__(self) -> Self:
        self._bind()
        return self

    async def __aexit__(self, *_: object) -> None:
        self.refuse()
        self._socket.close()

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    def _bind(self) -> None:
        self._socket = socket.socket()
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            self._socket.bind((HOST, self.port))
        except OSError:
            self._socket.close()
            raise
        self.port = self._socket.getsockname()[1]

    async def serve(self, handle: Callable[[web.BaseRequest], Awaitable[web.Response]]) -> None:
        if not self._listening:
            self._server = web.Server(handle, handler_cancellation=True, access_log=None)
            loop = asyncio.get_running_loop()
            self._listening = await loop.create_server(self._server, sock=self._socket, backlog=1024)

    def refuse(self) -> None:
        """Drop every connection and refuse new ones. The port stays bound, so nothing else is given it."""
        if self._listening:
            self._listening.close()
            self._listening = None
            self._socket.close()
            for connection in self._server.connections:
                if connection.transport:
                    connection.transport.abort()
            self._bind()
