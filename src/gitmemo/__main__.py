"""The entry point. It avoids importing click where it can: that takes as long as a hook may."""

import gc
import io
import os
import sys
from contextlib import suppress

from gitmemo.errors import GitmemoError
from gitmemo.memories import Memories

_READS = ("search", "context", "list", "show")
_READS_AT_ONCE = (*_READS, "remember", "pin", "unpin", "forget")


def main() -> int:
    for stream, errors in (
        (sys.stdin, "surrogateescape"),
        (sys.stdout, "replace"),
        (sys.stderr, "replace"),
    ):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=errors)
    command, *arguments = sys.argv[1:] or [""]
    if command == "hook" and arguments and not arguments[0].startswith("-"):
        gc.disable()  # It is over before there is garbage worth looking for.
        from gitmemo.agents.hook import run_hook

        os._exit(
            run_hook(arguments)
        )  # It has flushed. Unloading modules takes a tenth of its time.
    memories = None
    if command in _READS_AT_ONCE:
        with suppress(GitmemoError, OSError):  # The command meets it again, and reports it.
            memories = Memories.open(source="cli")
            _prepare(memories, command)

    from gitmemo.cli.main import run

    return run(sys.argv[1:], memories)


def _prepare(memories: Memories, command: str) -> None:
    """git looks for hand edits while click loads, unless a server can tell a reader of them."""
    from gitmemo.agents.server.client import use_server

    if command in _READS:
        use_server(memories)
    memories.workspace.begin_refresh()
    if command == "remember":  # It looks for similar memories.
        use_server(memories)


if __name__ == "__main__":
    sys.exit(main())
