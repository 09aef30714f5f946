"""A sync takes in the proposals that have reached the code's default branch as files.

Whoever merged them there has reviewed them. The store notes each that it took, in the same commit,
so no clone takes it again, whatever becomes of the memory or of the file.
"""

import os

from gitmemo.errors import GitmemoError, InvalidError
from gitmemo.git.checkout import Checkout, remote_urls
from gitmemo.git.merged_branches import read_on_default_branch
from gitmemo.git.objects import Entry
from gitmemo.git.urls import Project, project_of_url
from gitmemo.model import memory_file, secrets
from gitmemo.model.memory import AMENDS, PROJECT_SCOPES, PROPOSED_CHANGES, Memory
from gitmemo.model.proposals import BESIDE_TEXT
from gitmemo.model.text import one_line, plural
from gitmemo.state import PROPOSALS_READ
from gitmemo.store.edit import summary_of
from gitmemo.store.inbox import accept, leave_inbox, proposal_of
from gitmemo.store.proposed import FOLDER, TAKEN_FOLDER, receipt_of
from gitmemo.store.store import Store
from gitmemo.store.tombstones import Tombstones
from gitmemo.store.transaction import Transaction
from gitmemo.store.workspace import Workspace


def adopt_proposed(workspace: Workspace, store: Store) -> None:
    """Take in each file that is new or has changed. One that cannot be is reported, once."""
    checkout = workspace.checkout
    found = read_on_default_branch(checkout, FOLDER, _teams_remote(checkout, store.project))
    read = set(store.state.read(PROPOSALS_READ, []))
    files = {
        path: each for path, each in found.items() if _is_memory(path) and each.oid not in read
    }
    if not files:
        return

    def pass_over(path: str, error: GitmemoError) -> None:
        workspace.warn(one_line(secrets.redact(f"{path} was not taken in. {error.message}"), 400))

    proposals = {}
    for path, entry in files.items():
        try:
            proposals[path] = _read(store, entry)
        except InvalidError as error:
            pass_over(path, error)
    with workspace.with_users_consent(), workspace.transaction(store) as writing:
        purged, taken = Tombstones.of(store), []
        # Where two change one memory, the later wins.
        for path, memory in sorted(proposals.items(), key=lambda item: item[1].updated or ""):
            if _has(store, receipt_of(memory)) or purged.cover(memory):
                continue
            try:
                taken.append(_adopt(workspace, writing, memory))
                writing.put_file(receipt_of(memory), b"")
            except GitmemoError as error:
                pass_over(path, error)
        writing.commit("adopt", summary_of(taken))
    store.state.write(PROPOSALS_READ, [entry.oid for entry in found.values()])
    if taken:
        proposed = plural(len(taken), "change")
        workspace.inform(f"Took in {proposed} from {FOLDER}. Its files may now be deleted.")


def clear_inbox(workspace: Workspace, store: Store) -> None:
    """Take the proposals that the team has adopted out of the inbox, which still served them."""
    taken = [m for m in workspace.for_the_team() if m.is_proposal and _has(store, receipt_of(m))]
    if taken:
        with workspace.transaction(workspace.personal_store) as inbox:
            for memory in taken:
                leave_inbox(inbox, memory.id, store)
            inbox.commit("adopt", summary_of(taken))


def _adopt(workspace: Workspace, writing: Transaction, memory: Memory) -> Memory:
    """Stage a proposal. A later version of one that was taken in changes that memory."""
    if stored := writing.memories.get(memory.id):
        if not _has(writing.store, f"{TAKEN_FOLDER}/{memory.id}"):
            raise InvalidError(f"Its id is that of the memory {stored.id}.")
        if (memory.updated or "") < (stored.updated or ""):
            raise InvalidError(f"The memory {stored.id} has changed since.")
        changed = ["text", "pinned", "anchors", "commit", *BESIDE_TEXT]
        marks = {AMENDS: [stored.id], PROPOSED_CHANGES: changed}
        memory = memory._replace(extra={**memory.extra, **marks})
    return accept(workspace, writing, proposal_of(workspace, memory), {}, memory.writer)


def _teams_remote(checkout: Checkout, project: Project | None) -> str | None:
    """In a fork, the default branch that the team reviews is that of the project's own remote."""
    for name, url in remote_urls(checkout).items():
        if project_of_url(url) == project:
            return name
    return None


def _is_memory(path: str) -> bool:
    return path.lower().endswith(".md") and not path.lower().endswith("/readme.md")


def _has(store: Store, path: str) -> bool:
    return os.path.exists(os.path.join(store.folder, path))


def _read(store: Store, entry: Entry) -> Memory:
    """Return a file as a proposal. If it has no id, its content gives it one."""
    if not entry.is_regular:
        raise InvalidError("It is a link or a submodule.")
    if entry.content is None:
        raise memory_file.too_large()
    memory = memory_file.parse(entry.oid, entry.content)
    if memory.scope not in PROJECT_SCOPES:
        raise InvalidError(f"Its scope is {memory.scope}, and only the project's can be proposed.")
    marks = {
        name: memory.extra[name] for name in (AMENDS, PROPOSED_CHANGES) if name in memory.extra
    }
    for_project = memory._replace(scope="project", branch=None)
    return for_project.waiting(store.project.key if store.project else None, marks)
