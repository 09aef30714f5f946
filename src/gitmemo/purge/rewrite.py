"""This module takes memories and texts out of a range of a store's history."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property

from gitmemo.git import objects
from gitmemo.git.commits import write_commit
from gitmemo.git.objects import blobs_in
from gitmemo.git.rewrite import SCRATCH_REF, CommitEdit, File, rewrite, set_scratch
from gitmemo.model import memory_file
from gitmemo.model.memory import Memory
from gitmemo.model.text import plural
from gitmemo.model.twins import comparable
from gitmemo.purge.cleanup import PURGED, want_cleanup
from gitmemo.store.message import Message, new_change, trailers_of
from gitmemo.store.snapshot import Snapshot
from gitmemo.store.store import Store
from gitmemo.store.tombstones import new_tombstone


class History:
    """A History covers the commits that are reachable from `tip` and not from `excluded`."""

    def __init__(self, store: Store, tip: str, excluded: Sequence[str] = ()) -> None:
        self.store = store
        self.tip = tip
        self.excluded = excluded

    @cached_property
    def paths(self) -> dict[str, str]:
        """This maps the id of each blob to its path."""
        return blobs_in(self.store.git, self.tip, self.excluded)

    @cached_property
    def contents(self) -> dict[str, bytes]:
        return objects.read_blobs(self.store.git, self.paths)

    @cached_property
    def versions(self) -> dict[str, Memory]:
        """This maps blob ids to every version of every memory."""
        versions = {}
        for oid in self.contents:
            file = Snapshot.of_blobs(self.store.kind, {self.paths[oid]: oid}, self.contents)
            for memory in file.memories.values():
                versions[oid] = memory
        return versions

    def texts_of(self, ids: Collection[str]) -> set[str]:
        chosen = (memory for memory in self.versions.values() if memory.id in ids)
        return {text for memory in chosen for text in texts_in(memory)}


class Erasure:
    """An Erasure removes the memories `ids` whole, and takes purged texts out of all others."""

    def __init__(
        self, history: History, ids: Collection[str], is_purged: Callable[[str], bool]
    ) -> None:
        self._history = history
        self.ids = ids
        self._is_purged = is_purged
        self.dropped: set[str] = set()  # The files at these paths go whole.
        self.renamed: dict[str, str] = {}
        self.texts: set[str] = set()  # These are the purged texts that the history had.
        self._replaced: dict[str, bytes] = {}  # This maps a blob's id to its new content.
        self._tainted: set[str] = set()  # The commits of these blobs may quote a purged text.
        for oid, memory in history.versions.items():
            self._examine(oid, memory)
        # A broken version cannot be read, but its name still says whose it is.
        endings = tuple(f"-{memory_id}.md" for memory_id in ids)
        self.dropped |= {path for path in history.paths.values() if path.endswith(endings)}
        self._keep_shared_names()

    def apply(self, grafts: Mapping[str, str] = {}) -> str:
        """Rewrite the history and return its new tip. Someone else has rewritten the `grafts`."""
        history = self._history
        excluded = [*history.excluded, *_heads(history, grafts)]
        return rewrite(history.store.git, history.tip, excluded, self._revise, grafts)

    def _examine(self, oid: str, memory: Memory) -> None:
        self.texts.update(filter(self._is_purged, texts_in(memory)))
        if memory.id in self.ids:
            self.dropped.add(memory.file)
            return
        cleaned = memory._replace(
            rivals=tuple(r for r in memory.rivals if not self._is_purged(comparable(r.text))),
            distinct_from=tuple(id_ for id_ in memory.distinct_from if id_ not in self.ids),
        )
        if memory.superseded_by in self.ids:
            cleaned = cleaned.forgotten("its successor was purged")
        if self._is_purged(comparable(memory.text)):
            cleaned = cleaned._replace(text=PURGED, title=None, description=None)
            self._tainted.add(oid)
            if memory.file == memory_file.new_path(memory):  # The name spells the text's start.
                self.renamed[memory.file] = f"memories/{memory.id[0]}/memory-{memory.id}.md"
        if cleaned != memory:
            self._replaced[oid] = memory_file.rewrite(self._history.contents[oid], memory, cleaned)

    def _keep_shared_names(self) -> None:
        for commit in self._history.excluded:
            for path in objects.read_files(self._history.store.git, commit, self.renamed):
                del self.renamed[path]

    def _revise(self, edit: CommitEdit) -> CommitEdit:
        files = list(filter(None, edit.files))
        # A message quotes the memory that the commit names, also when it changes nothing.
        is_tainted = any(f.path in self.dropped or f.blob in self._tainted for f in files) or any(
            line.removeprefix("Memory: ") in self.ids for line in edit.message.split("\n")
        )
        is_own_merge = edit.is_merge and trailers_of(edit.message).get("Operation") == "sync"
        message = (
            _blanked(edit.message, self.ids) if is_tainted and not is_own_merge else edit.message
        )
        return edit._replace(message=message, files=[self._revise_file(file) for file in files])

    def _revise_file(self, file: File) -> File | None:
        if file.path in self.dropped:
            return None
        blob = self._replaced.get(file.blob, file.blob) if isinstance(file.blob, str) else None
        return File(self.renamed.get(file.path, file.path), blob)


def texts_in(memory: Memory) -> set[str]:
    return {comparable(text) for text in (memory.text, *(rival.text for rival in memory.rivals))}


def find_leftovers(store: Store, theirs: str | None) -> list[Memory]:
    """Return a version of each forgotten or edited-away text that is in unpushed history."""
    history = History(store, store.head, [theirs] if theirs else [])
    present = {memory.file: memory for memory in store.catalog.select()}
    edits = Counter(history.paths.values())
    suspects = {
        path
        for path in edits
        if edits[path] > 1 or path not in present or present[path].status == "forgotten"
    }
    history.paths = {oid: path for oid, path in history.paths.items() if path in suspects}
    kept = [memory for memory in present.values() if memory.status != "forgotten"]
    if theirs:
        kept += store.snapshot(theirs, suspects).memories.values()
    known = {PURGED}.union(*map(texts_in, kept))
    found = {comparable(memory.text): memory for memory in history.versions.values()}
    return [memory for text, memory in found.items() if text not in known]


def erase_leftovers(store: Store, theirs: str | None, leftovers: list[Memory]) -> None:
    """Erase a forgotten memory whole, unless the team has it. Any other loses its old texts."""
    present = filter(None, map(store.catalog.get, {memory.id for memory in leftovers}))
    forgotten = {memory.file: memory.id for memory in present if memory.status == "forgotten"}
    shared = store.snapshot(theirs, forgotten).memories if theirs else {}
    texts = {comparable(memory.text) for memory in leftovers}
    erase_unpushed(store, theirs, set(forgotten.values()) - shared.keys(), texts, named=False)


def erase_unpushed(
    store: Store, shared: str | None, ids: Collection[str], texts: Collection[str], named: bool
) -> None:
    """Rewrite the commits that `shared` lacks. The tombstone lists the ids only if `named`."""
    with store.writing():
        history = History(store, store.head, [shared] if shared else [])
        texts = {*texts, *doomed_texts(history, ids)}
        erasure = Erasure(history, ids, texts.__contains__)
        tip = with_tombstone(store, erasure.apply(), ids if named else (), texts)
        want_cleanup(store, ids, texts)
        store.reset_branch(tip, erasure.dropped)


def doomed_texts(history: History, ids: Collection[str]) -> set[str]:
    """Return whatever these memories ever said, except what another memory still says."""
    with_text = history.store.catalog.with_text
    return {t for t in history.texts_of(ids) if all(other.id in ids for other in with_text(t))}


def with_tombstone(store: Store, tip: str, ids: Collection[str], texts: Collection[str]) -> str:
    trailers = {"Source": store.caller.source, "Change": new_change()}
    summary = plural(len(ids)) if ids else "text that was forgotten or edited away"
    message = Message("purge", summary, ids=sorted(ids), trailers=trailers)
    text, files = message.format(not store.settings.ci), new_tombstone(ids, texts)
    set_scratch(store.git, tip)
    return write_commit(store.git, [tip], files, store.caller.checkout.author, text, SCRATCH_REF)


def _heads(history: History, commits: Collection[str]) -> list[str]:
    """Return the `commits` that are no parent of another, since all may not fit a command line."""
    if not commits:
        return []
    listing = "\n".join(commits).encode()
    family = history.store.git.text("rev-list", "--no-walk", "--parents", "--stdin", stdin=listing)
    parents = {parent for line in family.splitlines() for parent in line.split()[1:]}
    return [commit for commit in commits if commit not in parents]


def _blanked(message: str, ids: Collection[str]) -> str:
    """Blank a message. Its subject and details are cut short, so they cannot be matched.

    The trailers stay, since they hold no text.
    """
    operation = trailers_of(message).get("Operation")
    if operation is None:
        return f"{PURGED}\n"
    *paragraphs, trailers = message.strip().split("\n\n")
    # Without its ids, `undo` passes over a commit that no longer changes anything.
    lines = (line for line in trailers.split("\n") if line.removeprefix("Memory: ") not in ids)
    kept = [paragraph for paragraph in paragraphs if paragraph == "[skip ci]"]
    return "\n\n".join([f"{operation}: {PURGED}", *kept, "\n".join(lines)]) + "\n"
