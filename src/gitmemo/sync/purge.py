"""This module erases a memory from all history.

The remote's history is rewritten first, and this clone then follows as a teammate's does. So a
push that is refused changes nothing. After a crash, the next command finishes the job.
"""

from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple

from gitmemo.errors import BusyError, PinnedError, RemoteError
from gitmemo.git import objects
from gitmemo.git.refusals import RuleError
from gitmemo.git.rewrite import CommitEdit, File, rewrite
from gitmemo.git.urls import Project
from gitmemo.model import secrets
from gitmemo.model.memory import Memory
from gitmemo.model.text import one_line
from gitmemo.model.twins import Overlay, comparable
from gitmemo.model.words import words_of
from gitmemo.purge.cleanup import still_has
from gitmemo.purge.personal import personal_copies
from gitmemo.purge.rewrite import (
    Erasure,
    History,
    doomed_texts,
    erase_unpushed,
    heir_of,
    texts_in,
    want_cleanup,
    with_tombstone,
)
from gitmemo.state import LONG_WAIT, OWN_PURGE, PURGE_LOCK, UNFINISHED_PURGE
from gitmemo.store import proposed
from gitmemo.store.message import Message
from gitmemo.store.remote import (
    KEPT_REF,
    REQUEST_REFS,
    SYNCED_REF,
    TRACKING_REF,
    former_remotes,
    pull_request_of,
    remote_of,
    synced_commit,
)
from gitmemo.store.repository import projects_moved_to
from gitmemo.store.store import Store
from gitmemo.store.tombstones import new_tombstone
from gitmemo.store.withheld import is_withheld_from
from gitmemo.store.workspace import Workspace
from gitmemo.sync.outgoing import ANY_SIZE, outgoing_secrets
from gitmemo.sync.pull_requests import REVIEW_BRANCHES
from gitmemo.sync.syncer import Syncer, syncing, usual_deadline

_OUT_OF_REACH = (
    "The remote's history is rewritten, and each teammate's store follows at its next sync. It "
    "cannot reach clones and forks of that repository, which carry the branch, nor the host's "
    "caches and backups. If it is a secret, revoke it."
)
_IF_MERGED = "If its pull request has been merged by now, the remote's history is rewritten."
_IN_REVIEW = (
    "If it was up for review, it leaves your branch, but the host may keep it with the pull "
    "request. If it is a secret, revoke it."
)


class PurgePlan(NamedTuple):
    memories: dict[Store, list[Memory]]  # These are the named memory and those with its text.
    is_pushed: bool
    only_secrets: bool  # Its shared versions are clean, so only unpushed commits are rewritten.
    quoted_in: list[str]  # These are the ids of other memories that contain its text.
    restores: list[str]  # The memories with these ids had been replaced by it, and come back.
    still_at: list[str]  # These former remotes have it, and are not changed.
    is_reviewed: bool = False  # Changes go by pull request here.
    is_in_review: bool = False  # A pull request has it, and may have been merged since.

    @property
    def changes_remote(self) -> bool:
        return self.is_pushed or self.is_in_review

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
        if self.is_pushed:
            lines.append(_OUT_OF_REACH)
        elif self.is_in_review:
            lines += [_IF_MERGED, _IN_REVIEW]
        else:
            lines.append(_IN_REVIEW if self.is_reviewed else "No remote is changed.")
        lines += map(still_has, self.still_at)
        if self.restores:
            lines.append(
                f"It had replaced {', '.join(self.restores)}, which comes back. "
                "If a push has withheld that, it waits in `gitmemo review`."
            )
        if self.quoted_in:
            lines.append(f"These quote its text, and stay: {', '.join(self.quoted_in[:20])}")
        return " ".join(lines)

    def to_json(self) -> dict[str, Any]:
        found = {"ids": self.ids, "pushed": self.is_pushed, "only_secrets": self.only_secrets}
        return found | {"restores": self.restores, "still_at": self.still_at}


def plan_purge(workspace: Workspace, reference: str) -> PurgePlan:
    """Work out what a purge would erase. This needs no network, and changes nothing."""
    memory = workspace.find(reference)
    home = workspace.store_for(memory.scope)
    if _is_pushed(home, [memory]) and any(
        path == memory.file for path, _ in outgoing_secrets(home, synced_commit(home))
    ):
        return PurgePlan({home: [memory]}, False, True, quoted_in=[], restores=[], still_at=[])
    found = {
        store: namesakes
        for store in (*workspace.existing_stores, *_earlier_stores(workspace, is_shared=False))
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
    copies = personal_copies(workspace, home, ids, [comparable(memory.text)])
    if notes := [note for note in copies if note.id not in ids]:
        found.setdefault(workspace.personal_store, []).extend(notes)
    ids |= {note.id for note in notes}
    text = memory.text.strip()
    quoting = [m for s in workspace.existing_stores for m in s.catalog.quoting(text)]
    is_pushed = any(_is_pushed(store, namesakes) for store, namesakes in found.items())
    quoted_in = [other.id for other in quoting if other.id not in ids]
    restores, still_at = _predecessors(found, workspace), _former_holders(workspace, found)
    is_reviewed = memory.is_for_team and any(map(pull_request_of, workspace.existing_stores))
    is_in_review = any(_is_in_review(store, namesakes) for store, namesakes in found.items())
    return PurgePlan(
        found, is_pushed, False, quoted_in, restores, still_at, is_reviewed, is_in_review
    )


def purge(workspace: Workspace, plan: PurgePlan) -> None:
    if plan.only_secrets:
        redact_unpushed(workspace, next(iter(plan.memories)))
        return
    # The shared store goes first: it is the one that may be refused.
    stores = sorted(plan.memories, key=lambda store: remote_of(store) is None)
    work = [(store, [memory.id for memory in plan.memories[store]]) for store in stores]
    # A memory that never left may be in the personal store, and its commits kept in a project's.
    for store in (*workspace.existing_stores, *_earlier_stores(workspace, is_shared=False)):
        if store not in stores and store.is_teams and objects.resolve(store.git, KEPT_REF):
            work.append((store, plan.ids))
    with workspace.state.lock(PURGE_LOCK, LONG_WAIT):
        noted = {_name_of(store): ids for store, ids in reversed(work)}
        workspace.state.write(UNFINISHED_PURGE, list(reversed(noted.items())))
        _bar_from_team(workspace, plan.memories.get(workspace.personal_store, []))
        _carry_out(workspace)
    for name in proposed.remove(workspace, plan.ids):
        workspace.warn(f"Deleted {name}. If that was committed, the code's history still has it.")


def finish_purge(workspace: Workspace) -> None:
    """Finish a purge that was killed. One that is still running is left to its own process."""
    with suppress(BusyError), workspace.state.lock(PURGE_LOCK, wait=0):
        try:
            if _carry_out(workspace):
                workspace.inform("Finished a purge that had been cut short.")
        except RemoteError as error:
            workspace.warn(f"A purge was cut short, and is not finished. Run it again. {error}")


def _carry_out(workspace: Workspace) -> bool:
    """Do the purge that is noted, if any. The note stays until it is done or refused."""
    work = workspace.state.read(UNFINISHED_PURGE, [])
    own = {_name_of(store): store for store in workspace.existing_stores}
    try:
        for key, ids in work:
            store = own.get(key) or Store(workspace, Project.from_key(key) if key else None)
            store.refresh()
            if memories := store.catalog.with_ids(ids):
                _purge_in(workspace, store, memories)
            else:
                with syncing(workspace, store, usual_deadline(store)):
                    want_cleanup(store, ids)
    except RemoteError:
        workspace.state.delete(UNFINISHED_PURGE)
        raise
    workspace.state.delete(UNFINISHED_PURGE)
    return bool(work)


def _name_of(store: Store) -> str:
    if store.project:
        return store.project.key
    return "org" if store.org else ""


def _bar_from_team(workspace: Workspace, personal: list[Memory]) -> None:
    """Give withheld memories a tombstone in the team's store: another machine has them."""
    for store in workspace.existing_stores if remote_of(workspace.personal_store) else ():
        if ids := [memory.id for memory in personal if is_withheld_from(store, memory)]:
            with store.writing():
                message = Message("repair", "add a tombstone")
                store.commit_own_files(new_tombstone(ids, ()), message)


def redact_unpushed(workspace: Workspace, store: Store) -> int:
    """Replace the secrets that stop a push, in unpushed commits. Return how many there were."""
    with syncing(workspace, store, usual_deadline(store)), store.writing():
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


def _purge_in(workspace: Workspace, store: Store, memories: list[Memory]) -> None:
    ids = {memory.id for memory in memories}
    remote, deadline = remote_of(store), usual_deadline(store)
    with syncing(workspace, store, deadline):
        is_in_review = _is_in_review(store, memories)
        if remote and is_in_review:  # It may have been merged since.
            Syncer(workspace, store, remote, deadline).pull()
        if remote and _is_pushed(store, memories):
            if not remote.may_push:
                raise RemoteError(
                    "This clone only pulls, and the remote has that memory.",
                    f"Run `{store.share_command}` first.",
                )
            syncer = Syncer(workspace, store, remote, deadline)
            syncer.pull()
            if not store.catalog.with_ids(ids):
                return  # The remote was purged already, and that pull has followed it.
            if syncer.tip:
                syncer.until_accepted(lambda: _replace_remote(store, syncer, ids))
                syncer.pull()
                _warn_of_requests(store, syncer)
                return
        erase_unpushed(store, synced_commit(store), ids)
        if remote and is_in_review:
            syncer = Syncer(workspace, store, remote, deadline)
            syncer.pull()
            syncer.push()


def _warn_of_requests(store: Store, syncer: Syncer) -> None:
    with suppress(RemoteError):
        if names := syncer.transport.branches(f"{REVIEW_BRANCHES}*"):
            store.caller.warn(
                "These branches may have the old history until their authors sync, so merge none "
                f"before that: {one_line(', '.join(names), 400)}"
            )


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
        syncer.transport.push(tip, replacing=syncer.actual_tip)
    except RemoteError as error:
        fix = f"A purge needs the right to force-push the branch {syncer.transport.branch}."
        if isinstance(error, RuleError):
            fix = f"{error.hint} {fix}"
        raise type(error)(
            f"Nothing was purged. {error.message}", f"{fix} Run it again once it can."
        ) from None


def _copies_in(workspace: Workspace, store: Store, memory: Memory, home: Store) -> list[Memory]:
    """Return the memory and those with its text, as far as `store` has them.

    A memory that moved is in two stores. Purging a personal memory leaves the team's copy alone.
    """
    namesakes = list(filter(None, [store.catalog.get(memory.id)]))
    twins = store.catalog.with_text(memory.text) if store is home or namesakes else []
    return namesakes + [m for m in twins if m.id != memory.id and workspace.belongs_here(m)]


def _predecessors(found: dict[Store, list[Memory]], workspace: Workspace) -> list[str]:
    """Return the ids of the memories that the purged ones replaced, and that nothing else does."""
    purged = {memory.id: memory for memories in found.values() for memory in memories}
    return [
        old.id
        for store in workspace.existing_stores
        for successor in purged.values()
        for old in store.catalog.with_field("superseded_by", successor.id)
        if old.id not in purged
        and words_of(old.text) != words_of(successor.text)
        and heir_of(Overlay(purged.values()), old, purged) is None
    ]


def _former_holders(workspace: Workspace, found: dict[Store, list[Memory]]) -> list[str]:
    """Return the URLs, other than those that the purge rewrites, that were sent these memories."""
    ids = [memory.id for memories in found.values() for memory in memories]
    urls = []
    for store in (*found, *_earlier_stores(workspace, is_shared=True)):
        paths, remote = sorted(store.catalog.files_of(ids)), remote_of(store)
        holders = former_remotes(store)
        if remote and store in found:
            holders = {ref: url for ref, url in holders.items() if url != remote.url}
        elif remote:
            holders[SYNCED_REF] = remote.url
        urls += [url for ref, url in holders.items() if paths and _has_had(store, [ref], paths)]
    return list(dict.fromkeys(urls))


def _earlier_stores(workspace: Workspace, is_shared: bool) -> list[Store]:
    """Return the stores that `projects move` left here. A shared one is another team's too."""
    stores = [Store(workspace, p) for p in projects_moved_to(workspace.home, workspace.project)]
    left = [store for store in stores if bool(remote_of(store)) == is_shared]
    for store in left:
        store.refresh()
    return left


def _has_had(store: Store, refs: Collection[str], paths: Collection[str]) -> bool:
    options = ("-1", "--full-history", "--ignore-missing")
    return bool(store.git.text("rev-list", *options, *refs, "--", *paths))


def _is_in_review(store: Store, memories: list[Memory]) -> bool:
    return _has_had(store, REQUEST_REFS, [memory.file for memory in memories])


def _is_pushed(store: Store, memories: list[Memory]) -> bool:
    """Return whether the remote has one of the memories.

    Plain git may have pushed or pulled it, and a rival has no file of its own.
    """
    if remote_of(store) is None:
        return False
    if _has_had(store, (SYNCED_REF, TRACKING_REF), [memory.file for memory in memories]):
        return True
    synced = synced_commit(store)
    if synced is None or not any(memory.resolved for memory in memories):
        return False
    texts = {comparable(memory.text) for memory in memories}
    return any(texts & texts_in(m) for m in History(store, synced).versions.values())
