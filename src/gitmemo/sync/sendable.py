"""This module works out what a push may send of the commits that have never left this machine.

Text that was taken back before it left is not sent, in any field, file name or commit message.
Nor are the name and the memories of a code branch that is not pushed. Nothing is changed here.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Any

from gitmemo.git import history, objects
from gitmemo.git.commits import NewCommit, signature_of, write_commits
from gitmemo.git.history import CommitChanges, FileChange
from gitmemo.git.objects import EMPTY_TREE, REGULAR, Entry, FileContent
from gitmemo.model import memory_file
from gitmemo.model.memory import Memory, derived_id
from gitmemo.model.text import plural
from gitmemo.model.twins import chain_end
from gitmemo.store.edit import summary_of
from gitmemo.store.message import Message, trailers_of
from gitmemo.store.snapshot import Snapshot
from gitmemo.store.store import Store

# These fields hold no words of anyone's, so an earlier value of one gives nothing away.
_WORDLESS = (
    *("id", "file", "type", "scope", "pinned", "confidence", "importance", "edited_by", "source"),
    *("commit", "created", "updated", "expires", "status", "superseded_by", "resolved"),
    *("distinct_from", "allowed_secrets"),
)


class Sendable:
    """Sendable compares a store's branch with the `left` commits, which some remote has had.

    `pushed` has the code branches that may be named, or is None if all may be.
    """

    def __init__(self, store: Store, left: Sequence[str], pushed: Collection[str] | None) -> None:
        self._store, self._pushed = store, pushed
        self._bases = _latest_shared(store, left) or [EMPTY_TREE]
        self._commits = history.revisions(store.git, store.head, self._bases)
        paths = objects.changed_paths(store.git, self._bases[0], store.head)
        paths.update(change.path for commit in self._commits for change in commit.changes)
        self._sent = [store.served(base, paths) for base in self._bases]
        self._head, self._present = store.head, objects.list_files(store.git, store.head, paths)
        self.withheld: list[Memory] = []  # These memories stay here, whole.
        self.unnamed: dict[str, list[str]] = defaultdict(list)  # These go without their branch.
        self.taken_back: list[Memory] = []  # These versions of memories do not go.
        self.memories: dict[str, Memory] = {}  # These go, in this form.
        self._files: dict[str, FileContent] = {path: self._present.get(path) for path in paths}
        self._homes: dict[str, str | None] = {}  # Such a file goes under another name, or never.
        self._tainted: set[str] = set()  # Only the last form of the files at these paths may go.
        self._choose_last_forms(store.catalog.in_files(paths - store.catalog.problems().keys()))
        self._examine_earlier_forms()

    @property
    def is_everything(self) -> bool:
        """The commits may be sent as they are."""
        return not self._tainted and not self._homes

    @property
    def has_merges(self) -> bool:
        return any(len(commit.parents) > 1 for commit in self._commits)

    @property
    def retiring(self) -> list[Memory]:
        """These memories have left as active ones, and go as retired."""
        retired = (memory for memory in self.memories.values() if not memory.is_active)
        return [m for m in retired if (sent := self._sent_form(m.id)) and sent.is_active]

    def write(self, ref: str) -> str:
        """Write commits that have only what may go, on top of what has left, and return the last.

        Each keeps its author, time and operation. One that is left with no change is dropped.
        """
        store, base = self._store, self._sent[0]
        current: dict[str, FileContent] = {p: base.committed(p) for p in base.entries}
        commits = list(self._replayed(current))
        rest = {p: file for p, file in self._files.items() if not _is_same(file, current.get(p))}
        # A file that gave way to a folder is gone, and deleting its name would take the folder.
        folders = objects.all_folders_of(path for path, file in self._files.items() if file)
        rest = {path: file for path, file in rest.items() if path not in folders}
        if rest or len(self._bases) > 1:
            message = Message("sync", "merge").format(not store.settings.ci)
            signature = signature_of(store.caller.checkout.author)
            commits.append(NewCommit(signature, message, rest, self._bases[1:]))
        return write_commits(store.git, self._bases[0], commits, ref) if commits else self._bases[0]

    def _choose_last_forms(self, memories: list[Memory]) -> None:
        staying = {
            memory.id: memory
            for memory in memories
            if not self._sent_form(memory.id) and (self._waits(memory) or not memory.is_active)
        }
        for memory in memories:
            if memory.id in staying:
                self._files[memory.file] = self._homes[memory.file] = None
            else:
                self._put(memory, self._form_to_send(memory, staying))
        self.withheld += staying.values()

    def _form_to_send(self, memory: Memory, staying: dict[str, Memory]) -> Memory:
        """Return a memory as it may go. A withheld one that replaces it comes to amend it."""
        sent = self._sent_form(memory.id)
        if sent and memory.is_active and self._waits(memory) and sent.namespace != memory.namespace:
            copy = memory._replace(id=derived_id(f"{memory.id} {memory.branch} {memory.text}"))
            self.withheld.append(copy.amending([memory.id]))
            return sent._replace(file=memory.file)
        if sent and not memory.is_active and not _says(sent, memory._replace(reason=None)):
            # What was edited into a shared memory is taken back with it.
            life = {name: getattr(memory, name) for name in ("status", "superseded_by", "reason")}
            memory = sent._replace(**life, pinned=False, updated=memory.updated)
        if memory.superseded_by in staying:
            heir = chain_end(self._store.catalog, memory.id) or memory.superseded_by
            if heir not in staying:
                memory = memory._replace(superseded_by=heir)
            elif staying[heir].is_active and sent and sent.is_active:
                staying[heir] = staying[heir].amending([memory.id])
                return sent._replace(file=memory.file)
            else:
                memory = memory.forgotten()
        named = sent.branch if sent else None
        if memory.branch and memory.branch != named and not self._may_name(memory.branch):
            self.unnamed[memory.branch].append(memory.id)
            scope = sent.scope if sent and memory.scope == "branch" else memory.scope
            memory = memory._replace(scope=scope, branch=named)
        is_ours = sent is None and memory_file.is_standard_path(memory.file, memory.id)
        if is_ours and not memory_file.is_named_after(memory):
            return memory._replace(file=memory_file.new_path(memory))
        return memory

    def _put(self, memory: Memory, form: Memory) -> None:
        self.memories[form.id] = form
        if form != memory:
            content = self._contents[memory.file].content or b""
            self._files[memory.file] = None
            self._files[form.file] = memory_file.rewrite(content, memory, form)
            self._homes[memory.file] = form.file
            self._tainted.add(form.file)

    def _examine_earlier_forms(self) -> None:
        changes = [
            change
            for commit in self._commits
            for change in commit.changes
            if change.new.strip("0") and not _is_same(self._files[change.path], _entry(change.new))
        ]
        oids = {oid for change in changes for oid in (change.old, change.new)}
        contents = objects.read_blobs(self._store.git, oids)
        for change in changes:
            self._examine(change, contents)
        # A name that someone typed may spell out text that is no longer in the file.
        reworded = {version.id for version in self.taken_back if not self._sent_form(version.id)}
        for memory in self._store.catalog.with_ids(reworded & self.memories.keys()):
            form = self.memories[memory.id]
            self._put(memory, form._replace(file=memory_file.new_path(form)))

    def _examine(self, change: FileChange, contents: dict[str, bytes]) -> None:
        before, version = (
            self._parsed(change.path, oid, contents) for oid in (change.old, change.new)
        )
        form = self.memories.get(version.id) if version else None
        home = form.file if form else change.path
        if home != change.path and change.path not in self._homes:
            self._homes[change.path] = home
        if self._files.get(home) is None:
            self._homes[change.path] = None
        if version and form:
            comments = set(_comments(contents[change.new])) - set(_comments(self._content(home)))
            is_harmless = not comments and _says(form, version, before, self._sent_form(form.id))
        else:
            known = [self._content(home), contents.get(change.old, b"")]
            lines = set(contents.get(change.new, b"?").splitlines())
            is_harmless = not version and not lines.difference(*map(bytes.splitlines, known))
        if not is_harmless or self._homes.get(change.path, change.path) != change.path:
            self._tainted.add(home)
        if version and not is_harmless and self._was_taken_back(version, form):
            self.taken_back.append(version)

    def _was_taken_back(self, version: Memory, form: Memory | None) -> bool:
        """Return False if only its unpushed branch keeps this version here."""
        latest = form or self._store.catalog.get(version.id)
        if latest and latest.has_moved and not self._store.is_teams:  # The team has it now.
            return version.text != latest.text
        if latest is None or (form is None and not latest.is_active):
            return True
        return not _says(latest, version._replace(branch=None))

    def _replayed(self, current: dict[str, FileContent]) -> Iterator[NewCommit]:
        """Yield the commits that are no merges, and keep `current` at the files that they make."""
        commits = [commit for commit in self._commits if len(commit.parents) < 2]
        described = history.signatures_and_messages(self._store.git, [c.oid for c in commits])
        # A shared file's last form goes in its last commit, and a new file's in its first.
        last = {self._home(change): c.oid for c in commits for change in c.changes}
        for commit in commits:
            changes: dict[str, FileContent] = {}
            for change in commit.changes:
                path = self._home(change)
                if path is None or self._files.get(path) is None:
                    continue
                is_next = _is_same(current.get(path), _entry(change.old))
                if path not in self._tainted and is_next and change.new.strip("0"):
                    changes[path] = _entry(change.new)
                elif path not in current or last[path] == commit.oid:
                    changes[path] = self._files[path]
            changes = {p: file for p, file in changes.items() if not _is_same(file, current.get(p))}
            if changes:
                current |= changes
                signature, message = described[commit.oid]
                yield NewCommit(signature, self._message(commit, message, changes), changes)

    def _message(self, commit: CommitChanges, message: str, changed: Collection[str]) -> str:
        """Return the commit's message, or a new one if it could quote what stays here."""
        homes = {self._home(change) for change in commit.changes}
        if None not in homes and self._tainted.isdisjoint(homes):
            return message
        trailers = trailers_of(message)
        operation = trailers.pop("Operation", "edit")
        trailers.pop("Memory", None)
        memories = list(filter(None, map(self._by_path.get, changed)))
        summary = summary_of(memories) if memories else plural(len(changed), "file")
        new = Message(operation, summary, ids=[memory.id for memory in memories], trailers=trailers)
        return new.format(not self._store.settings.ci)

    @cached_property
    def _contents(self) -> dict[str, Entry]:
        """The present files are read only if one of them has a past, or must go in another form."""
        return objects.read_files(self._store.git, self._head, self._present)

    @cached_property
    def _by_path(self) -> dict[str, Memory]:
        return {memory.file: memory for memory in self.memories.values()}

    def _home(self, change: FileChange) -> str | None:
        home = self._homes.get(change.path, change.path)
        return self._homes.get(home, home) if home else None

    def _waits(self, memory: Memory) -> bool:
        return memory.scope == "branch" and not self._may_name(memory.branch)

    def _may_name(self, branch: str | None) -> bool:
        return self._pushed is None or branch in self._pushed

    def _sent_form(self, memory_id: str) -> Memory | None:
        forms = (snapshot.memories.get(memory_id) for snapshot in self._sent)
        return max(filter(None, forms), key=lambda form: form.updated or "", default=None)

    def _parsed(self, path: str, oid: str, contents: dict[str, bytes]) -> Memory | None:
        return Snapshot.of_blobs(self._store.kind, {path: oid}, contents).by_path.get(path)

    def _content(self, path: str) -> bytes:
        file = self._files.get(path)
        return (self._contents[path].content if isinstance(file, Entry) else file) or b""


def _latest_shared(store: Store, commits: Sequence[str]) -> list[str]:
    """Return the fewest commits of the branch that lead to all that it has of `commits`."""
    bases = {objects.merge_base(store.git, store.head, commit) for commit in commits} - {EMPTY_TREE}
    if len(bases) < 2:
        return list(bases)
    return store.git.text("merge-base", "--independent", *sorted(bases)).split()


def _says(memory: Memory, version: Memory, *known: Memory | None) -> bool:
    """Return whether `memory`, or one that is `known`, has every line that `version` has."""
    said = "\n".join(line for each in (memory, *known) if each for line in _lines(each))
    return all(line in said for line in set(_lines(version)))


def _lines(memory: Memory) -> Iterator[str]:
    def of(value: Any) -> Iterator[str]:
        if isinstance(value, dict):
            value = list(value.items())
        if isinstance(value, list | tuple):
            yield from (line for item in value for line in of(item))
        elif value is not None:
            yield from str(value).split("\n")

    return of([value for name, value in memory._asdict().items() if name not in _WORDLESS])


def _comments(content: bytes) -> list[str]:
    return memory_file.comments(content) if b"#" in content.partition(b"\n---")[0] else []


def _entry(oid: str) -> Entry | None:
    return Entry(REGULAR, oid) if oid.strip("0") else None


def _is_same(one: FileContent, other: FileContent) -> bool:
    if isinstance(one, Entry) and isinstance(other, Entry):
        return one.oid == other.oid
    return one == other or any(
        isinstance(entry, Entry) and entry.content is not None and entry.content == content
        for entry, content in ((one, other), (other, one))
    )
