"""Merging a fetched commit into a store. It always finishes, and reads only what changed."""

from typing import NamedTuple

from gitmemo.git import trees
from gitmemo.git.commits import BRANCH_REF, Change
from gitmemo.git.trees import EMPTY_TREE, Entry
from gitmemo.model import memory_file
from gitmemo.model.memory import Memory
from gitmemo.model.merge import merge_all, merge_mapping
from gitmemo.model.text import one_line
from gitmemo.store import team_settings
from gitmemo.store.message import Message
from gitmemo.store.snapshot import Snapshot
from gitmemo.store.store import Store


class Arrival(NamedTuple):
    """A memory that a merge added or changed in this clone."""

    before: Memory | None
    after: Memory


def merge_commit(store: Store, theirs: str) -> list[Arrival]:
    """The caller is `writing` the store."""
    ours = store.head
    base = trees.merge_base(store.git, ours, theirs)
    if base == theirs:
        return []
    merge = TreeMerge(store, base, ours, theirs)
    ids = [memory.id for memory in merge.combined]
    if base == ours and not merge.differs_from_theirs:
        store.move_branch(lambda: _fast_forward(store, ours, theirs))
    else:
        store.commit(merge.changes, Message("sync", "merge", merge.notes, ids), [ours, theirs])
    for note in merge.notes:
        store.caller.notify(note)
    return merge.arrivals


def _fast_forward(store: Store, ours: str, theirs: str) -> str:
    store.git.run("update-ref", BRANCH_REF, theirs, ours)
    return theirs


class TreeMerge:
    """The changes that turn our files into the merge of two commits."""

    def __init__(self, store: Store, base: str, ours: str, theirs: str) -> None:
        self._store = store
        self._commits = base, ours, theirs
        self.changes: dict[str, Change] = {}
        self.arrivals: list[Arrival] = []
        self.combined: list[Memory] = []  # Those that came out as on neither side.
        self.notes: list[str] = []
        self.differs_from_theirs = False
        paths = trees.changed_paths(store.git, base, ours) | trees.changed_paths(
            store.git, base, theirs
        )
        self._theirs = store.snapshot(theirs, paths)
        if namesakes := store.catalog.files_of(self._theirs.memories) - paths:
            paths |= namesakes
            self._theirs = store.snapshot(theirs, paths)
        if self._theirs.settings:
            self._theirs.settings.check_format()
        self._ours = store.snapshot(ours, paths)
        self._base = self._ours if base == ours else store.snapshot(base, paths)
        plain = {path for path in paths if self._is_plain_file(path)}
        for path in sorted(plain):
            self._merge_file(path)
        self._merge_memories(plain)

    def _is_plain_file(self, path: str) -> bool:
        is_broken = path in self._ours.problems or path in self._theirs.problems
        return is_broken or not any(
            path in s.by_path for s in (self._base, self._ours, self._theirs)
        )

    def _merge_memories(self, plain: set[str]) -> None:
        base, ours, theirs = (
            {memory.id: memory for memory in side.memories.values() if memory.file not in plain}
            for side in (self._base, self._ours, self._theirs)
        )
        unrooted = {
            id_ for id_ in ours.keys() & theirs.keys() - base.keys() if ours[id_] != theirs[id_]
        }
        if unrooted:
            base |= self._first_versions(unrooted)
        for memory in merge_all(base, ours, theirs, self._store.catalog).values():
            mine, other = ours.get(memory.id), theirs.get(memory.id)
            self.differs_from_theirs |= memory != other
            self._stage(memory, mine, other)
            if memory.is_active and any(
                side and not side.is_active and side.status != base.get(memory.id, memory).status
                for side in (mine, other)
            ):
                self.notes.append(
                    f"{memory.id} stays active: one side retired it, but the other still needs it."
                )

    def _stage(self, memory: Memory, mine: Memory | None, other: Memory | None) -> None:
        content = self._content(memory, mine, other)
        if mine and mine.file != memory.file:
            self.changes.setdefault(mine.file, None)
        if content != self._ours.entries.get(memory.file):
            self.changes[memory.file] = content
        if memory != mine:
            self.arrivals.append(Arrival(mine, memory))
            if memory != other:
                self.combined.append(memory)

    def _content(self, memory: Memory, mine: Memory | None, other: Memory | None) -> Change:
        """Comments are not part of a memory, so the files decide whose form stands."""
        if not (mine and other):
            side, version = (self._ours, mine) if mine else (self._theirs, other)
            if memory == version:
                return side.entries[memory.file]
            return self._store.content_for(memory, side, self._base)
        ours, theirs = self._ours.entries[mine.file], self._theirs.entries[other.file]
        base = self._base.entries.get(memory.file)
        if memory == mine and theirs in (base, ours):
            return ours
        if memory == other and ours == base:
            return theirs
        return merged_content(memory, (ours.content or b"", mine), (theirs.content or b"", other))

    def _first_versions(self, ids: set[str]) -> dict[str, Memory]:
        """For memories that both sides have and the base lacks, what both first committed."""
        base, *tips = self._commits
        histories = [
            blobs_by_path(self._store, tip, [] if base == EMPTY_TREE else [f"^{base}"])
            for tip in tips
        ]
        firsts = {}
        for memory_id in ids:
            path = self._ours.memories[memory_id].file
            theirs = histories[1].get(self._theirs.memories[memory_id].file, [])
            if oid := next((oid for oid in histories[0].get(path, []) if oid in theirs), None):
                firsts[path] = oid
        contents = trees.read_blobs(self._store.git, set(firsts.values()))
        entries = {path: Entry("100644", oid, contents.get(oid)) for path, oid in firsts.items()}
        return Snapshot(self._store.kind, entries).memories

    def _merge_file(self, path: str) -> None:
        """Case 10."""
        base, ours, theirs = (s.entries.get(path) for s in (self._base, self._ours, self._theirs))
        if theirs in (base, ours):
            return
        if problem := self._theirs.problems.get(path):
            self.notes.append(problem)
        is_settings = path == team_settings.FILE
        if not trees.is_safe_path(path) or (is_settings and not self._theirs.settings):
            self.differs_from_theirs = True
        elif ours == base:
            self.changes[path] = theirs
        elif is_settings and ours and theirs and self._ours.settings:
            ancestor = base.content if base and self._base.settings else b""
            self.changes[path], clashes = merged_settings(ancestor, ours.content, theirs.content)
            self.notes += clashes
        else:
            self.changes[path] = theirs
            self.notes.append(
                f"Both sides changed {one_line(path)}, and the remote's stays. For yours, run "
                f"`gitmemo git show {self._commits[1][:12]}:{one_line(path, 250)}`."
            )


def merged_content(memory: Memory, *versions: tuple[bytes, Memory]) -> bytes:
    """The file for a merged memory, with both sides' comments, whichever side is ours."""
    (content, old), (other, _) = sorted(
        versions, key=lambda version: (version[0] == memory_file.render(version[1]), version[0])
    )
    return memory_file.rewrite(content, old, memory, comments_from=other if b"#" in other else b"")


def merged_settings(
    base: bytes | None, ours: bytes | None, theirs: bytes | None
) -> tuple[bytes, list[str]]:
    """Key by key. On a clash the remote's value stays, and a note gives ours."""
    old, mine, remote = (team_settings.load(content or b"") for content in (base, ours, theirs))
    merged, reverse = merge_mapping(old, remote, mine), merge_mapping(old, mine, remote)
    clashes = [
        one_line(f"Both sides set {name}. The remote's stays; yours was {mine.get(name)}.", 300)
        for name in merged | reverse
        if merged.get(name) != reverse.get(name) and name != "project"
    ]
    return team_settings.rewrite(theirs or b"", merged), clashes


def blobs_by_path(store: Store, tip: str, excluded: list[str]) -> dict[str, list[str]]:
    """Each file's versions, oldest first."""
    commits = store.git.run("rev-list", "--reverse", "--topo-order", tip, *excluded)
    options = ("--stdin", "-r", "-z", "--root", "--no-commit-id", "--no-renames")
    records = store.git.text("diff-tree", *options, stdin=commits).split("\0")
    versions: dict[str, list[str]] = {}
    for description, path in zip(records[::2], records[1::2], strict=False):
        versions.setdefault(path, []).append(description.split()[3])
    return versions
