"""Taking memories and texts out of a range of a store's history, and then out of the clone."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property

from gitmemo.git import trees
from gitmemo.git.commits import blobs_in
from gitmemo.git.rewriting import Draft, File, rewrite
from gitmemo.model import memory_file
from gitmemo.model.lookup import comparable
from gitmemo.model.memory import Memory
from gitmemo.store.message import trailers_of
from gitmemo.store.snapshot import Snapshot
from gitmemo.store.store import Store

PURGED = "[purged]"


class History:
    """The commits that are reachable from `tip` and not from `excluded`."""

    def __init__(self, store: Store, tip: str, excluded: Sequence[str] = ()) -> None:
        self.store = store
        self.tip = tip
        self.excluded = excluded

    @cached_property
    def paths(self) -> dict[str, str]:
        """By blob id."""
        return blobs_in(self.store.git, self.tip, self.excluded)

    @cached_property
    def contents(self) -> dict[str, bytes]:
        return trees.read_blobs(self.store.git, self.paths)

    @cached_property
    def versions(self) -> dict[str, Memory]:
        """Every version of every memory, by blob id."""
        return {
            oid: memory
            for oid in self.contents
            for file in [Snapshot.of_blobs(self.store.kind, {self.paths[oid]: oid}, self.contents)]
            for memory in file.memories.values()
        }

    def texts_of(self, ids: Collection[str]) -> set[str]:
        chosen = (memory for memory in self.versions.values() if memory.id in ids)
        return {text for memory in chosen for text in texts_in(memory)}


def texts_in(memory: Memory) -> set[str]:
    return {comparable(text) for text in (memory.text, *(rival.text for rival in memory.rivals))}


class Erasure:
    """The memories `ids` go whole. A text that `is_purged` goes from the versions of all others."""

    def __init__(
        self, history: History, ids: Collection[str], is_purged: Callable[[str], bool]
    ) -> None:
        self._history = history
        self.ids = ids
        self._is_purged = is_purged
        self.dropped: set[str] = set()  # Paths.
        self.renamed: dict[str, str] = {}
        self._replaced: dict[str, bytes] = {}  # By blob id.
        self._tainted: set[str] = set()  # The ids of blobs whose commit's message may quote it.
        for oid, memory in history.versions.items():
            self._examine(oid, memory)
        # A broken version cannot be read, but its name still says whose it is.
        self.dropped |= {path for path in history.paths.values() if path[-13:-3] in ids}
        self._keep_shared_names()

    def apply(self, grafts: Mapping[str, str] = {}) -> str:
        """The new tip. `grafts` are the commits that someone else has rewritten already."""
        history = self._history
        excluded = [*history.excluded, *_heads(history, grafts)]
        return rewrite(history.store.git, history.tip, excluded, self._revise, grafts)

    def _examine(self, oid: str, memory: Memory) -> None:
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
            for path in trees.read_files(self._history.store.git, commit, self.renamed):
                del self.renamed[path]

    def _revise(self, draft: Draft) -> Draft:
        files = list(filter(None, draft.files))
        # A message quotes the memory that the commit names, also when it changes nothing.
        is_tainted = any(f.path in self.dropped or f.blob in self._tainted for f in files) or any(
            line.removeprefix("Memory: ") in self.ids for line in draft.message.split("\n")
        )
        is_own_merge = draft.is_merge and trailers_of(draft.message).get("Operation") == "sync"
        message = (
            _blanked(draft.message, self.ids) if is_tainted and not is_own_merge else draft.message
        )
        return draft._replace(message=message, files=[self._revise_file(file) for file in files])

    def _revise_file(self, file: File) -> File | None:
        if file.path in self.dropped:
            return None
        blob = self._replaced.get(file.blob, file.blob) if isinstance(file.blob, str) else None
        return File(self.renamed.get(file.path, file.path), blob)


def _heads(history: History, commits: Collection[str]) -> list[str]:
    """Those of `commits` that are no parent of another. All would not fit a command line."""
    if not commits:
        return []
    listing = "\n".join(commits).encode()
    family = history.store.git.text("rev-list", "--no-walk", "--parents", "--stdin", stdin=listing)
    parents = {parent for line in family.splitlines() for parent in line.split()[1:]}
    return [commit for commit in commits if commit not in parents]


def _blanked(message: str, ids: Collection[str]) -> str:
    """Subjects and details are cut short, so they go whole. Trailers hold no text."""
    operation = trailers_of(message).get("Operation")
    if operation is None:
        return f"{PURGED}\n"
    *paragraphs, trailers = message.strip().split("\n\n")
    # Without its ids, `undo` passes over a commit that no longer changes anything.
    lines = (line for line in trailers.split("\n") if line.removeprefix("Memory: ") not in ids)
    kept = [paragraph for paragraph in paragraphs if paragraph == "[skip ci]"]
    return "\n\n".join([f"{operation}: {PURGED}", *kept, "\n".join(lines)]) + "\n"
