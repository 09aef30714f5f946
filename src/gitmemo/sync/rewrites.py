"""What a clone does when the remote's history was purged, replaced or deleted."""

from gitmemo.errors import RemoteError
from gitmemo.git import trees
from gitmemo.git.commits import BRANCH, Change, write_commit
from gitmemo.git.rewriting import SCRATCH_REF, counterparts, set_scratch
from gitmemo.model.lookup import comparable
from gitmemo.model.merge import merge_memory
from gitmemo.model.text import count, one_line
from gitmemo.store import tombstones
from gitmemo.store.binding import set_refs
from gitmemo.store.file_merge import merged_content
from gitmemo.store.message import Message
from gitmemo.store.store import Store
from gitmemo.store.tombstones import Tombstones
from gitmemo.sync.erasure import Erasure, History
from gitmemo.sync.scrubbing import move_to, want_scrub

OWN_PURGE = "own-purge"  # The commit of this clone's last one, which needs no notice.
_REPLACED_REF = "refs/gitmemo/replaced"
_TYPED_BY_SOMEONE = ("cli", "api", "web", "hand", "mcp")


def rewritten(url: str, is_deleted: bool) -> RemoteError:
    if is_deleted:
        return RemoteError(
            f"The branch {BRANCH} at {url} was deleted. Nothing here was changed.",
            "`gitmemo sync --restore` pushes it again; `gitmemo sync --accept` stops sharing.",
        )
    return RemoteError(
        f"The history of the memories at {url} was rewritten. Nothing here was changed.",
        "`gitmemo sync --restore` merges both and pushes back what was dropped; "
        "`gitmemo sync --accept` takes the remote's, with your unpushed work.",
    )


def follow_purge(store: Store, synced: str | None, theirs: str, purged: Tombstones) -> bool:
    """Move unpushed work onto the purged history, ready for an ordinary merge.

    False, with nothing changed, if the purges do not account for all that was rewritten.
    """
    git, head = store.git, store.head
    grafts = counterparts(git, synced or head, theirs)
    renamed: dict[str, str] = {}
    if synced and not trees.is_ancestor(git, synced, theirs):
        if synced not in grafts:
            return False
        paths = trees.changed_paths(git, synced, grafts[synced])
        old, new = (store.snapshot(c, paths).memories for c in (synced, grafts[synced]))
        if old.keys() - new.keys() - purged.ids:
            return False
        renamed = {old[id_].file: new[id_].file for id_ in old.keys() & new.keys()}
    erasure = _erasure(History(store, head, [theirs]), purged)
    erasure.renamed = {old_path: path for old_path, path in renamed.items() if old_path != path}
    known = sorted(filter(store.catalog.get, erasure.ids))
    tip = erasure.apply(grafts)
    if tip != head:
        want_scrub(store)
        move_to(store, tip, erasure.dropped)
    if known and store.state.read(OWN_PURGE) != theirs:
        erased = one_line(", ".join(known), 200)
        store.caller.notify(f"Purged from the remote, and so from this clone too: {erased}")
    return True


def _erasure(history: History, purged: Tombstones) -> Erasure:
    """Someone who wrote the same text on their own keeps it: that is their unpushed work."""
    store = history.store
    twins = [m for m in history.versions.values() if m.id not in purged.ids and purged.cover(m)]
    shared = store.snapshot(history.excluded[0], {twin.file for twin in twins}).memories
    present = filter(None, map(store.catalog.get, {twin.id for twin in twins} - shared.keys()))
    ids, spared = set(purged.ids), set()
    for twin in present:
        if twin.is_active and (twin.pinned or twin.source in _TYPED_BY_SOMEONE):
            spared.add(comparable(twin.text))
        elif purged.has_text(twin.text):
            ids.add(twin.id)
    return Erasure(history, ids, lambda text: text not in spared and purged.has_text(text))


def new_tombstones(store: Store, known: str, theirs: str) -> Tombstones:
    """Those that `theirs` has and the commit `known` lacks."""
    options = ("-r", "--name-only", "--no-renames", "--diff-filter=A")
    added = store.git.text("diff-tree", *options, known, theirs, "--", f"{tombstones.FOLDER}/")
    return Tombstones(trees.read_files(store.git, theirs, added.splitlines()))


def accept(store: Store, synced: str, theirs: str) -> None:
    """Take the remote's history, with what was not yet pushed as one commit on top."""
    head, tip = store.head, theirs
    if changes := _unpushed_changes(store, synced, theirs):
        message = Message("sync", "keep unpushed work").format(not store.settings.ci)
        set_scratch(store.git, theirs)
        tip = write_commit(store.git, [theirs], changes, store.caller.author, message, SCRATCH_REF)
    set_refs(store, {_REPLACED_REF: head})
    before = store.catalog.count()
    move_to(store, tip)
    store.caller.notify(
        f"This clone had {count(before)}, and now has {store.catalog.count():,}. "
        f"For its old history, run `gitmemo git log {_REPLACED_REF}`."
    )


def _unpushed_changes(store: Store, synced: str, theirs: str) -> dict[str, Change]:
    paths = trees.changed_paths(store.git, synced, store.head)
    base, ours, other = (store.snapshot(commit, paths) for commit in (synced, store.head, theirs))
    changes: dict[str, Change] = {}
    for path in paths:
        mine, remote = ours.by_path.get(path), other.by_path.get(path)
        if mine and remote and mine != remote:
            merged = merge_memory(base.by_path.get(path) or mine._replace(text=""), mine, remote)
            versions = (ours.content_of(mine), mine), (other.content_of(remote), remote)
            changes[path] = merged_content(merged, *versions)
        elif other.entries.get(path) in (None, base.entries.get(path)):
            changes[path] = ours.entries.get(path)
    return changes
