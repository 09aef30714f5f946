"""A memory from a Markdown file knows that file, and follows when it is imported again."""

import glob
import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from fnmatch import fnmatchcase
from pathlib import Path

from gitmemo.code.outline import digest
from gitmemo.formats import decisions, following, links
from gitmemo.formats.records import MARKDOWN, Record
from gitmemo.model import secrets
from gitmemo.model.filters import Filter
from gitmemo.model.memory import ALSO_IMPORTED_FROM, IMPORTED_FROM, Memory, derived_id
from gitmemo.model.progress import no_progress
from gitmemo.model.text import clean
from gitmemo.model.twins import Overlay, chain_end
from gitmemo.state import IMPORTED_FILES
from gitmemo.store.bulk import AddResult, put_undated
from gitmemo.store.transaction import Transaction
from gitmemo.store.workspace import Workspace

FIELD = IMPORTED_FROM
_OTHER_FILES = ALSO_IMPORTED_FROM
_REASON = "its source changed"
_PRIVATE = "private:"
_LEAST_LIKENESS = 0.4


class Origins:
    """Origins ties one import's records to their files, and retires what those no longer say."""

    def __init__(self, workspace: Workspace, private: Collection[str]) -> None:
        self._workspace = workspace
        self._private = private
        self._names: dict[str, str] = {}
        self._files: dict[str, str] = {}
        self.replaced: list[Memory] = []
        self.revived: set[str] = set()
        self.changed: dict[str, Memory] = {}  # These are not as they were first staged.
        self.warnings: list[tuple[str, str]] = []  # Each comes with its file.

    def tag(self, record: Record) -> dict[str, str]:
        """Return the fields for a record. A JSON file only carries memories, and gets none."""
        fields = record.fields or {}
        if record.syntax != MARKDOWN or "id" in fields:
            return {}
        name = self._name(record.file)
        self._files[name] = record.file
        origin = f"{_fingerprint(str(fields['text']))} {name}"
        return {FIELD: origin, following.FIELD: following.mark_of_fields(fields)}

    def is_from(self, memory: Memory, files: Collection[str]) -> bool:
        """Return whether the memory came from one of these files."""
        return FIELD in memory.extra and memory.imported_from[1] in map(self._name, files)

    def follow(self, writing: Transaction, staged: Sequence[tuple[Memory, AddResult]]) -> None:
        """Settle one store, given each draft and what became of it."""
        if not self._files:
            return
        drafts: dict[str, list[Memory]] = defaultdict(list)
        current: dict[str, list[str]] = defaultdict(list)
        added = {each.memory.id for _, each in staged if each.memory and each.result == "added"}
        stored_by_id: dict[str, Memory] = {}
        for draft, outcome in staged:
            stored = outcome.memory and writing.memories.get(outcome.memory.id)
            if stored and FIELD in draft.extra:
                stored_by_id[stored.id] = stored
                drafts[stored.id].append(draft)
                current[draft.imported_from[1]].append(stored.id)
        for memory_id, alike in drafts.items():
            stored, is_new = stored_by_id[memory_id], memory_id in added
            if len(alike) > 1 or not (is_new or _is_in_step(stored, alike[0])):
                self._update(writing, stored, alike, is_new)
        self._link(writing, current, stored_by_id | self.changed)
        if writing.store.exists:
            self._retire_dropped(writing, current, drafts.keys())
            self._retire_redacted_otherwise(writing, added & drafts.keys())

    def note_private_files(self) -> None:
        names = {name: file for name, file in self._files.items() if name.startswith(_PRIVATE)}
        if names:
            state = self._workspace.state
            state.write(IMPORTED_FILES, state.read(IMPORTED_FILES, {}) | names)

    def _update(
        self, writing: Transaction, stored: Memory, drafts: list[Memory], is_new: bool
    ) -> None:
        """Bring a memory whose text is unchanged in step with the files that have that text."""
        memory, first = stored, drafts[0]
        if not memory.is_active and memory.reason == _REASON:  # Its text is back.
            memory = following.with_status_of(memory, first)
        is_untied_import = (memory.source, memory.text) == (first.source, first.text)
        if FIELD in memory.extra or (is_untied_import and memory.is_active):
            unread = [name for name in _files_of(memory) if name not in self._files]
            memory = _tied(memory, [*unread, *(draft.imported_from[1] for draft in drafts)], first)
            # Staging may have merged a draft into it already.
            was_staged = not is_new and stored.id in writing.memories.changed
            before = (writing.store.catalog.get(stored.id) if was_staged else None) or stored
            memory, warning = following.followed(memory, before, drafts, only_widens=bool(unread))
            if warning:
                self.warnings.append((self._files[first.imported_from[1]], warning))
        if memory == stored:
            return
        memory = self._put(writing, memory)
        if memory.is_active and not stored.is_active:
            self.revived.add(memory.id)
        elif stored.is_active and not memory.is_active:
            self.replaced.append(memory)

    def _link(
        self, writing: Transaction, current: Mapping[str, list[str]], memories: Mapping[str, Memory]
    ) -> None:
        linking = [
            (self._files[name], memory)
            for name, ids in current.items()
            for memory in (memories[memory_id] for memory_id in ids)
            if memory.imported_from[1] == name
            and (links.may_link(memory.text) or following.lacks_successor(memory))
        ]
        if not linking:
            return
        notes = links.Notes({self._files[name]: memories[ids[0]] for name, ids in current.items()})
        for file, stored in linking:
            memory = notes.linked(file, stored)
            if following.lacks_successor(memory) and (successor := notes.successor(file, memory)):
                superseded = memory._replace(superseded_by=successor.id)
                if chain_end(Overlay([superseded], writing.memories), memory.id):
                    memory = superseded
            if memory != stored:
                # One that was staged has met the rules, and checking it again doubles the time.
                if memory.id in writing.memories.changed:
                    self.changed[memory.id] = writing.put_copy(memory)
                else:
                    self._put(writing, memory)

    def _put(self, writing: Transaction, memory: Memory) -> Memory:
        self.changed[memory.id] = put_undated(writing, memory)
        return self.changed[memory.id]

    def _retire_dropped(
        self, writing: Transaction, current: Mapping[str, list[str]], kept: Collection[str]
    ) -> None:
        earlier: dict[str, list[Memory]] = defaultdict(list)
        for old in self._workspace.recalled_in(writing.store).with_extra(FIELD):
            for name in _files_of(old):
                earlier[name].append(old)
        for name, ids in current.items():
            dropped = [writing.get(old.id) for old in earlier[name] if old.id not in kept]
            if not dropped:
                continue
            new = [writing.get(id_) for id_ in ids if id_ in writing.memories.changed]
            is_whole_file = len(earlier[name]) == len(ids) == 1
            # A decision that has been superseded is no longer active, and replaces itself even so.
            new = [memory for memory in new if memory.is_active or is_whole_file]
            for old in dropped:
                if others := [other for other in _files_of(old) if other != name]:
                    self._put(writing, _tied(old, others, old))
                elif old.is_active:
                    self._retire(writing, old, _successor(old, new, is_whole_file), name)

    def _retire_redacted_otherwise(self, writing: Transaction, added: Collection[str]) -> None:
        """An earlier version of gitmemo noted no file, and took other things for secrets."""
        if not added or not writing.store.catalog.last_row:
            return
        by_title: dict[tuple[str | None, str | None], list[Memory]] = defaultdict(list)
        for new in map(writing.get, added):
            by_title[new.source, new.title].append(new)
        is_untied = f"json_extract(fields, '$.extra.{FIELD}') IS NULL"
        is_titled = "json_extract(fields, '$.title') IS NOT NULL"
        for old in self._workspace.recalled_in(writing.store).memories(
            f"{is_titled} AND {is_untied}"
        ):
            if old.pinned or old.updated != old.created or old.id in writing.memories.changed:
                continue
            for new in by_title[old.source, old.title]:
                if new.namespace == old.namespace and _differ_in_secrets(old.text, new.text):
                    self.replaced.append(writing.put(old.superseded(new.id, _REASON)))
                    break

    def _retire(
        self, writing: Transaction, old: Memory, successor: Memory | None, name: str
    ) -> None:
        if old.pinned or old.imported_from[0] != _fingerprint(old.text):  # A person has had a say.
            ties = (FIELD, following.FIELD)
            writing.put(old._replace(extra={n: v for n, v in old.extra.items() if n not in ties}))
            warning = f"{old.id} came from an earlier version, and stays: it was pinned or edited."
            self.warnings.append((self._files[name], warning))
            return
        retired = old.superseded(successor.id, _REASON) if successor else old.forgotten(_REASON)
        self.replaced.append(writing.put(retired))

    def _name(self, file: str) -> str:
        """The team sees the name, so that of a private file says nothing."""
        if file not in self._names:
            path, root = os.path.realpath(file), self._workspace.code_root
            if root is None or file in self._private:
                self._names[file] = _PRIVATE + derived_id(f"{self._workspace.author.email} {path}")
            else:
                self._names[file] = Path(path).relative_to(os.path.realpath(root)).as_posix()
        return self._names[file]


def changed_sources(workspace: Workspace) -> Iterator[tuple[Memory, str]]:
    """Yield each memory that its file no longer has, and why. Deleting the file is no change."""
    by_name: dict[str, list[Memory]] = defaultdict(list)
    with workspace.selections(Filter()) as selected:
        for memory in (memory for each in selected for memory in each.with_extra(FIELD)):
            by_name[memory.imported_from[1]].append(memory)
    known: Mapping[str, str] = workspace.state.read(IMPORTED_FILES, {})
    for name, memories in by_name.items():
        from gitmemo.formats import sources

        path = _path_of(workspace, name, known)
        if path and path.is_file():
            records = sources.read_all(path, workspace, no_progress)
            readings = (each for record in records for each in (record, *record.parts))
            there = {_fingerprint(str(each.fields["text"])) for each in readings if each.fields}
            change = "has changed: import that again" if there else "has no memories left"
            reason = f"its source {known.get(name, name)} {change}"
            yield from (
                (memory, reason) for memory in memories if memory.imported_from[0] not in there
            )


def imported_files(workspace: Workspace) -> set[Path]:
    """Return the files that some memory came from, whatever has become of it."""
    with workspace.selections(Filter(everything=True)) as selected:
        names = {name for each in selected for m in each.with_extra(FIELD) for name in _files_of(m)}
    known = workspace.state.read(IMPORTED_FILES, {})
    return {path.resolve() for name in names if (path := _path_of(workspace, name, known))}


def _path_of(workspace: Workspace, name: str, private: Mapping[str, str]) -> Path | None:
    """Any other name may come from a remote, so it must not lead out of the checkout."""
    if name in private:
        return Path(private[name])
    if workspace.code_root is None or not name.isprintable():
        return None
    root = Path(workspace.code_root).resolve()
    path = (root / name).resolve()
    return path if path.is_relative_to(root) else None


def _is_in_step(stored: Memory, draft: Memory) -> bool:
    """Return whether it came from this one file, which still says of it what it said then."""
    marks = (FIELD, _OTHER_FILES, following.FIELD, decisions.STATUS)
    is_same = all(stored.extra.get(name) == draft.extra.get(name) for name in marks)
    return is_same and stored.reason != _REASON


def _files_of(memory: Memory) -> list[str]:
    """Return the names of the files that had its text, beginning with the one that it came from."""
    if FIELD not in memory.extra:
        return []
    others = memory.extra.get(_OTHER_FILES)
    return [memory.imported_from[1], *map(str, others if isinstance(others, list) else ())]


def _tied(memory: Memory, names: list[str], draft: Memory) -> Memory:
    """Return the memory as coming from these files. Those that it had before keep their order."""
    first, *others = dict.fromkeys([*(name for name in _files_of(memory) if name in names), *names])
    extra = {name: value for name, value in memory.extra.items() if name != _OTHER_FILES}
    extra[FIELD] = f"{memory.imported_from[0] or draft.imported_from[0]} {first}"
    return memory._replace(extra=extra | {_OTHER_FILES: others} if others else extra)


def _successor(old: Memory, new: Sequence[Memory], is_whole_file: bool) -> Memory | None:
    """Return the new section that has the same heading or, failing that, much the same words."""

    def likeness(memory: Memory) -> float:
        return SequenceMatcher(None, old.text.split(), memory.text.split()).quick_ratio()

    namesakes = [memory for memory in new if memory.title == old.title or is_whole_file]
    alike = namesakes or [memory for memory in new if likeness(memory) >= _LEAST_LIKENESS]
    return max(alike, key=likeness, default=None)


def _differ_in_secrets(old: str, new: str) -> bool:
    if secrets.REDACTED not in old:
        return secrets.REDACTED in new and secrets.redact(old) == new
    return fnmatchcase(new, "*".join(map(glob.escape, old.split(secrets.REDACTED))))


def _fingerprint(text: str) -> str:
    return digest(secrets.redact(clean(text)))
