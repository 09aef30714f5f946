"""Running a command, and turning its failure into a message and an exit status."""

import os
import sqlite3
import sys
from collections.abc import Callable

from gitmemo.cli.app import App
from gitmemo.errors import GitmemoError

INTERRUPTED = 130
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_CORRUPT_VTAB", "SQLITE_NOTADB")


def run(app: App, action: Callable[[App], int | None]) -> int:
    try:
        try:
            status = _minding_the_index(app, action)
            sys.stdout.flush()
        finally:
            app.show_notices()
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except GitmemoError as error:
        return app.fail(error.message, error.hint)
    except OSError as error:
        where = f": {error.filename}" if error.filename else "."
        return app.fail(f"{error.strerror or error}{where}", "Fix that, then run it again.")
    except sqlite3.OperationalError as error:
        return app.fail(f"The index cannot be used: {error}.", "Check free space and permissions.")
    return status or 0


def _minding_the_index(app: App, action: Callable[[App], int | None]) -> int | None:
    try:
        return action(app)
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorname", None) not in _DAMAGE:
            raise
        for store in app.memories.workspace.existing_stores:
            store.discard_catalog()
        raise GitmemoError("The index was damaged, and is discarded.", "Run that again.") from None
