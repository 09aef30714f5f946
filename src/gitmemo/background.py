"""Starting a short job that outlives the command or hook that asked for it."""

import os
import subprocess
import sys
from collections.abc import Sequence

from gitmemo.git.run import user_environment

# -P keeps the working folder, which is someone's code, off the import path.
OWN_COMMAND = (sys.executable, "-P", "-m", "gitmemo")
_ORPHANING = ("/bin/sh", "-c", '"$@" &', "sh")


def start(folder: str, *arguments: str) -> None:
    """Run `gitmemo ARGUMENTS` in `folder`, silent and as no child of ours.

    When OpenCode exits, it ends every descendant of an MCP server, whatever its process group.
    """
    if os.name == "posix":
        _spawn([*_ORPHANING, *OWN_COMMAND, *arguments], folder).wait()
    else:
        start_child(folder, *arguments)


def start_child(folder: str, *arguments: str) -> "subprocess.Popen[bytes]":
    """The same, for a caller that may wait for it."""
    return _spawn([*OWN_COMMAND, *arguments], folder)


def _spawn(command: Sequence[str], folder: str) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        command,
        cwd=folder,
        env=user_environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
