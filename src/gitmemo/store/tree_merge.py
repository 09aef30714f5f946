"""The merge of two commits of a store. It always has a result, and its cost follows the change."""

from typing import TYPE_CHECKING, NamedTuple

from gitmemo.git import trees
from gitmemo.git.commits import Change
from gitmemo.git.trees import Entry
from gitmemo.model import memory_file
from gitmemo.model.memory import Memory
from gitmemo.model.merge import merge_all
from gitmemo.model.text import one_line
from gitmemo.store import file_merge, team_settings
from gitmemo.store.merge_sides import MergeSides
from gitmemo.store.message import Message
from gitmemo.store.snapshot import Snapshot, aside, content_for

if TYPE_CHECKING:
    from gitmemo.store.store import Store


class Arrival(NamedTuple):
    """A memory that a merge added or changed in this clone."""

    before: Memory | None
    after: Memory


class TreeMerge:
    def __init__(self, store: "Store", base: str, ours: str, theirs: str) -> None:
        self._store = store
        self._our_commit = ours
        self._sides = sides = MergeSides(store, base, ours, theirs)
        if sides.theirs.settings:
            sides.theirs.settings.check_format()
        self.arrivals: list[Arrival] = []
        self.combined: list[str] = []  # The ids of memories that came out as on neither side.
        self.notes = list(sides.notes)
        self._files: dict[str, bytes | Entry] = {}  # The result, wherever a side changed.
        opaque = set(filter(self._is_opaque, sides.paths))
        for path in sorted(opaque):
            if file := self._merged_file(path):
                self._files[path] = file
        self._merge_memories(opaque)
        self._clear_way_for_folders()

    @property
    def changes_to_ours(self) -> dict[str, Change]:
        return self._changes_to(self._sides.ours)

    @property
    def changes_to_theirs(self) -> dict[str, Change]:
        return self._changes_to(self._sides.as_sent)

    def message(self, operation: str, summary: str) -> Message:
        return Message(operation, summary, self.notes, self.combined)

    def report(self) -> None:
        for note in self.notes:
            self._store.caller.notify(note)
        self._store.report_problems()

    def _changes_to(self, side: Snapshot) -> dict[str, Change]:
        """Deletions come first, in case a file and a folder trade a name."""
        changes: dict[str, Change] = dict.fromkeys(sorted(side.entries.keys() - self._files.keys()))
        for path, file in self._files.items():
            present = side.entries.get(path)
            if present is None or file not in (present, present.content):
                changes[path] = file
        return changes

    def _is_opaque(self, path: str) -> bool:
        """Whether it is merged as a whole file, since it is no memory on some side that counts."""
        base, ours, theirs = self._sides.base, self._sides.ours, self._sides.theirs
        is_broken = path in ours.problems or path in theirs.problems
        return is_broken or not any(path in side.by_path for side in (base, ours, theirs))

    def _merged_file(self, path: str) -> bytes | Entry | None:
        """Case 10."""
        sides = self._sides
        base, ours, theirs = (s.entries.get(path) for s in (sides.base, sides.ours, sides.theirs))
        if theirs in (base, ours):
            return ours
        if path == team_settings.FILE and sides.ours.settings:
            return self._merged_settings()
        if path.endswith(".gitattributes"):
            self.notes.append(f"{one_line(path, 250)} was changed. The store does not obey it.")
        if ours not in (base, None):
            self._note_lost_clash(path)
        return theirs

    def _merged_settings(self) -> bytes | Entry:
        sides, path = self._sides, team_settings.FILE
        if not sides.theirs.settings:
            problem = sides.theirs.problems.get(path, f"{path} was deleted.")
            self.notes.append(f"{problem} The last valid version is put back.")
            return sides.ours.entries[path]
        base, ours, theirs = (
            side.entries[path].content or b"" if side.settings else b""
            for side in (sides.base, sides.ours, sides.theirs)
        )
        content, clashes = file_merge.merged_settings(base, ours, theirs)
        self.notes += clashes
        return content

    def _merge_memories(self, opaque: set[str]) -> None:
        sides = self._sides
        base, ours, theirs = (
            {memory.id: memory for memory in side.memories.values() if memory.file not in opaque}
            for side in (sides.base, sides.ours, sides.theirs)
        )
        theirs = sides.plain_commits.amended(theirs)
        in_both = ours.keys() & theirs.keys()
        if unrooted := {id_ for id_ in in_both - base.keys() if ours[id_] != theirs[id_]}:
            base |= sides.first_versions(unrooted)
        merged = merge_all(base, ours, theirs, self._store.catalog)
        drawn_in = {merged[id_].file for id_ in merged.keys() - {*base, *ours, *theirs}}
        self._bystanders = self._store.snapshot(self._our_commit, drawn_in)
        # Where two want one path, the remote's memory has it, on every clone alike.
        for memory in sorted(merged.values(), key=lambda m: m.id not in theirs):
            self._stage(memory._replace(file=self._free_path(memory)))
            was_retired = any(
                side.status not in ("active", base.get(memory.id, memory).status)
                for side in (ours.get(memory.id, memory), theirs.get(memory.id, memory))
            )
            if was_retired and memory.is_active:
                self.notes.append(
                    f"{memory.id} stays active: one side retired it, but the other still needs it."
                )

    def _free_path(self, memory: Memory) -> str:
        candidates = (memory.file, memory_file.new_path(memory), aside(f"memories/{memory.id}.md"))
        return next(path for path in candidates if path not in self._files)

    def _stage(self, memory: Memory) -> None:
        sides = self._sides
        mine = sides.ours.memories.get(memory.id) or self._bystanders.memories.get(memory.id)
        other = sides.theirs.memories.get(memory.id)
        file = self._file_for(memory)
        if isinstance(file, bytes) and file_merge.is_overfull(memory, file):
            if memory.rivals:
                memory, spilled, note = file_merge.without_last_rival(memory)
                self.notes.append(note)
                self._stage(memory)
                return self._stage(spilled)
            self._note_lost_clash(memory.file)
            memory = (other or mine or sides.base.memories[memory.id])._replace(file=memory.file)
            file = content_for(memory, sides.theirs, sides.ours, self._bystanders, sides.base)
        self._files[memory.file] = file
        if memory != mine:
            self.arrivals.append(Arrival(mine, memory))
            if memory != other:
                self.combined.append(memory.id)

    def _file_for(self, memory: Memory) -> bytes | Entry:
        """Comments are not part of a memory, so the files decide whose form stands."""
        sides = self._sides
        forms = [
            (side.entries[version.file], version)
            for side in (sides.theirs, sides.ours)
            if (version := side.memories.get(memory.id))
        ]
        changed = [form for form in forms if form[0] != sides.base.entries.get(form[1].file)]
        if len(changed) == 2 and changed[0][0] != changed[1][0]:
            contents = ((entry.content or b"", version) for entry, version in changed)
            return file_merge.merged_content(memory, *contents)
        if not forms:
            return content_for(memory, self._bystanders, sides.base)
        entry, version = (changed or forms)[0]
        if version == memory:
            return entry
        return memory_file.rewrite(entry.content or b"", version, memory)

    def _clear_way_for_folders(self) -> None:
        folders = {folder for path in self._files for folder in trees.folders_of(path)}
        for path in sorted(folders & self._files.keys()):
            self._files[aside(path)] = self._files.pop(path)
            self.notes.append(
                f"{one_line(path, 250)} had a folder's name, and is now {aside(path)}"
            )

    def _note_lost_clash(self, path: str) -> None:
        self.notes.append(
            f"Both sides changed {one_line(path)}, and the remote's stays. For yours, run "
            f"`gitmemo git show {self._our_commit[:12]}:{one_line(path, 250)}`."
        )
