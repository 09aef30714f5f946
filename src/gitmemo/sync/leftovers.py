"""Text that was forgotten or edited away before sharing, and that history would still carry."""

from collections import Counter

from gitmemo.model.lookup import comparable
from gitmemo.model.memory import Memory
from gitmemo.store.store import Store
from gitmemo.sync.erasure import PURGED, History, texts_in
from gitmemo.sync.purge import erase_unpushed


def find_leftovers(store: Store, theirs: str | None) -> list[Memory]:
    """A version of each such text."""
    history = History(store, store.head, [theirs] if theirs else [])
    present = {memory.file: memory for memory in store.catalog.select()}
    edits = Counter(history.paths.values())
    suspects = {
        path
        for path in edits
        if edits[path] > 1 or path not in present or present[path].status == "forgotten"
    }
    history.paths = {oid: path for oid, path in history.paths.items() if path in suspects}
    shared = store.snapshot(theirs, suspects).memories.values() if theirs else ()
    kept = [*shared, *(memory for memory in present.values() if memory.status != "forgotten")]
    known = {PURGED}.union(*map(texts_in, kept))
    found = {comparable(memory.text): memory for memory in history.versions.values()}
    return [memory for text, memory in found.items() if text not in known]


def erase_leftovers(store: Store, theirs: str | None, leftovers: list[Memory]) -> None:
    """A forgotten memory goes whole, unless the team has it. A live one loses its old texts."""
    present = filter(None, map(store.catalog.get, {memory.id for memory in leftovers}))
    forgotten = {memory.file: memory.id for memory in present if memory.status == "forgotten"}
    shared = store.snapshot(theirs, forgotten).memories if theirs else {}
    texts = {comparable(memory.text) for memory in leftovers}
    erase_unpushed(store, theirs, set(forgotten.values()) - shared.keys(), texts, named=False)
