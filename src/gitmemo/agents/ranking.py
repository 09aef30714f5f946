"""Ranking in a running MCP server, which has the model loaded, or else in this process."""

import _socket  # The socket module's enums take longer to import than the ranking does.
import json
import os
import stat
import sys
from contextlib import suppress
from zlib import crc32

from gitmemo import __version__
from gitmemo.memories import Memories
from gitmemo.recall.request import Rank, Request, Response
from gitmemo.store.workspace import Workspace

ACCEPTED = b"+"
# A server that is busy or stopped costs a caller no more than loading the model would.
ACCEPT_SECONDS = 0.25
_ANSWER_SECONDS = 4.0
_MAX_FOLDER_BYTES = 75  # A socket's whole path may have about 100.


def use_server(memories: Memories, rank: Rank | None = None) -> Memories:
    """Have `memories` rank through `rank` or a running server, and rerank if that is on."""
    recall, workspace = memories.recall, memories.workspace
    recall.ranker = rank or (lambda request: _ask(workspace, request) or recall.rank_here(request))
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


def _ask(workspace: Workspace, request: Request) -> Response | None:
    for path in sockets_of(workspace):
        try:
            return _exchange(path, request)
        except ConnectionRefusedError:
            with suppress(OSError):
                os.unlink(path)  # Its server was killed.
        except (OSError, ValueError):
            return None
    return None


def _exchange(path: str, request: Request) -> Response | None:
    connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    try:
        connection.settimeout(ACCEPT_SECONDS)
        connection.connect(path)
        connection.sendall(json.dumps(request).encode() + b"\n")
        if connection.recv(1) != ACCEPTED:
            return None
        connection.settimeout(_ANSWER_SECONDS)
        response: Response = json.loads(b"".join(iter(lambda: connection.recv(1 << 16), b"")))
        return response
    finally:
        connection.close()
