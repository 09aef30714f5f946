"""`gitmemo hook NAME`."""

import sys
from contextlib import suppress

from gitmemo.errors import GitmemoError
from gitmemo.memories import Memories

_PULL_SECONDS = 2.0


def run_hook(arguments: list[str]) -> int:
    if arguments[0] != "pre-session":
        print(f"Error: There is no hook '{arguments[0]}'.", file=sys.stderr)
        return 0
    memories = Memories.open(source="hook")
    with suppress(GitmemoError):
        memories.team.sync(push=False, timeout=_PULL_SECONDS)
    print(memories.context().text)
    return 0
