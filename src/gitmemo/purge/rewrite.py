"""This module takes memories and texts out of a range of a store's history."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property

from gitmemo.git import objects
from gitmemo.git.commits import write_commit
from gitmemo.git.objects import blobs_in
from gitmemo.git.rewrite import SCRATCH_REF, CommitEdit, File, counterparts, rewrite, set_scratch
from gitmemo.git.run import encode
from gitmemo.model import memory_file, secrets
from gitmemo.model.memory import Memory
from gitmemo.model.text import plural
from gitmemo.model.twins import Lookup, comparable
from gitmemo.model.words import words_of
from gitmemo.state import CLEANUP_QUOTES, CLEANUP_WANTED
from gitmemo.store.message import Message, new_change, trailers_of
from gitmemo.store.snapshot import Snapshot
from gitmemo.store.store import Store
from gitmemo.store.tombstones import Tombstones, new_tombstone

PURGED = "[purged]"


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

    def keep_only_suspects(self, ids: Collection[str]) -> None:
        """Leave out the files that can tell of none of these memories, so as not to parse them."""
        signs = re.compile("|".join(["rivals", *map(re.escape, ids)]).encode())
        self.contents = {
            oid: content
            for oid, content in self.contents.items()
            if signs.search(content)
            or signs.search(encode(self.paths[oid]))
            or b"\nid: " not in content
        }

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
        self.found: set[str] = set()  # These are the `ids` that the history had.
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
            self.found.add(memory.id)
            return
        cleaned = memory._replace(
            rivals=tuple(r for r in memory.rivals if not self._is_purged(comparable(r.text))),
            distinct_from=tuple(id_ for id_ in memory.distinct_from if id_ not in self.ids),
        )
        if memory.superseded_by in self.ids:
            cleaned = self._without_successor(cleaned)
        if self._is_purged(comparable(memory.text)):
            cleaned = cleaned._replace(text=PURGED, title=None, description=None)
            self._tainted.add(oid)
            if memory.file == memory_file.new_path(memory):  # The name spells the text's start.
                self.renamed[memory.file] = f"memories/{memory.id[0]}/memory-{memory.id}.md"
        if cleaned != memory:
            self._replaced[oid] = memory_file.rewrite(self._history.contents[oid], memory, cleaned)

    def _without_successor(self, memory: Memory) -> Memory:
        """Bring back what a purged memory had replaced, unless a later value has replaced both."""
        versions = self._history.versions.values()
        said = (version.text for version in versions if version.id == memory.superseded_by)
        if words_of(memory.text) in map(words_of, said):
            return memory.forgotten("it repeats a memory that was purged")
        heir = heir_of(self._history.store.catalog, memory, self.ids)
        return memory._replace(superseded_by=heir) if heir else memory.activated()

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


def heir_of(memories: Lookup, memory: Memory, purged: Collection[str]) -> str | None:
    """Return the first successor of a memory that is not among the `purged`, if it has one."""
    heir, passed = memory.superseded_by, set()
    while heir in purged and heir not in passed:
        passed.add(heir)
        successor = memories.get(heir or "")
        heir = successor.superseded_by if successor else None
    return None if heir in purged else heir


def texts_in(memory: Memory) -> set[str]:
    return {comparable(text) for text in (memory.text, *(rival.text for rival in memory.rivals))}


def want_cleanup(store: Store, ids: Collection[str] = (), texts: Collection[str] = ()) -> None:
    """Ask for a clean-up before the branch moves, so that the next sync finishes after a crash."""
    known_ids, known_texts = store.state.read(CLEANUP_QUOTES, ([], []))
    # Local files hold a text with its secrets redacted.
    forms = {*known_texts, *texts, *map(secrets.redact, texts)}
    store.state.write(CLEANUP_QUOTES, [sorted({*known_ids, *ids}), sorted(forms)])
    store.state.write(CLEANUP_WANTED, True)


def without_purged(store: Store, tip: str, purged: Tombstones) -> str:
    """Return `tip` without the purged memories that it has and the branch lacks.

    A stale clone or mirror brings them back. A text that someone saved anew, under a new id, stays.
    """
    history = History(store, tip, [store.head])
    history.keep_only_suspects(purged.ids)
    anew = {comparable(m.text) for m in history.versions.values() if m.id not in purged.ids}

    def is_purged(text: str) -> bool:
        is_said_here = any(m.id not in purged.ids for m in store.catalog.with_text(text))
        return purged.has_text(text) and text not in anew and not is_said_here

    erasure = Erasure(history, purged.ids, is_purged)
    if not erasure.dropped and not erasure.texts:
        return tip
    want_cleanup(store, erasure.found, erasure.texts)
    return erasure.apply(counterparts(store.git, tip, store.head))


def erase_revived(store: Store) -> bool:
    """Erase any purged memory that the store has again, and return whether there was one."""
    revived = [memory.id for memory in store.catalog.with_ids(Tombstones.of(store).ids)]
    if revived:
        history = History(store, store.head)
        texts = doomed_texts(history, revived)
        erasure = Erasure(history, revived, texts.__contains__)
        want_cleanup(store, revived, texts)
        store.reset_branch(erasure.apply(), erasure.dropped)
    return bool(revived)


def erase_unpushed(
    store: Store, shared: str | None, ids: Collection[str], upkeep: str = ""
) -> None:
    """Erase memories from the commits that `shared` lacks, and add their tombstone."""
    with store.writing():
        history = History(store, store.head, [shared] if shared else [])
        texts = doomed_texts(history, ids)
        erasure = Erasure(history, ids, texts.__contains__)
        tip = with_tombstone(store, erasure.apply(), ids, texts, upkeep)
        want_cleanup(store, ids, texts)
        store.reset_branch(tip, erasure.dropped)


def doomed_texts(history: History, ids: Collection[str]) -> set[str]:
    """Return whatever these memories ever said, except what another memory still says."""
    with_text = history.store.catalog.with_text
    return {t for t in history.texts_of(ids) if all(other.id in ids for other in with_text(t))}


def with_tombstone(
    store: Store, tip: str, ids: Collection[str], texts: Collection[str], upkeep: str = ""
) -> str:
    """Add a tombstone. If the user named no memory to purge, `upkeep` says what is erased."""
    trailers = {"Source": store.caller.source, "Change": new_change(store.state)}
    message = Message("purge", plural(len(ids)), ids=sorted(ids), trailers=trailers)
    if upkeep:
        message = Message("repair", f"erase {upkeep}", trailers=trailers)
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
