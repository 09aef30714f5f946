"""Reading the three commits of a merge: only the files that changed, under names that are safe."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from gitmemo.git import trees
from gitmemo.git.revisions import blobs_by_path
from gitmemo.model.memory import Memory
from gitmemo.model.merge import common_version
from gitmemo.model.text import one_line
from gitmemo.store.plain_commits import PlainCommits
from gitmemo.store.snapshot import Snapshot, aside

if TYPE_CHECKING:
    from gitmemo.store.store import Store


class MergeSides:
    def __init__(self, store: "Store", base: str, ours: str, theirs: str) -> None:
        self._store = store
        self._commits = base, ours, theirs
        self.plain_commits = PlainCommits(store, base, theirs)
        self.notes: list[str] = []
        self.paths = self.plain_commits.paths | store.catalog.problems().keys()
        for tip in (ours, theirs):
            self.paths |= trees.changed_paths(store.git, base, tip)
        self.as_sent = store.snapshot(theirs, self.paths)
        if namesakes := store.catalog.files_of(self.as_sent.memories) - self.paths:
            self.paths |= namesakes
            self.as_sent = store.snapshot(theirs, self.paths)
        self.ours = store.snapshot(ours, self.paths)
        self.base = self.ours if base == ours else store.snapshot(base, self.paths)
        self.theirs = self._renamed(self.as_sent, self._unsafe_names() | self._usurpers())
        self.paths |= self.theirs.entries.keys()

    def first_versions(self, ids: set[str]) -> dict[str, Memory]:
        """For memories that both sides have and the base lacks, what both first committed."""
        base, *tips = self._commits
        ours, theirs = (blobs_by_path(self._store.git, tip, base) for tip in tips)
        our_firsts, their_firsts = {}, {}
        for memory_id in ids:
            our_file, their_file = (s.memories[memory_id].file for s in (self.ours, self.theirs))
            mine, other = ours.get(our_file, []), theirs.get(their_file, [])
            if mine and other:
                shared = next((oid for oid in mine if oid in other), None)
                our_firsts[our_file], their_firsts[their_file] = (
                    shared or mine[0],
                    shared or other[0],
                )
        contents = trees.read_blobs(self._store.git, {*our_firsts.values(), *their_firsts.values()})
        one, two = (
            Snapshot.of_blobs(self._store.kind, firsts, contents).memories
            for firsts in (our_firsts, their_firsts)
        )
        return {id_: common_version(one[id_], two[id_]) for id_ in ids & one.keys() & two.keys()}

    def _unsafe_names(self) -> set[str]:
        return {
            path
            for path, entry in self.as_sent.entries.items()
            if not trees.is_safe_path(path) and entry != self.base.entries.get(path)
        }

    def _usurpers(self) -> set[str]:
        """New files that have the id of a memory of ours, and would be read in its place."""
        sent = self.as_sent
        return {
            sent.memories[memory.id].file
            for memory in self.base.memories.values()
            if memory.file in sent.problems and memory.id in sent.memories
        }

    def _renamed(self, side: Snapshot, paths: Iterable[str]) -> Snapshot:
        names = {path: aside(path) for path in sorted(paths)}
        if not names:
            return side
        self.notes += [
            f"{one_line(path, 250)} could not keep its name, and is now {name}"
            for path, name in names.items()
        ]
        entries = {names.get(path, path): entry for path, entry in side.entries.items()}
        return Snapshot(self._store.kind, entries)
