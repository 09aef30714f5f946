"""The catalog is a disposable SQLite copy of a store's memories, so no command reads 10,000 files.

A changed memory gets a new, higher `row`, and its old one is listed in `dropped`. That lets the
search index follow the catalog at the cost of the change.
"""

import json
import os
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from typing import Any
from zlib import crc32

from gitmemo.disk import delete
from gitmemo.model.disputes import Dispute, key_disputes, text_disputes
from gitmemo.model.memory import COMMON_FIELDS, LIST_FIELDS, PROPOSED_SCOPE, Memory, Rival
from gitmemo.model.steering import steering_mark
from gitmemo.model.text import encodable
from gitmemo.model.twins import comparable
from gitmemo.state import can_write

_NO_DAMAGE = (
    "SQLITE_BUSY",
    "SQLITE_LOCKED",
    "SQLITE_FULL",
    "SQLITE_READONLY",
    "SQLITE_CANTOPEN",
    "SQLITE_IOERR",
)
_META = "CREATE TABLE IF NOT EXISTS meta (name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID"

# Raise the version whenever a table, or the meaning of what is in one, changes.
_VERSION = 11
_COMMON_TAG = 1500
WEIGHT = "importance * confidence"
AMONG = "IN (SELECT value FROM json_each(?))"
FOR_THE_TEAM = f"json_extract(fields, '$.extra.{PROPOSED_SCOPE}') IS NOT NULL"
WITH_PATHS = "json_extract(fields, '$.paths') IS NOT NULL"
ABOUT_CODE = """(json_extract(fields, '$.commit') IS NOT NULL
    OR json_extract(fields, '$.anchors') IS NOT NULL)"""
ANCHORS = "json_extract(fields, '$.anchors')"
WITH_COMMANDS = "json_extract(fields, '$.commands') IS NOT NULL"
# Every other memory is recalled wherever its store is. In a large project these are few.
CONDITIONAL = """(status != 'active' OR expires IS NOT NULL
    OR namespace NOT IN ('project', 'org') OR type IN ('session_state', 'compact_summary'))"""
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS problems (file BLOB PRIMARY KEY, message BLOB) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS dropped (row INTEGER PRIMARY KEY);
CREATE TABLE IF NOT EXISTS memories (
    row INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, file TEXT UNIQUE,
    namespace TEXT, status TEXT, type TEXT, key TEXT, digest INTEGER,
    pinned INTEGER, standing INTEGER, has_rivals INTEGER, importance REAL, confidence REAL,
    created TEXT, updated TEXT, expires TEXT, steering TEXT, text TEXT, fields TEXT
);
CREATE TABLE IF NOT EXISTS tags (
    memory TEXT, folded TEXT, tag TEXT, PRIMARY KEY (memory, folded) ON CONFLICT IGNORE
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_tag ON tags (folded);
CREATE INDEX IF NOT EXISTS by_digest ON memories (digest);
CREATE INDEX IF NOT EXISTS by_key ON memories (key) WHERE key IS NOT NULL;
CREATE INDEX IF NOT EXISTS standing ON memories (standing) WHERE standing;
CREATE INDEX IF NOT EXISTS with_rivals ON memories (has_rivals) WHERE has_rivals;
CREATE INDEX IF NOT EXISTS by_created ON memories (created);
CREATE INDEX IF NOT EXISTS by_type ON memories (type) WHERE type != 'fact';
CREATE INDEX IF NOT EXISTS off_project ON memories (namespace) WHERE namespace != 'project';
CREATE INDEX IF NOT EXISTS by_weight ON memories ({WEIGHT}, updated, id);
CREATE INDEX IF NOT EXISTS with_paths ON memories (row) WHERE {WITH_PATHS};
CREATE INDEX IF NOT EXISTS about_code ON memories (status) WHERE {ABOUT_CODE};
CREATE INDEX IF NOT EXISTS anchored ON memories ({ANCHORS}) WHERE {ANCHORS} IS NOT NULL;
CREATE INDEX IF NOT EXISTS with_commands ON memories (status) WHERE {WITH_COMMANDS};
CREATE INDEX IF NOT EXISTS conditional ON memories (namespace) WHERE {CONDITIONAL};
CREATE INDEX IF NOT EXISTS for_the_team ON memories (status) WHERE {FOR_THE_TEAM};
CREATE INDEX IF NOT EXISTS steering ON memories (id, steering) WHERE steering IS NOT NULL;
CREATE TRIGGER IF NOT EXISTS note_dropped AFTER DELETE ON memories
    BEGIN INSERT INTO dropped VALUES (old.row); DELETE FROM tags WHERE memory = old.id; END;
INSERT OR IGNORE INTO meta VALUES ('generation', '"' || hex(randomblob(8)) || '"');
"""

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class DisposableDatabase:
    """A DisposableDatabase starts anew if its file is damaged, or is of another `version`.

    Where the file cannot be written, it works on a copy in memory, so that reads still succeed.
    """

    def __init__(self, path: str, schema: str, version: int) -> None:
        self.path = path
        self.is_in_memory = not can_write(path)
        if not self.is_in_memory:
            os.makedirs(os.path.dirname(path), exist_ok=True)
        try:
            self.database = self._open(schema, version, is_fresh=False)
        except sqlite3.DatabaseError as error:
            if not is_damage(error) and not self.is_in_memory:
                raise
            self.database = self._open(schema, version, is_fresh=True)
        self._identity = self._identity_of_file()

    @property
    def was_deleted(self) -> bool:
        return self._identity_of_file() != self._identity

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        self.database.execute("BEGIN IMMEDIATE")
        with self.database:
            yield self.database

    def is_intact(self) -> bool:
        return bool(self.database.execute("PRAGMA quick_check").fetchone()[0] == "ok")

    def meta(self, name: str, default: Any = None) -> Any:
        found = self.database.execute("SELECT value FROM meta WHERE name = ?", (name,)).fetchone()
        return _decoded(found[0]) if found else default

    def set_meta(self, name: str, value: Any) -> None:
        self.database.execute("REPLACE INTO meta VALUES (?, ?)", (name, json.dumps(value)))

    def _identity_of_file(self) -> object:
        if os.name == "nt":  # There, a file that is open is emptied, which changes its schema.
            return self.database.execute("PRAGMA schema_version").fetchone()
        return _inode_of(self.path)

    def _open(self, schema: str, version: int, is_fresh: bool) -> sqlite3.Connection:
        if is_fresh and not self.is_in_memory:
            discard(self.path)
        place = ":memory:" if self.is_in_memory else self.path
        database = sqlite3.connect(place, timeout=60, isolation_level=None, check_same_thread=False)
        try:
            if self.is_in_memory and not is_fresh and os.path.exists(self.path):
                with closing(sqlite3.connect(self.path)) as saved:
                    saved.backup(database)
            database.execute("PRAGMA synchronous = OFF")
            # With 32 MB of cache, an import writes no pages to disk before it commits.
            database.execute("PRAGMA cache_size = -32000")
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


class Catalog(DisposableDatabase):
    def __init__(self, path: str) -> None:
        super().__init__(path, _SCHEMA, _VERSION)

    @property
    def last_row(self) -> int:
        return int(self.database.execute("SELECT max(row) FROM memories").fetchone()[0] or 0)

    def replace(
        self, paths: Collection[str] | None, memories: Iterable[Memory], problems: Mapping[str, str]
    ) -> None:
        """Replace what is at `paths`, or everything if that is None. Call it while `writing`."""
        execute, execute_many = self.database.execute, self.database.executemany
        if paths is None:
            execute("DELETE FROM memories")
            execute("DELETE FROM problems")
        else:
            execute_many("DELETE FROM problems WHERE file = ?", ([os.fsencode(p)] for p in paths))
            readable = ([path] for path in paths if path.isprintable())
            execute_many("DELETE FROM memories WHERE file = ?", readable)
        memories = list(memories)
        execute_many(f"INSERT INTO memories VALUES (NULL{', ?' * 18})", map(_row, memories))
        tags = ((memory.id, tag.casefold(), tag) for memory in memories for tag in memory.tags)
        execute_many("INSERT INTO tags VALUES (?, ?, ?)", tags)
        rows = ((os.fsencode(path), os.fsencode(message)) for path, message in problems.items())
        execute_many("REPLACE INTO problems VALUES (?, ?)", rows)

    def problems(self) -> dict[str, str]:
        rows = self.database.execute("SELECT file, message FROM problems")
        return {os.fsdecode(path): message.decode(errors="replace") for path, message in rows}

    def select(self, condition: str = "1", parameters: Sequence[Any] = ()) -> list[Memory]:
        """Return the matching memories. Users' text goes in `parameters`, never in `condition`."""
        rows = self.database.execute(
            f"SELECT text, fields FROM memories WHERE {condition}", parameters
        )
        return [to_memory(*row) for row in rows]

    def count(self, condition: str = "", parameters: Sequence[Any] = ()) -> int:
        # With no condition at all, SQLite counts pages and not rows.
        query = f"SELECT count(*) FROM memories {condition and 'WHERE'} {condition}"
        return int(self.database.execute(query, parameters).fetchone()[0])

    def get(self, memory_id: str) -> Memory | None:
        return next(iter(self.select("id = ?", (memory_id,))), None)

    def with_prefix(self, prefix: str, limit: int) -> list[Memory]:
        return self.select("id >= ?1 AND id < ?1 || '~' ORDER BY id LIMIT ?2", (prefix, limit))

    def with_text(self, text: str) -> list[Memory]:
        candidates = self.select("digest = ?", (_digest(text),))
        return [memory for memory in candidates if comparable(memory.text) == comparable(text)]

    def with_key(self, key: str) -> list[Memory]:
        return self.select("key = ?", (key.casefold(),))

    def in_file(self, path: str) -> Memory | None:
        return next(iter(self.select("file = ?", (path,))), None)

    def in_files(self, paths: Iterable[str]) -> list[Memory]:
        return self.select(f"file {AMONG}", (_encode(list(filter(str.isprintable, paths))),))

    def has_paths(self) -> bool:
        return bool(self.select(f"{WITH_PATHS} LIMIT 1"))

    def has_any_about_code(self) -> bool:
        return bool(self.select(f"{ABOUT_CODE} AND status = 'active' LIMIT 1"))

    def has_commands(self) -> bool:
        return bool(self.select(f"{WITH_COMMANDS} AND status = 'active' LIMIT 1"))

    def paths_after(self, row: int) -> list[tuple[str, list[str]]]:
        """Return the id and the paths of each memory that has any, and changed since that row."""
        columns = "id, json_extract(fields, '$.paths')"
        query = (
            f"SELECT {columns} FROM memories INDEXED BY with_paths WHERE {WITH_PATHS} AND row > ?"
        )
        return [(id_, _decoded(paths)) for id_, paths in self.database.execute(query, (row,))]

    def active(self) -> list[Memory]:
        """Return the active memories of every namespace, the least recently changed first."""
        return self.select("status = 'active' ORDER BY row")

    def count_with_status(self, status: str) -> int:
        return self.count("status = ?", (status,))

    def of_branches(self) -> list[Memory]:
        """Return the active branch memories of a project's store."""
        return self.select("namespace != 'project' AND status = 'active'")

    def for_the_team(self, project: str) -> list[Memory]:
        """Return a project's active proposals and withheld memories, the oldest first."""
        found = self.select(f"{FOR_THE_TEAM} AND status = 'active' ORDER BY +created, +row")
        return [m for m in found if m.proposed_scope and m.project in (project, None)]

    def with_ids(self, ids: Iterable[str]) -> list[Memory]:
        return self.select(f"id {AMONG}", (_encode(list(ids)),))

    def with_field(self, name: str, value: str) -> list[Memory]:
        return self.select("json_extract(fields, '$.' || ?) = ?", (name, value))

    def quoting(self, text: str) -> list[Memory]:
        return self.select("instr(text, ?)", (text,))

    def has_word(self, word: str) -> bool:
        as_word = "' ' || lower(text) || ' ' GLOB '*[^a-z0-9]' || ? || '[^a-z0-9]*'"
        return bool(self.select(f"{as_word} LIMIT 1", (word,)))

    def is_common_tag(self, folded: str) -> bool:
        query = f"SELECT 1 FROM tags WHERE folded = ? LIMIT 1 OFFSET {_COMMON_TAG}"
        return self.database.execute(query, (folded,)).fetchone() is not None

    def has_type(self, name: str) -> bool:
        return bool(self.select("type != 'fact' AND type = ? LIMIT 1", (encodable(name),)))

    def has_namespace(self, namespaces: Sequence[str]) -> bool:
        return bool(self.select(f"namespace {AMONG} LIMIT 1", (_encode(namespaces),)))

    def allows_secret(self, fingerprint: str) -> bool:
        marked = self.select("instr(fields, ?)", (fingerprint,))
        return any(fingerprint in memory.allowed_secrets for memory in marked)

    def disputes(self) -> list[Dispute]:
        sharing_keys = """key IN (
            SELECT key FROM memories WHERE key IS NOT NULL AND status = 'active'
            GROUP BY key, namespace HAVING count(*) > 1
        )"""
        with_rivals = self.select("has_rivals AND status = 'active'")
        holders = self.select(f"status = 'active' AND {sharing_keys}")
        return text_disputes(with_rivals) + key_disputes(holders)

    def steering(self) -> dict[str, str]:
        """Return the `steering_mark` of each memory that has one, on any branch."""
        query = "SELECT id, steering FROM memories WHERE steering IS NOT NULL"
        return dict(self.database.execute(query))

    def versions(self, ids: Iterable[str]) -> dict[str, str]:
        """Return a mark for each active memory, which changes with its text, pin or dispute."""
        query = "SELECT id, pinned || has_rivals || digest FROM memories WHERE status = 'active'"
        return dict(self.database.execute(f"{query} AND id {AMONG}", (_encode(list(ids)),)))

    def files_of(self, ids: Iterable[str]) -> set[str]:
        query = f"SELECT file FROM memories WHERE id {AMONG}"
        return {path for (path,) in self.database.execute(query, (_encode(list(ids)),))}


@contextmanager
def tolerating_failure(path: str) -> Iterator[None]:
    """Go on without a database that is not worth an error. A damaged one starts anew."""
    try:
        yield
    except (sqlite3.DatabaseError, OSError) as error:
        if is_damage(error):
            with suppress(OSError):
                discard(path)


def discard(path: str) -> None:
    for name in (path, f"{path}-journal"):
        delete(name)


def is_damage(error: Exception) -> bool:
    """Return whether an error may come from a damaged file, and not from a busy or full disk."""
    code = getattr(error, "sqlite_errorname", "")
    return isinstance(error, sqlite3.DatabaseError) and not code.startswith(_NO_DAMAGE)


def may_be_deleted(error: Exception) -> bool:
    """Return whether an error may come from an open file that a purge has deleted."""
    code = getattr(error, "sqlite_errorname", "")
    return code.startswith(("SQLITE_READONLY_DBMOVED", "SQLITE_IOERR"))


def to_memory(text: str, fields: str) -> Memory:
    """Build a memory from its `text` and `fields` columns."""
    values = _decoded(fields)
    for name in values.keys() & LIST_FIELDS:
        values[name] = tuple(values[name])
    if "rivals" in values:
        values["rivals"] = tuple(Rival(*rival) for rival in values["rivals"])
    return Memory(text=text, **values)


def _inode_of(path: str) -> int | None:
    try:
        return os.stat(path).st_ino
    except FileNotFoundError:
        return None


def _decoded(column: str) -> Any:
    try:
        return json.loads(column)
    except (TypeError, ValueError) as error:
        raise sqlite3.DatabaseError("a row is not as it was written") from error


def _row(memory: Memory) -> tuple[Any, ...]:
    fields = {"id": memory.id, "file": memory.file, **_unusual(memory.common_fields)}
    if memory.extra:
        fields["extra"] = memory.extra
    return (
        memory.id,
        memory.file,
        memory.namespace,
        memory.status,
        memory.type,
        memory.key and memory.key.casefold(),
        _digest(memory.text),
        memory.pinned,
        memory.is_standing,
        bool(memory.rivals),
        memory.importance,
        memory.confidence,
        memory.created,
        memory.updated,
        None if memory.pinned else memory.expires,
        steering_mark(memory),
        memory.text,
        _encode(fields),
    )


@lru_cache(maxsize=64)
def _unusual(values: tuple[Any, ...]) -> dict[str, Any]:
    fields = zip(COMMON_FIELDS, values, strict=True)
    return {name: value for name, value in fields if value != Memory._field_defaults[name]}


def _digest(text: str) -> int:
    return crc32(comparable(text).encode(errors="replace"))
