"""Starting a short job that outlives the command or hook that asked for it."""

import subprocess
import sys

from gitmemo.git.process import user_environment

# -P keeps the working folder, which is someone's code, off the import path.
OWN_COMMAND = (sys.executable, "-P", "-m", "gitmemo")


def start(folder: str, *arguments: str, **variables: str) -> "subprocess.Popen[bytes]":
    """Run `gitmemo ARGUMENTS` in `folder`, detached and silent."""
    return subprocess.Popen(
        [*OWN_COMMAND, *arguments],
        cwd=folder,
        env=user_environment() | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
