"""A memory whose committed file is broken is served from its last valid version.

That version follows from history alone, so every clone serves the same. The catalog records what
was found, and history is searched again only for a file that has been touched since.
"""

from collections.abc import Collection, Mapping

from gitmemo.errors import GitError
from gitmemo.git import objects
from gitmemo.git.objects import Entry
from gitmemo.git.versions import earlier_versions, touched_between
from gitmemo.model import memory_file
from gitmemo.model.memory import Memory
from gitmemo.store.repository import Repository
from gitmemo.store.snapshot import Snapshot

# The catalog keeps the mode and id of each version in use, and the paths that have none.
_IN_USE = "last valid"
_NEVER_VALID = "never valid"

_Versions = dict[str, tuple[Entry, Memory]]


def served(store: Repository, commit: str, paths: Collection[str] | None = None) -> Snapshot:
    """Return a snapshot in which each broken memory has its last valid version."""
    return _with_stand_ins(store, commit, paths, store.snapshot(commit, paths))


def for_catalog(store: Repository, commit: str, paths: Collection[str] | None) -> Snapshot:
    """Return what is `served`, where a valid memory's entry may lack its content."""
    return _with_stand_ins(store, commit, paths, store.memories_at(commit, paths))


def _with_stand_ins(
    store: Repository, commit: str, paths: Collection[str] | None, snapshot: Snapshot
) -> Snapshot:
    if broken := set(filter(_may_be_memory, snapshot.unreadable)):
        known = {} if paths is None else _known(store, commit)
        recorded = [(path, entry) for path in sorted(broken) if (entry := known.get(path))]
        unknown = {path: snapshot.entries[path] for path in broken - known.keys()}
        snapshot.stand_in(_first_valid(store, recorded) | _search(store, commit, unknown))
    return snapshot


def record(store: Repository, paths: Collection[str] | None, snapshot: Snapshot) -> None:
    """Note what `served` found at `paths`, or everywhere. Call it while the catalog is writing."""
    recorded = {} if paths is None else _recorded(store)
    for path in paths or ():
        recorded.pop(path, None)
    recorded |= dict.fromkeys(snapshot.unreadable - snapshot.broken.keys())
    recorded |= {
        memory.file: snapshot.entries[memory.file] for memory in snapshot.stand_ins.values()
    }
    store.catalog.set_meta(_IN_USE, {p: [e.mode, e.oid] for p, e in recorded.items() if e})
    store.catalog.set_meta(_NEVER_VALID, [path for path, entry in recorded.items() if not entry])


def paths_in_use(store: Repository) -> set[str]:
    """Return the broken files that the catalog has in their last valid versions."""
    return set(store.catalog.meta(_IN_USE, ()))


def open_problems(store: Repository, commit: str) -> set[str]:
    """Return the catalog's problems that may be otherwise at `commit`, though their bytes are not.

    One may depend on another file, or may have been mended and then broken in the same way again.
    """
    return store.catalog.problems().keys() - _known(store, commit).keys()


def _may_be_memory(path: str) -> bool:
    return memory_file.is_memory_path(path) and objects.is_safe_path(path)


def _recorded(store: Repository) -> dict[str, Entry | None]:
    in_use = {path: Entry(*words) for path, words in store.catalog.meta(_IN_USE, {}).items()}
    return dict.fromkeys(store.catalog.meta(_NEVER_VALID, ())) | in_use


def _known(store: Repository, commit: str) -> Mapping[str, Entry | None]:
    """Return as much of the catalog's record as also holds for `commit`."""
    recorded = _recorded(store)
    try:
        touched = touched_between(store.git, store.head, commit, recorded)
    except GitError:
        return {}  # History was rewritten, and the catalog's commit is gone.
    return {path: entry for path, entry in recorded.items() if path not in touched}


def _search(store: Repository, commit: str, files: dict[str, Entry]) -> _Versions:
    found: _Versions = {}
    for versions in earlier_versions(store.git, commit, files) if files else ():
        for path, version in _first_valid(store, versions).items():
            found[path] = version
            del files[path]
    return found


def _first_valid(store: Repository, versions: list[tuple[str, Entry]]) -> _Versions:
    """Return, for each path, the first of its versions that is a valid memory."""
    found: _Versions = {}
    entries = objects.with_contents(store.git, [entry for _, entry in versions])
    for (path, _), entry in zip(versions, entries, strict=True):
        if path in found or entry.content is None:
            continue
        if memory := Snapshot(store.kind, {path: entry}).by_path.get(path):
            found[path] = entry, memory
    return found
