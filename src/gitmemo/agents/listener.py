"""The private socket. It only reads: writes and the environment stay with the caller."""

import json
import os
import socket
import threading
from contextlib import nullcontext, suppress

from gitmemo.agents.client import ACCEPT_SECONDS, ACCEPTED, is_private, socket_folder, socket_prefix
from gitmemo.recall.ranker import Ranker, Request, Response
from gitmemo.store.watcher import Watcher
from gitmemo.store.workspace import Workspace
from gitmemo.store.worktree import Scan


class Listener:
    """One ranker and one watcher, for the server's own tools and for other processes."""

    def __init__(self) -> None:
        self._ranker = Ranker()
        self._watcher = Watcher()
        self._ranking = threading.Lock()
        self._opening = threading.Lock()
        self._path: str | None = None

    def rank(self, request: Request) -> Response:
        with self._ranking:
            return self._ranker(request)

    def scan(self, folder: str) -> Scan | None:
        return self._watcher.scan(folder)

    def open(self, workspace: Workspace) -> None:
        """Listen, unless it does already or cannot: callers then do the work."""
        folder = socket_folder(workspace.home)
        path = os.path.join(folder, f"{socket_prefix(workspace)}{os.getpid()}")
        with self._opening, suppress(OSError):
            if not os.path.isdir(workspace.home) or (path == self._path and os.path.exists(path)):
                return
            os.makedirs(folder, mode=0o700, exist_ok=True)
            if is_private(folder):
                self.close()
                with suppress(FileNotFoundError):
                    os.unlink(path)  # Of a killed server that had our process id.
                listening = socket.create_server(path, family=socket.AF_UNIX)
                self._path = path
                os.chmod(path, 0o600)
                threading.Thread(target=self._serve, args=[listening], daemon=True).start()

    def close(self) -> None:
        if self._path:
            with suppress(FileNotFoundError):
                os.unlink(self._path)

    def _serve(self, listening: socket.socket) -> None:
        while True:
            connection, _ = listening.accept()
            # A caller that gets no answer does the work, and so meets any fault itself.
            with connection, suppress(Exception):
                self._answer(connection)

    def _answer(self, connection: socket.socket) -> None:
        connection.settimeout(ACCEPT_SECONDS)
        with connection.makefile("rb") as incoming:
            question, subject = json.loads(incoming.readline())
        is_ranking = question == "rank"
        with self._ranking if is_ranking else nullcontext():
            connection.sendall(ACCEPTED)  # It fails if the caller has given up waiting.
            answer = self._ranker(subject) if is_ranking else self.scan(subject)
        connection.sendall(json.dumps(answer).encode())
