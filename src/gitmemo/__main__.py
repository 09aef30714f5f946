"""The entry point. It avoids importing click where it can: that takes as long as a hook may."""

import gc
import io
import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from gitmemo.errors import GitmemoError
from gitmemo.memories import Memories

if TYPE_CHECKING:
    from gitmemo.cli.app import App

_READS = ("search", "context", "list", "show")
_WRITES = ("remember", "edit", "pin", "unpin", "forget", "restore")
_SERVERS = ("mcp", "ui")
_OBJECTS_BETWEEN_COLLECTIONS = 500_000


def main() -> int:
    _use_utf8()
    command, *arguments = sys.argv[1:] or [""]
    if command in _SERVERS:
        return _run_command(command)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)  # Most commands end before the first.
    if command == "hook" and arguments and not arguments[0].startswith("-"):
        from gitmemo.agents.hook import run_hook

        status = run_hook(arguments)
    else:
        status = _run_command(command)
    with suppress(OSError, AttributeError):  # It may be closed, or missing.
        sys.stdout.flush()
    os._exit(status)  # Unloading modules would add a tenth to the time.


def _use_utf8() -> None:
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            errors = "surrogateescape" if stream is sys.stdin else "replace"
            stream.reconfigure(encoding="utf-8", errors=errors)


def _run_command(command: str) -> int:
    from gitmemo.cli.app import App
    from gitmemo.cli.running import run

    memories = None
    if command in _READS + _WRITES:
        with suppress(GitmemoError, OSError):  # The command meets it again, and reports it.
            memories = _opened_early(command)
    return run(App(memories), _dispatch)


def _dispatch(app: "App") -> int:
    from gitmemo.cli.frequent import run_if_plain

    if run_if_plain(app, sys.argv[1:]):
        return 0
    from gitmemo.cli.main import parse_and_run

    return parse_and_run(app, sys.argv[1:])


def _opened_early(command: str) -> Memories:
    """git looks for hand edits while the rest loads, unless a server can tell a reader of them."""
    memories = Memories.open(source="cli")
    if command in _WRITES:
        memories.workspace.begin_refresh()
    if command in (*_READS, "remember"):
        from gitmemo.agents.client import use_server

        use_server(memories).workspace.begin_refresh()
    return memories


if __name__ == "__main__":
    sys.exit(main())
