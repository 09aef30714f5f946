"""Serving the page, on loopback only."""

import os
import socket

import uvicorn

from gitmemo.errors import GitmemoError
from gitmemo.web.guard import MAX_BODY_BYTES, Guard
from gitmemo.web.routes import build_app
from gitmemo.web.site import Site

_LOOPBACK = "127.0.0.1"


class Server:
    """It listens from the moment that it is made, so `url` can be opened before `run`."""

    def __init__(self, folder: str, port: int) -> None:
        try:
            self._socket = socket.create_server((_LOOPBACK, port))
        except OSError as error:
            raise GitmemoError(
                f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}.",
                "Leave out --port to take a free one.",
            ) from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._guard = Guard(build_app(Site(folder)))
        origin = f"http://{_LOOPBACK}:{self._socket.getsockname()[1]}"
        self.url = f"{origin}/{self._guard.token}/"
        self.ticket_url = f"{origin}/{self._guard.ticket}/"

    def run(self) -> None:
        config = uvicorn.Config(
            self._guard,
            log_level="warning",
            access_log=False,
            lifespan="off",
            ws="none",
            http="h11",
            h11_max_incomplete_event_size=MAX_BODY_BYTES,  # A whole prompt travels in an address.
            proxy_headers=False,
            server_header=False,
        )
        uvicorn.Server(config).run([self._socket])
