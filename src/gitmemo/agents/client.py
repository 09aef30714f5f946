"""Asking a running MCP server to rank, since it has the model loaded, and whether files changed.

With no answer, the caller does the same work itself.
"""

import _socket  # The socket module's enums take longer to import than the ranking does.
import json
import os
import stat
import sys
from contextlib import suppress
from typing import Any, Protocol
from zlib import crc32

from gitmemo import __version__
from gitmemo.memories import Memories
from gitmemo.recall.ranker import Request, Response
from gitmemo.store.workspace import Workspace
from gitmemo.store.worktree import Scan

ACCEPTED = b"+"
# A server that is busy or stopped costs a caller no more than loading the model would.
ACCEPT_SECONDS = 0.25
_ANSWER_SECONDS = 4.0
_MAX_FOLDER_BYTES = 75  # A socket's whole path may have about 100.


class Helper(Protocol):
    def rank(self, request: Request) -> Response | None: ...
    def scan(self, folder: str) -> Scan | None: ...


def use_server(memories: Memories, helper: Helper | None = None) -> Memories:
    """Have `memories` ask `helper` or a running server first, and rerank if that is on."""
    workspace = memories.workspace
    server = helper or _Client(workspace)
    workspace.known_scan = lambda store: server.scan(store.folder)
    recall = memories.recall
    recall.ranker = lambda request: server.rank(request) or recall.rank_here(request)
    if workspace.settings["search.rerank"]:
        from gitmemo.agents.rerank import reranking

        recall.ranker = reranking(workspace, recall.ranker)
    return memories


def socket_folder(home: str) -> str:
    folder = os.path.join(home, "run")
    fits = len(os.fsencode(folder)) <= _MAX_FOLDER_BYTES
    return folder if fits or sys.platform == "win32" else f"/tmp/gitmemo-{os.getuid()}"


def socket_prefix(workspace: Workspace) -> str:
    """Another project's server, or another version's, has another name."""
    project = workspace.project and workspace.project.key
    return f"{crc32(ascii((__version__, __file__, workspace.home, project)).encode()):08x}-"


def is_private(folder: str) -> bool:
    if sys.platform == "win32":  # Python has no such sockets there.
        return False
    try:
        status = os.lstat(folder)
    except OSError:
        return False
    is_ours = stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid()
    return is_ours and not status.st_mode & 0o077


def sockets_of(workspace: Workspace) -> list[str]:
    folder, prefix = socket_folder(workspace.home), socket_prefix(workspace)
    names = sorted(os.listdir(folder)) if is_private(folder) else []
    return [os.path.join(folder, name) for name in names if name.startswith(prefix)]


class _Client:
    def __init__(self, workspace: Workspace) -> None:
        self._sockets = sockets_of(workspace)

    def rank(self, request: Request) -> Response | None:
        response: Response | None = self._ask("rank", request)
        return response

    def scan(self, folder: str) -> Scan | None:
        scan = self._ask("scan", folder)
        return Scan(*scan) if scan else None

    def _ask(self, question: str, subject: Any) -> Any:
        """A server that fails once is not asked again."""
        while self._sockets:
            try:
                return _exchange(self._sockets[0], json.dumps([question, subject]))
            except ConnectionRefusedError:
                with suppress(OSError):
                    os.unlink(self._sockets.pop(0))  # Its server was killed.
            except (OSError, ValueError):
                self._sockets.clear()
        return None


def _exchange(path: str, line: str) -> Any:
    connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    try:
        connection.settimeout(ACCEPT_SECONDS)
        connection.connect(path)
        connection.sendall(line.encode() + b"\n")
        connection.recv(len(ACCEPTED))
        connection.settimeout(_ANSWER_SECONDS)
        return json.loads(b"".join(iter(lambda: connection.recv(1 << 16), b"")))
    finally:
        connection.close()
