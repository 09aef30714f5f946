"""The entry point. It avoids importing click where it can: that takes as long as a hook may."""

import io
import sys
from contextlib import suppress

from gitmemo.errors import GitmemoError
from gitmemo.memories import Memories

_RANKS = ("search", "context", "remember")
_READS_AT_ONCE = (*_RANKS, "list", "show", "pin", "unpin", "forget")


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
        from gitmemo.agents.hook import run_hook

        return run_hook(arguments)
    memories = None
    if command in _READS_AT_ONCE:
        with suppress(GitmemoError, OSError):  # The command meets it again, and reports it.
            memories = Memories.open(source="cli")
            memories.workspace.begin_refresh()  # git looks for hand edits while click loads.
            if command in _RANKS:
                from gitmemo.agents.ranking import use_server

                use_server(memories)

    from gitmemo.cli.main import run

    return run(sys.argv[1:], memories)


if __name__ == "__main__":
    sys.exit(main())
