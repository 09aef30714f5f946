"""This module erases a memory from all history.

The remote's history is rewritten first, and this clone then follows as a teammate's does. So a
push that is refused changes nothing, and after a crash the next sync finishes the job.
"""

import re
from typing import Any, NamedTuple

from gitmemo.errors import GitmemoError, PinnedError, RemoteError
from gitmemo.git import objects
from gitmemo.git.rewrite import CommitEdit, File, rewrite
from gitmemo.model import secrets
from gitmemo.model.memory import SESSION_NOTE_TYPES, Memory
from gitmemo.model.twins import comparable
from gitmemo.purge.cleanup import want_cleanup
from gitmemo.purge.rewrite import (
    Erasure,
    History,
    doomed_texts,
    erase_unpushed,
    texts_in,
    with_tombstone,
)
from gitmemo.state import MOVED_TO, OWN_PURGE
from gitmemo.store.remote import SYNCED_REF, TRACKING_REF, remote_of, synced_commit
from gitmemo.store.repository import known_projects
from gitmemo.store.store import Store
from gitmemo.store.workspace import Workspace
from gitmemo.sync.outgoing import ANY_SIZE, outgoing_secrets
from gitmemo.sync.syncer import Syncer, syncing, usual_deadline

_OUT_OF_REACH = (
    "The remote's history is rewritten, and each teammate's store follows at its next sync. It "
    "cannot reach clones and forks of that repository, which carry the branch, nor the host's "
    "caches and backups. If it is a secret, revoke it."
)


class PurgePlan(NamedTuple):
    memories: dict[Store, list[Memory]]  # These are the named memory and those with its text.
    is_pushed: bool
    only_secrets: bool  # Its shared versions are clean, so only unpushed commits are rewritten.
    quoted_in: list[str]  # These are the ids of other memories that contain its text.

    @property
    def ids(self) -> list[str]:
        return list(dict.fromkeys(m.id for found in self.memories.values() for m in found))

    @property
    def warning(self) -> str:
        if self.only_secrets:
            return (
                f"This redacts the secret in {self.ids[0]} from your unpushed commits, for good. "
                "What was already shared of that memory stays; purge it again to erase that too."
            )
        lines = [f"This erases {', '.join(self.ids)} from all history, and cannot be undone."]
        if len(self.ids) > 1:
            lines.append("They have the same text, or are session notes that quoted it.")
        lines.append(_OUT_OF_REACH if self.is_pushed else "No remote is changed.")
        if self.quoted_in:
            lines.append(f"These quote its text, and stay: {', '.join(self.quoted_in[:20])}")
        return " ".join(lines)

    def to_json(self) -> dict[str, Any]:
        return {"ids": self.ids, "pushed": self.is_pushed, "only_secrets": self.only_secrets}


def plan_purge(workspace: Workspace, reference: str) -> PurgePlan:
    """Work out what a purge would erase. This needs no network, and changes nothing."""
    memory = workspace.find(reference)
    home = workspace.store_for(memory.scope)
    if _is_pushed(home, [memory]) and any(
        path == memory.file for path, _ in outgoing_secrets(home, synced_commit(home))
    ):
        return PurgePlan({home: [memory]}, is_pushed=False, only_secrets=True, quoted_in=[])
    found = {
        store: namesakes
        for store in (*workspace.existing_stores, *_earlier_stores(workspace))
        if (namesakes := _copies_in(workspace, store, memory, home))
    }
    for store in workspace.existing_stores:
        for other in found.get(store, ()):
            if other.pinned:
                raise PinnedError(
                    f"{other.id} is pinned, so it cannot be purged.",
                    f"Run `gitmemo unpin {other.id}` first.",
                )
    ids = {other.id for namesakes in found.values() for other in namesakes}
    if notes := [note for note in _notes_quoting(workspace, memory) if note.id not in ids]:
        found.setdefault(workspace.personal_store, []).extend(notes)
    ids |= {note.id for note in notes}
    text = memory.text.strip()
    quoting = [m for s in workspace.existing_stores for m in s.catalog.quoting(text)]
    is_pushed = any(_is_pushed(store, namesakes) for store, namesakes in found.items())
    return PurgePlan(found, is_pushed, False, [m.id for m in quoting if m.id not in ids])


def purge(plan: PurgePlan) -> None:
    # The shared store goes first: it is the one that may be refused.
    for store in sorted(plan.memories, key=lambda store: remote_of(store) is None):
        if plan.only_secrets:
            redact_unpushed(store)
        else:
            _purge_in(store, plan.memories[store])


def redact_unpushed(store: Store) -> int:
    """Replace the secrets that stop a push, in unpushed commits. Return how many there were."""
    with syncing(store, usual_deadline(store)), store.writing():
        synced = synced_commit(store)
        leaks = {secret.fingerprint for _, secret in outgoing_secrets(store, synced)}
        if not leaks:
            return 0

        def redacted(text: str) -> str:
            return str(secrets.redact(text, set(secrets.fingerprints(text)) - leaks))

        history = History(store, store.head, [synced] if synced else [])
        cleaned = {}
        for oid, content in objects.read_blobs(store.git, history.paths, ANY_SIZE).items():
            text = content.decode(errors="replace")
            if (clean := redacted(text)) != text:
                cleaned[oid] = clean.encode()

        def revise(edit: CommitEdit) -> CommitEdit:
            files = [
                File(file.path, cleaned.get(str(file.blob), file.blob)) if file else None
                for file in edit.files
            ]
            return edit._replace(message=redacted(edit.message), files=files)

        tip = rewrite(store.git, history.tip, history.excluded, revise)
        want_cleanup(store)
        store.reset_branch(tip)
    return len(leaks)


def _purge_in(store: Store, memories: list[Memory]) -> None:
    ids = {memory.id for memory in memories}
    remote, deadline = remote_of(store), usual_deadline(store)
    with syncing(store, deadline):
        if remote and _is_pushed(store, memories):
            if not remote.may_push:
                raise GitmemoError(
                    "This clone only pulls, and the remote has that memory.",
                    "Run `gitmemo share` first.",
                )
            syncer = Syncer(store, remote.url, deadline)
            syncer.pull()
            if syncer.tip:
                syncer.until_accepted(lambda: _replace_remote(store, syncer, ids))
                syncer.pull()
                return
        erase_unpushed(store, synced_commit(store), ids, (), named=True)


def _replace_remote(store: Store, syncer: Syncer, ids: set[str]) -> None:
    theirs = syncer.tip
    assert theirs
    with store.writing():
        history = History(store, theirs)
        texts = doomed_texts(history, ids) | doomed_texts(History(store, store.head, [theirs]), ids)
        tip = with_tombstone(store, Erasure(history, ids, texts.__contains__).apply(), ids, texts)
        if store.caller.settings["commit.sign"]:
            tip = store.signed(tip, [theirs], usual_deadline(store))
    store.state.write(OWN_PURGE, tip)
    try:
        syncer.transport.push(tip, replacing=theirs)
    except RemoteError as error:
        raise type(error)(
            f"Nothing was purged. {error.message}",
            "A purge needs the right to force-push the branch gitmemo. Run it again once it can.",
        ) from None


def _copies_in(workspace: Workspace, store: Store, memory: Memory, home: Store) -> list[Memory]:
    """Return the memory and those with its text, as far as `store` has them.

    A memory that moved is in two stores. Purging a personal memory leaves the team's copy alone.
    """
    namesakes = list(filter(None, [store.catalog.get(memory.id)]))
    twins = store.catalog.with_text(memory.text) if store is home or namesakes else []
    return namesakes + [m for m in twins if m.id != memory.id and workspace.belongs_here(m)]


def _notes_quoting(workspace: Workspace, memory: Memory) -> list[Memory]:
    """Return the session notes that quote it, as one does if the user asked to remember it."""
    store = workspace.personal_store
    if not store.exists:
        return []
    words = map(re.escape, memory.text.strip().removesuffix(".").split())
    quote = re.compile(r"(?<!\w)" + r"\s+".join(words) + r"(?!\w)", re.IGNORECASE)
    versions = History(store, store.head).versions.values()
    ids = {v.id for v in versions if v.type in SESSION_NOTE_TYPES and quote.search(v.text)}
    return [note for note in map(store.catalog.get, sorted(ids)) if note and not note.pinned]


def _earlier_stores(workspace: Workspace) -> list[Store]:
    """Return the stores that `projects move` left here, unless another team has them."""
    stores = [Store(workspace, project) for project in known_projects(workspace.home)]
    key = workspace.project.key if workspace.project else ""
    left = [s for s in stores if s.state.read(MOVED_TO) == key and not remote_of(s)]
    for store in left:
        store.refresh()
    return left


def _is_pushed(store: Store, memories: list[Memory]) -> bool:
    """Return whether the remote has one of the memories.

    Plain git may have pushed or pulled it, and a rival has no file of its own.
    """
    if remote_of(store) is None:
        return False
    known = ("--ignore-missing", SYNCED_REF, TRACKING_REF)
    paths = [memory.file for memory in memories]
    if store.git.text("rev-list", "-1", "--full-history", *known, "--", *paths):
        return True
    synced = synced_commit(store)
    if synced is None or not any(memory.resolved for memory in memories):
        return False
    texts = {comparable(memory.text) for memory in memories}
    return any(texts & texts_in(m) for m in History(store, synced).versions.values())
