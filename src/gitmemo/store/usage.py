"""This module counts how agents use each memory on this machine. The counts are never committed."""

import json
import math
import os
import sqlite3
import time
from collections.abc import Collection
from contextlib import closing
from typing import Any, Literal, NamedTuple

from gitmemo.model import timestamps
from gitmemo.state import USAGE, LocalState
from gitmemo.store.catalog import AMONG, DisposableDatabase, tolerating_failure

Kind = Literal["given", "opened", "cited"]

_SCHEMA = """
CREATE TABLE IF NOT EXISTS uses (
    project TEXT, id TEXT, given INTEGER DEFAULT 0, opened INTEGER DEFAULT 0,
    cited INTEGER DEFAULT 0, last TEXT, PRIMARY KEY (id, project)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS latest ON uses (project, last);
"""
_HALF_LIFE_SECONDS = 60 * 86400
_WAIT_MILLISECONDS = 200


class Use(NamedTuple):
    given: int = 0  # A hook put it whole into an agent's context this many times.
    opened: int = 0  # An agent asked to read it.
    cited: int = 0  # An agent's answer named it.
    last: str | None = None

    @property
    def weight(self) -> float:
        """An agent's own choice says more than ours, and a use fades with time."""
        if self.last is None:
            return 0.0
        age = max(0.0, time.time() - timestamps.to_seconds(self.last))
        count = 2 * self.cited + self.opened + self.given / 4
        return float(math.log1p(count) * 0.5 ** (age // 86400 * 86400 / _HALF_LIFE_SECONDS))

    def __str__(self) -> str:
        if self.last is None:
            return "never"
        counts = f"given {self.given:,}, opened {self.opened:,}, cited {self.cited:,}"
        return f"{counts}; last on {self.last[:10]}"


class Usage:
    """Usage holds the counts. They are not worth an error, so one that cannot be kept is lost."""

    def __init__(self, home: str, project: str) -> None:
        self._path = LocalState(home).path(USAGE)
        self._project = project

    def note(self, kind: Kind, ids: Collection[str]) -> None:
        if not ids:
            return
        upsert = f"""
            INSERT INTO uses (project, id, {kind}, last) VALUES (?, ?, 1, ?)
            ON CONFLICT DO UPDATE SET {kind} = {kind} + 1, last = excluded.last
        """
        rows = [(self._project, memory_id, timestamps.now()) for memory_id in set(ids)]
        with tolerating_failure(self._path), closing(self._open()) as database, database:
            database.execute("BEGIN IMMEDIATE")
            database.executemany(upsert, rows)

    def of(self, ids: Collection[str] | None = None) -> dict[str, Use]:
        """Return the use of these memories, or of all, in any project. Unused ones are left out."""
        chosen = "1" if ids is None else f"id {AMONG}"
        query = "SELECT id, sum(given), sum(opened), sum(cited), max(last) FROM uses"
        parameters = [] if ids is None else [json.dumps(list(ids))]
        rows = self._read(f"{query} WHERE {chosen} GROUP BY id", parameters)
        return {memory_id: Use(*counts) for memory_id, *counts in rows}

    def size(self) -> int:
        return sum(count for (count,) in self._read("SELECT count(DISTINCT id) FROM uses", []))

    def latest(self, limit: int) -> list[str]:
        """Return the ids of the memories that were last used in this project."""
        query = "SELECT id FROM uses WHERE project = ? ORDER BY last DESC LIMIT ?"
        return [memory_id for (memory_id,) in self._read(query, [self._project, limit])]

    def _read(self, query: str, parameters: list[Any]) -> list[Any]:
        if os.path.exists(self._path):
            with tolerating_failure(self._path), closing(self._open()) as database:
                return database.execute(query, parameters).fetchall()
        return []

    def _open(self) -> sqlite3.Connection:
        database = DisposableDatabase(self._path, _SCHEMA, version=1).database
        database.execute(f"PRAGMA busy_timeout = {_WAIT_MILLISECONDS}")
        return database
