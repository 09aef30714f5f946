"""A SQLite file that holds nothing which cannot be worked out again."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

_META = "CREATE TABLE IF NOT EXISTS meta (name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID"


class DisposableDatabase:
    """One that is damaged, or of another `version`, starts anew."""

    def __init__(self, path: str, schema: str, version: int) -> None:
        self.path = path
        try:
            self.database = self._open(schema, version)
        except sqlite3.OperationalError:
            raise  # Locked, read-only or out of space: the file itself is sound.
        except sqlite3.DatabaseError:
            discard(path)
            self.database = self._open(schema, version)
        self._inode = os.stat(path).st_ino

    @property
    def was_deleted(self) -> bool:
        return not os.path.exists(self.path) or os.stat(self.path).st_ino != self._inode

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        self.database.execute("BEGIN IMMEDIATE")
        with self.database:
            yield self.database

    def meta(self, name: str, default: Any = None) -> Any:
        found = self.database.execute("SELECT value FROM meta WHERE name = ?", (name,)).fetchone()
        return json.loads(found[0]) if found else default

    def set_meta(self, name: str, value: Any) -> None:
        self.database.execute("REPLACE INTO meta VALUES (?, ?)", (name, json.dumps(value)))

    def _open(self, schema: str, version: int) -> sqlite3.Connection:
        database = sqlite3.connect(self.path, 60, isolation_level=None, check_same_thread=False)
        try:
            database.execute("PRAGMA synchronous = OFF")
            database.execute("PRAGMA cache_size = -32000")  # An import then spills nothing early.
            found = database.execute("PRAGMA user_version").fetchone()[0]
            if found == 0:
                database.executescript(
                    f"BEGIN IMMEDIATE; {_META}; {schema} PRAGMA user_version = {version:d}; COMMIT"
                )
            elif found != version:
                raise sqlite3.DatabaseError("made by another version")
        except sqlite3.Error:
            database.close()
            raise
        return database


def discard(path: str) -> None:
    for name in (path, f"{path}-journal"):
        with suppress(FileNotFoundError):
            os.unlink(name)
