"""This module merges two commits of a store.

A merge always has a result, and its cost follows the size of the change. The numbered cases are
those of docs/merging.md.
"""

import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from gitmemo.disk import is_reserved_name
from gitmemo.errors import InvalidError
from gitmemo.git import objects
from gitmemo.git.history import blobs_by_path
from gitmemo.git.objects import Entry, FileContent
from gitmemo.model import memory_file
from gitmemo.model.memory import Memory, derived_id
from gitmemo.model.merge import common_version, merge_all, merge_mapping, merge_memory
from gitmemo.model.text import one_line
from gitmemo.model.wording import spelled
from gitmemo.store import team_settings
from gitmemo.store.last_valid import open_problems, served
from gitmemo.store.message import Message
from gitmemo.store.plain_commits import PlainCommits
from gitmemo.store.repository import Repository
from gitmemo.store.snapshot import Snapshot, aside, content_for

# A disputed memory must keep room for a pin or a forget.
_ROOM_FOR_EDITS = 4096


class Arrival(NamedTuple):
    """An Arrival is a memory that a merge added or changed in this clone."""

    before: Memory | None
    after: Memory


class TreeMerge:
    def __init__(self, store: Repository, base: str, ours: str, theirs: str) -> None:
        self._store = store
        self._our_commit, self._their_commit = ours, theirs
        self._sides = sides = _MergeSides(store, base, ours, theirs)
        if sides.theirs.settings:
            sides.theirs.settings.check_format()
        self.arrivals: list[Arrival] = []
        self.combined: list[str] = []  # The memories with these ids came out as on neither side.
        self.notes = list(sides.notes)
        self._files: dict[str, bytes | Entry] = {}  # This is the result, wherever a side changed.
        opaque = set(filter(self._is_opaque, sides.paths))
        for path in sorted(opaque):
            if file := self._merged_file(path):
                self._files[path] = file
        self._merge_memories(opaque)
        self._clear_way_for_folders()

    @property
    def changes_to_ours(self) -> dict[str, FileContent]:
        return self._changes_to(self._sides.ours)

    @property
    def changes_to_theirs(self) -> dict[str, FileContent]:
        return self._changes_to(self._sides.as_sent)

    def message(self, operation: str, summary: str) -> Message:
        return Message(operation, summary, self.notes, self.combined)

    def release_files(self) -> None:
        """Free what was read for the merge, once its changes are taken. Writing reads it again."""
        del self._sides, self._bystanders, self._files

    def report(self) -> None:
        for note in self.notes:
            self._store.caller.warn(note)
        self._store.report_problems()

    def _changes_to(self, side: Snapshot) -> dict[str, FileContent]:
        """Return what turns `side` into the result."""
        # Deletions come first, in case a file and a folder trade a name.
        changes: dict[str, FileContent] = dict.fromkeys(
            sorted(side.entries.keys() - self._files.keys())
        )
        for path, file in self._files.items():
            present = side.committed(path)
            if present is None or file not in (present, present.content):
                changes[path] = file
        return changes

    def _is_opaque(self, path: str) -> bool:
        """Return whether a file merges whole, since a side has no valid memory in it."""
        base, ours, theirs = self._sides.base, self._sides.ours, self._sides.theirs
        is_broken = any(path in s.problems and path not in s.by_path for s in (ours, theirs))
        return is_broken or not any(path in side.by_path for side in (base, ours, theirs))

    def _merged_file(self, path: str) -> bytes | Entry | None:
        """Merge a file that is no valid memory, which is case 10."""
        sides = self._sides
        base, ours, theirs = (s.committed(path) for s in (sides.base, sides.ours, sides.theirs))
        if theirs in (base, ours):
            return ours
        if path == team_settings.FILE and sides.ours.settings:
            return self._merged_settings_file()
        if path.endswith(".gitattributes"):
            self.notes.append(f"{one_line(path, 250)} was changed. The store does not obey it.")
        if ours not in (base, None):
            self._note_lost_change(path)
        return theirs

    def _merged_settings_file(self) -> bytes | Entry:
        sides, path = self._sides, team_settings.FILE
        if not sides.theirs.settings:
            problem = sides.theirs.problems.get(path, f"{path} was deleted.")
            self.notes.append(f"{problem} The last valid version is put back.")
            return sides.ours.entries[path]
        base, ours, theirs = (
            (side.entries[path].content or b"") if side.settings else b""
            for side in (sides.base, sides.ours, sides.theirs)
        )
        content, notes = _merged_settings(base, ours, theirs)
        self.notes += notes
        return content

    def _merge_memories(self, opaque: set[str]) -> None:
        sides = self._sides
        base, ours, theirs = (
            {memory.id: memory for memory in side.memories.values() if memory.file not in opaque}
            for side in (sides.base, sides.ours, sides.theirs)
        )
        theirs = sides.plain_commits.amended(theirs)
        theirs |= {id_: m for id_, m in sides.theirs.stand_ins.items() if id_ in theirs}
        in_both = ours.keys() & theirs.keys()
        if unrooted := {id_ for id_ in in_both - base.keys() if ours[id_] != theirs[id_]}:
            base |= sides.first_versions(unrooted)
        merged = merge_all(base, ours, theirs, self._store.catalog)
        drawn_in = {merged[id_].file for id_ in merged.keys() - {*base, *ours, *theirs}}
        self._bystanders = served(self._store, self._our_commit, drawn_in)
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
        if memory.file not in self._files:
            return memory.file
        candidates = (memory_file.new_path(memory), aside(f"memories/{memory.id}.md"))
        return next(path for path in candidates if path not in self._files)

    def _stage(self, memory: Memory) -> None:
        sides = self._sides
        mine = sides.ours.memories.get(memory.id) or self._bystanders.memories.get(memory.id)
        other = sides.theirs.memories.get(memory.id)
        file = self._still_broken(memory) or self._file_for(memory)
        if isinstance(file, bytes) and is_overfull(memory, file):
            if memory.rivals:
                memory, spilled, note = without_last_rival(memory)
                self.notes.append(note)
                self._stage(memory)
                self._stage(spilled)
                return
            self._note_lost_change(memory.file)
            memory = (other or mine or sides.base.memories[memory.id])._replace(file=memory.file)
            file = content_for(memory, sides.theirs, sides.ours, self._bystanders, sides.base)
        self._files[memory.file] = file
        self._note_dropped_breakage(memory.file)
        if memory != mine:
            self.arrivals.append(Arrival(mine, memory))
            if memory != other:
                self.combined.append(memory.id)

    def _still_broken(self, memory: Memory) -> Entry | None:
        """Return a side's broken file if the merge has nothing to add, so its author can fix it."""
        sides, path = self._sides, memory.file
        for side, other in ((sides.theirs, sides.ours), (sides.ours, sides.theirs)):
            if path in side.broken and side.by_path.get(path) == memory:
                is_untouched = other.committed(path) == sides.base.committed(path)
                if is_untouched or path in other.broken:
                    return side.broken[path]
        return None

    def _note_dropped_breakage(self, path: str) -> None:
        sides = self._sides
        for side, commit in ((sides.ours, self._our_commit), (sides.theirs, self._their_commit)):
            if side.broken.get(path) not in (None, sides.base.committed(path), self._files[path]):
                self.notes.append(
                    f"An edit that broke {one_line(path)} is left out of the merge. For it, run "
                    f"`gitmemo git show {commit[:12]}:{one_line(path, 250)}`."
                )

    def _file_for(self, memory: Memory) -> bytes | Entry:
        """Return the file for a merged memory.

        Comments are not part of a memory, so the files decide which side's form stands.
        """
        sides = self._sides
        forms = [
            (side.entries[version.file], version)
            for side in (sides.theirs, sides.ours)
            if (version := side.memories.get(memory.id))
        ]
        changed = [form for form in forms if form[0] != sides.base.entries.get(form[1].file)]
        if len(changed) == 2 and changed[0][0] != changed[1][0]:
            contents = ((entry.content or b"", version) for entry, version in changed)
            return _merged_content(memory, *contents)
        if not forms:
            return content_for(memory, self._bystanders, sides.base)
        entry, version = (changed or forms)[0]
        if version == memory:
            return entry
        return memory_file.rewrite(entry.content or b"", version, memory)

    def _clear_way_for_folders(self) -> None:
        folders = objects.all_folders_of(self._files)
        for path in sorted(folders & self._files.keys()):
            self._files[aside(path)] = self._files.pop(path)
            self.notes.append(
                f"{one_line(path, 250)} had a folder's name, and is now {aside(path)}"
            )

    def _note_lost_change(self, path: str) -> None:
        self.notes.append(
            f"Both sides changed {one_line(path)}, and the remote's stays. For yours, run "
            f"`gitmemo git show {self._our_commit[:12]}:{one_line(path, 250)}`."
        )


def merged_file(path: str, base: bytes, ours: bytes, theirs: bytes) -> tuple[bytes, list[str]]:
    """Merge one file, and add notes. Raise InvalidError if these three versions do not suffice."""
    if path == team_settings.FILE:
        for content in (ours, theirs):
            team_settings.parse(content).check_format()
        return _merged_settings(base, ours, theirs)
    if not base:
        raise InvalidError("Both sides added it.")
    old, mine, other = (memory_file.parse(path, content) for content in (base, ours, theirs))
    if not old.id == mine.id == other.id:
        raise InvalidError("Its id was changed.")
    memory = merge_memory(old, mine, other)
    content = _merged_content(memory, (ours, mine), (theirs, other))
    if is_overfull(memory, content):
        raise memory_file.too_large()
    is_new_dispute = not set(memory.rivals) <= {*mine.rivals, *other.rivals}
    notes = [f"{memory.id} is in dispute. See `gitmemo conflicts`."] if is_new_dispute else []
    return content, notes


def is_overfull(memory: Memory, content: bytes) -> bool:
    return len(content) > memory_file.MAX_FILE_BYTES - (_ROOM_FOR_EDITS if memory.rivals else 0)


def without_last_rival(memory: Memory) -> tuple[Memory, Memory, str]:
    """Split the last rival off, and return the memory, a memory for that rival, and a note.

    Every clone works out the same new memory.
    """
    *rivals, rival = memory.rivals
    spilled = Memory(
        derived_id(f"{memory.id}\n{rival.text}"),
        rival.text,
        type=memory.type,
        scope=memory.scope,
        key=memory.key,
        importance=memory.importance,
        author=rival.author,
        project=memory.project,
        session=memory.session,
        branch=memory.branch,
        created=memory.updated,
        updated=memory.updated,
        status=memory.status,
        superseded_by=memory.superseded_by,
    )
    spilled = spilled._replace(file=memory_file.new_path(spilled))
    note = f"{memory.id} has no room for another version, so that is now the memory {spilled.id}"
    return memory._replace(rivals=tuple(rivals)), spilled, note


class _MergeSides:
    """The base and both sides of a merge are read only at the paths that may differ."""

    def __init__(self, store: Repository, base: str, ours: str, theirs: str) -> None:
        self._store = store
        self._commits = base, ours, theirs
        self.plain_commits = PlainCommits(store, base, theirs)
        self.notes: list[str] = []
        self.paths = self.plain_commits.paths | open_problems(store, theirs)
        for tip in (ours, theirs):
            self.paths |= objects.changed_paths(store.git, base, tip)
        self.as_sent = served(store, theirs, self.paths)
        if namesakes := store.catalog.files_of(self.as_sent.memories) - self.paths:
            self.paths |= namesakes
            self.as_sent = served(store, theirs, self.paths)
        self.ours = served(store, ours, self.paths)
        self.base = self.ours if base == ours else served(store, base, self.paths)
        self.theirs = self._renamed(self.as_sent, self._unsafe_names() | self._usurpers())
        self.paths |= self.theirs.entries.keys()

    def first_versions(self, ids: set[str]) -> dict[str, Memory]:
        """Return what both sides first committed, for memories that the base lacks."""
        base, *tips = self._commits
        ours, theirs = (blobs_by_path(self._store.git, tip, base) for tip in tips)
        our_firsts, their_firsts = {}, {}
        for memory_id in ids:
            our_file, their_file = (s.memories[memory_id].file for s in (self.ours, self.theirs))
            mine, other = ours.get(our_file, []), theirs.get(their_file, [])
            if mine and other:
                shared = next((oid for oid in mine if oid in other), None)
                our_firsts[our_file] = shared or mine[0]
                their_firsts[their_file] = shared or other[0]
        contents = objects.read_blobs(
            self._store.git, {*our_firsts.values(), *their_firsts.values()}
        )
        one, two = (
            Snapshot.of_blobs(self._store.kind, firsts, contents).memories
            for firsts in (our_firsts, their_firsts)
        )
        return {id_: common_version(one[id_], two[id_]) for id_ in ids & one.keys() & two.keys()}

    def _unsafe_names(self) -> set[str]:
        """Return the arriving files whose names some teammate's system could not hold."""
        sent, base = self.as_sent, self.base.entries
        changed = {path for path, entry in sent.entries.items() if entry != base.get(path)}
        unsafe = {path for path in changed if not objects.is_safe_path(path)}
        standard = {p for p, m in sent.by_path.items() if memory_file.is_standard_path(p, m.id)}
        if named_by_hand := changed - base.keys() - standard:
            _, ours, _ = self._commits
            deleted = base.keys() - sent.entries.keys()
            staying = objects.list_files(self._store.git, ours).keys() - deleted
            # A file and a folder of the very same name have a rule of their own.
            folders = objects.all_folders_of(staying)
            arriving = named_by_hand - staying - folders
            arriving = {path for path in arriving if staying.isdisjoint(objects.folders_of(path))}
            unsafe |= _unportable(arriving, staying | standard)
        return unsafe

    def _usurpers(self) -> set[str]:
        """Return the new files that have the id of a memory of ours, and would replace it."""
        sent = self.as_sent
        return {
            sent.memories[memory.id].file
            for memory in self.base.memories.values()
            if memory.file in sent.problems
            and sent.memories.get(memory.id, memory).file != memory.file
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
        renamed = Snapshot(self._store.kind, entries)
        renamed.broken = {path: entry for path, entry in side.broken.items() if path not in names}
        return renamed


def _unportable(paths: Iterable[str], others: Iterable[str]) -> set[str]:
    """Return the paths that Windows reserves, or that it or macOS takes for an earlier one."""

    def folded(path: str) -> str:
        return unicodedata.normalize("NFC", path).casefold()

    files = set(map(folded, others))
    folders = objects.all_folders_of(files)
    refused = set()
    for path in sorted(paths):
        name = folded(path)
        own_folders = objects.folders_of(name)
        is_taken = name in files or name in folders or not files.isdisjoint(own_folders)
        if is_taken or any(map(is_reserved_name, path.split("/"))):
            refused.add(path)
        else:
            files.add(name)
            folders.update(own_folders)
    return refused


def _merged_content(memory: Memory, *versions: tuple[bytes, Memory]) -> bytes:
    """Return a merged memory's file with both sides' comments, whichever side is ours."""
    (content, old), (other, _) = sorted(
        versions, key=lambda version: (version[0] == memory_file.render(version[1]), version[0])
    )
    return memory_file.rewrite(content, old, memory, comments_from=other if b"#" in other else b"")


def _merged_settings(base: bytes, ours: bytes, theirs: bytes) -> tuple[bytes, list[str]]:
    """Merge key by key. Where both set one, the remote's value stays, and a note gives ours."""
    old, mine, remote = map(team_settings.load, (base, ours, theirs))
    merged, reverse = merge_mapping(old, remote, mine), merge_mapping(old, mine, remote)
    kept, yours = _by_full_name(merged), _by_full_name(reverse)
    notes = [
        one_line(f"Both sides set {name}. The remote's stays; yours was {spelled(own)}.", 300)
        for name in kept | yours
        if kept.get(name) != (own := yours.get(name)) and name not in ("project", "host")
    ]
    return team_settings.rewrite(theirs, merged), notes


def _by_full_name(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return the settings under the names that `config` uses, such as retention.event."""
    named: dict[str, Any] = {}
    for name, value in values.items():
        is_group = isinstance(value, dict)
        named |= _by_full_name(value, f"{prefix}{name}.") if is_group else {prefix + name: value}
    return named
