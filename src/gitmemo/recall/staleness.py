"""This module tells which memories the code has moved on from. It keeps what it finds.

A result holds until the memory or one of its files changes, so a hook mostly just looks it up.
"""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple
from zlib import crc32

from gitmemo import process
from gitmemo.code.history import History, OutOfTimeError, UnknownError
from gitmemo.errors import BusyError
from gitmemo.model import paths
from gitmemo.model.anchors import Anchor, Drift, is_anchored, own_name_of, read_anchors
from gitmemo.model.memory import Memory
from gitmemo.model.text import clipped, one_line
from gitmemo.recall.moves import note_moves
from gitmemo.state import STALENESS, STALENESS_LOCK
from gitmemo.store.catalog import AMONG, DisposableDatabase, tolerating_failure
from gitmemo.store.workspace import Workspace

if TYPE_CHECKING:
    from gitmemo.code.drift import Comparison

_VERSION = 4  # Raise it whenever a result would come out differently.
_REASON_BYTES = 300
# A file could change again within the same tick of its clock, and look unchanged.
_SETTLED_NS = 50_000_000


class Stale(NamedTuple):
    memory: Memory
    findings: list[Drift]

    @property
    def reason(self) -> str:
        reasons = "; ".join(dict.fromkeys(finding.reason for finding in self.findings))
        return clipped(one_line(reasons, 2 * _REASON_BYTES), _REASON_BYTES)

    def to_json(self) -> dict[str, Any]:
        return self.memory.to_json() | {"stale": self.reason}


class Result(NamedTuple):
    """A Result is what the check of one memory found."""

    memory: Memory
    anchors: list[Anchor] | None  # It is None if they are to come from a commit that is not here.
    drifts: list[Drift]

    @property
    def stale(self) -> Stale | None:
        findings = [drift for drift in self.drifts if drift.reason]
        return Stale(self.memory, findings) if findings else None

    @property
    def doubt(self) -> str | None:
        """This says why it could not be checked, although it is about the code."""
        if self.anchors is None:
            return "it has no anchors, and this clone lacks its commit or cannot parse it"
        files = [drift.file or "its code" for drift in self.drifts if drift.kind == "unreadable"]
        return f"{one_line(files[0])} cannot be read or parsed" if files else None

    @property
    def is_checked(self) -> bool:
        return not self.doubt and bool(self.anchors or self.memory.paths)

    @property
    def followed_paths(self) -> tuple[str, ...]:
        """These are the memory's paths, with renames followed and deleted files left out."""
        moved = {d.subject: d.new_paths for d in self.drifts if d.new_paths or d.kind == "deleted"}
        now = (new for path in self.memory.paths for new in moved.get(path, [path]))
        return tuple(dict.fromkeys(now))


def check(
    workspace: Workspace, memories: Iterable[Memory], seconds: float | None = None
) -> list[Result]:
    """Check memories against the code. A background job does what `seconds` leave undone."""
    memories = [memory for memory in memories if is_about_code(workspace, memory)]
    if not memories:
        return []
    checker = _Checker(workspace, seconds)
    with _kept(workspace, memories) as kept:
        results = checker.results(memories, kept)
    if checker.is_unfinished and seconds:
        with suppress(BusyError, OSError), workspace.state.lock(STALENESS_LOCK, 0):
            process.start_job(workspace.checkout.folder, "verify", "--background")
    note_moves(workspace, [drift for result in results for drift in result.drifts])
    return results


def is_about_code(workspace: Workspace, memory: Memory) -> bool:
    """Return whether a memory was written about this checkout's code."""
    here = workspace.project.key if workspace.project else None
    is_here = workspace.code_root is not None and memory.project in (None, here)
    return is_here and memory.is_of_project and bool(memory.commit or memory.anchors)


def as_confirmed(workspace: Workspace, memories: Sequence[Memory]) -> list[Memory]:
    """Give memories the anchors of confirmations that wait, which serve their own user at once."""
    waiting = {
        (proposal.amends[0], proposal.text): proposal
        for proposal in workspace.for_the_team()
        if proposal.is_proposal and proposal.proposes_confirmation
    }
    confirmations = [waiting.get((memory.id, memory.text), memory) for memory in memories]
    return [
        memory._replace(anchors=new.anchors, commit=new.commit, paths=new.paths)
        for memory, new in zip(memories, confirmations, strict=True)
    ]


class _Checker:
    def __init__(self, workspace: Workspace, seconds: float | None) -> None:
        self._workspace = workspace
        self._root = workspace.code_root or ""
        self._history = History(self._root, seconds)
        self._is_thorough = seconds is None
        self._stamps: dict[str, object] = {}
        self.is_unfinished = False

    @cached_property
    def _comparison(self) -> Comparison:
        from gitmemo.code.drift import Comparison

        return Comparison(self._history, self._workspace.branch)

    def results(self, memories: Sequence[Memory], kept: dict[str, Any]) -> list[Result]:
        checked = as_confirmed(self._workspace, memories)
        anchors = self._anchors(checked, kept)
        drifts = {}
        # Memories of one file come together, so that its versions are parsed once.
        for memory in sorted(checked, key=lambda m: (anchors[m.id] or [])[:1]):
            drifts[memory.id] = self._drifts(memory, anchors[memory.id] or [], kept)
        return [Result(memory, anchors[memory.id], drifts[memory.id]) for memory in memories]

    def _anchors(
        self, memories: Sequence[Memory], kept: dict[str, Any]
    ) -> dict[str, list[Anchor] | None]:
        """Return each memory's anchors. One that has none gets them from its commit."""
        found: dict[str, list[Anchor] | None] = {}
        waiting: dict[str, list[Memory]] = {}
        for memory in memories:
            mark, entries = kept.get(f"anchors {memory.id}", (None, None))
            if is_anchored(memory) or mark == _mark_of_wording(memory):
                found[memory.id] = read_anchors(memory.anchors if is_anchored(memory) else entries)
            else:
                found[memory.id] = None
                waiting.setdefault(memory.commit or "", []).append(memory)
        for commit, group in waiting.items():
            with self._in_time():
                for memory, entries in zip(group, self._derived(commit, group), strict=True):
                    if entries is not None:
                        kept[f"anchors {memory.id}"] = _mark_of_wording(memory), entries
                        found[memory.id] = read_anchors(entries)
        return found

    def _derived(self, commit: str, memories: list[Memory]) -> Sequence[list[str] | None]:
        from gitmemo.code.mentions import may_name_code

        # A context may ask about a memory twice: as a match, and as a line of its index.
        naming = {memory.id: memory for memory in memories if may_name_code(memory)}
        entries: dict[str, list[str] | None] = dict.fromkeys(naming)
        with suppress(UnknownError):
            if naming and self._history.has(commit):
                from gitmemo.code.anchoring import anchor_entries

                derived = anchor_entries(self._comparison.at(commit), list(naming.values()))
                entries = dict(zip(naming, derived, strict=True))
        return [entries.get(memory.id, []) for memory in memories]

    def _drifts(self, memory: Memory, anchors: list[Anchor], kept: dict[str, Any]) -> list[Drift]:
        if not anchors and not memory.paths:
            return []
        key = f"drifts {self._root} {memory.id}"
        own_mark = crc32(ascii((_mark_of_wording(memory), anchors)).encode())
        earlier_own_mark, mark, earlier = kept.get(key, (None, None, []))
        # If time runs out, the last result stands, unless the memory has been put right since.
        drifts = [Drift(*drift) for drift in earlier] if earlier_own_mark == own_mark else []
        if mark == self._mark(memory, anchors, drifts) and not self._may_be_back(drifts):
            return drifts
        with self._in_time():
            self._history.time_left()
            try:
                drifts = self._comparison.drifts(memory, anchors)
            except UnknownError:
                return [Drift("unreadable", "", "")]
            self.is_unfinished |= self._comparison.lacks_evidence
            if not self._comparison.lacks_evidence:
                kept[key] = own_mark, self._mark(memory, anchors, drifts), drifts
        return drifts

    def _may_be_back(self, drifts: list[Drift]) -> bool:
        """What was missing may have turned up in uncommitted work, which no mark covers."""
        missing = [drift for drift in drifts if drift.kind in ("gone", "deleted", "unreadable")]
        if not missing or not self._is_thorough:
            return False
        try:
            texts = map(self._comparison.disk.text, self._history.changed_since("HEAD"))
        except UnknownError:
            return True
        words = [own_name_of(drift.subject) if drift.kind == "gone" else "" for drift in missing]
        return any(word in text for text in filter(None, texts) for word in words)

    def _mark(self, memory: Memory, anchors: list[Anchor], drifts: list[Drift]) -> int:
        """Return a number that changes whenever the result may have."""
        files = [*(anchor.file for anchor in anchors), *(drift.file for drift in drifts)]
        places = [path.partition("*")[0] for path in memory.paths]
        are_there = [os.path.lexists(f"{self._root}/{place}") for place in places]
        needs_git = drifts or not all(are_there) or any(map(paths.is_pattern, memory.paths))
        head = (self._workspace.checkout.commit, self._workspace.branch) if needs_git else None
        stamps = list(map(self._stamp, files))
        return crc32(repr((_mark_of_wording(memory), anchors, stamps, are_there, head)).encode())

    def _stamp(self, file: str) -> object:
        if file not in self._stamps:
            try:
                status = os.stat(f"{self._root}/{file}")
                stamp: object = status.st_mtime_ns, status.st_ctime_ns, status.st_size
                is_settled = abs(time.time_ns() - status.st_mtime_ns) > _SETTLED_NS
                self._stamps[file] = stamp if is_settled else time.time_ns()
            except (OSError, ValueError):
                self._stamps[file] = None
        return self._stamps[file]

    @contextmanager
    def _in_time(self) -> Iterator[None]:
        try:
            yield
        except OutOfTimeError:
            self.is_unfinished = True


def _mark_of_wording(memory: Memory) -> int:
    wording = memory.commit, memory.title, memory.description, memory.text, memory.paths
    return crc32(ascii(wording).encode())


@contextmanager
def _kept(workspace: Workspace, memories: Sequence[Memory]) -> Iterator[dict[str, Any]]:
    """Yield the earlier results, and save the new. Without them a check is only slower."""
    path, database, before = workspace.state.path(STALENESS), None, {}
    kinds = ("anchors", f"drifts {workspace.code_root}")
    keys = json.dumps([f"{kind} {memory.id}" for memory in memories for kind in kinds])
    with tolerating_failure(path):
        if workspace.existing_stores:
            database = DisposableDatabase(path, "", _VERSION).database
            rows = database.execute(f"SELECT name, value FROM meta WHERE name {AMONG}", [keys])
            before = {name: json.loads(value) for name, value in rows}
    kept = dict(before)
    try:
        yield kept
    finally:
        new = [
            (key, json.dumps(value)) for key, value in kept.items() if value is not before.get(key)
        ]
        if database:
            with tolerating_failure(path), database:
                if new:
                    database.execute("BEGIN IMMEDIATE")
                    database.executemany("REPLACE INTO meta VALUES (?, ?)", new)
            database.close()
