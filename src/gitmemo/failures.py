"""A failure that nobody expected, or that nobody is there to see, is recorded here."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from gitmemo.environment import home_folder
from gitmemo.errors import GitmemoError
from gitmemo.git.run import Git
from gitmemo.model import timestamps
from gitmemo.model.secrets import redact
from gitmemo.model.text import one_line
from gitmemo.notices import Notice, Notices
from gitmemo.state import CRASH_LOG, LocalState

_KEPT_HOOK_ERRORS = 20


def report_crash(error: BaseException) -> str:
    """Write the crash log, and return one line for the user.

    The log has versions and code locations only. An error's message may quote a memory.
    """
    import platform
    from importlib.metadata import version
    from traceback import format_tb

    lines = [
        timestamps.now(),
        f"gitmemo {version('gitmemo')}",
        f"Python {platform.python_version()} on {platform.platform()}",
        f"SQLite {sqlite3.sqlite_version}",
    ]
    with suppress(GitmemoError, OSError):
        lines.append(Git(os.sep).text("--version"))
    lines += ["", *(frame.rstrip() for frame in format_tb(error.__traceback__))]
    lines.append(type(error).__qualname__)
    summary = f"gitmemo met an unexpected {type(error).__name__}, which is a bug."
    state = LocalState(home_folder())
    try:
        state.write_bytes(CRASH_LOG, "\n".join([*lines, ""]).encode(errors="replace"))
    except OSError:
        return summary
    return f"{summary} To report it, send {state.path(CRASH_LOG)}"


@contextmanager
def logged(activity: str) -> Iterator[None]:
    """Keep whatever goes wrong inside for `status`, and let it go no further."""
    try:
        yield
    except Exception as error:
        with suppress(OSError):
            log_failure(activity, error)


def log_failure(activity: str, error: Exception) -> None:
    is_expected = isinstance(error, GitmemoError | OSError | sqlite3.OperationalError)
    message = one_line(redact(str(error)), 400) if is_expected else report_crash(error)
    hook_failures().post(Notice("hook", f"in {activity}: {message}"), _KEPT_HOOK_ERRORS)


def hook_failures() -> Notices:
    """Return the machine's own notices, since a hook may fail before it knows its project."""
    return Notices(LocalState(home_folder()))
