"""What a dream needs to know about the code checkout and the stores' history."""

import time
from collections.abc import Collection, Iterable

from gitmemo.dream.proposals import Review
from gitmemo.dream.prunes import names_in, terms_in
from gitmemo.git.process import Git
from gitmemo.model import timestamps
from gitmemo.model.memory import Memory
from gitmemo.store.store import Store
from gitmemo.store.workspace import Workspace

# A teammate's branch may be missing here only because it is not pushed or fetched yet.
_TEAMMATES_GRACE_SECONDS = 14 * 86_400


def project_terms(workspace: Workspace, memories: Iterable[Memory]) -> frozenset[str]:
    """The words in the project's name and in its file names, and the names in its memories."""
    root = workspace.checkout.root
    files = Git(root).text("ls-files", "-z") if root else ""
    return terms_in([files, workspace.project.id if workspace.project else "", *names_in(memories)])


def live_branches(workspace: Workspace) -> set[str] | None:
    """None where there is no code checkout to ask."""
    checkout = workspace.checkout
    if checkout.root is None or workspace.is_inside_store:
        return None
    local = checkout.git.text("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")
    remote = checkout.git.text("for-each-ref", "--format=%(refname:lstrip=3)", "refs/remotes")
    return {*local.split(), *remote.split(), checkout.branch or ""}


def is_orphan(memory: Memory, branches: Collection[str] | None) -> bool:
    return memory.scope == "branch" and branches is not None and memory.branch not in branches


def orphan_reviews(workspace: Workspace, memories: Iterable[Memory]) -> list[Review]:
    on_branches = [memory for memory in memories if memory.scope == "branch"]
    branches = live_branches(workspace) if on_branches else None
    settled = timestamps.from_seconds(time.time() - _TEAMMATES_GRACE_SECONDS)
    return [
        Review((memory,), "stale", f"its branch {memory.branch} is gone")
        for memory in on_branches
        if is_orphan(memory, branches)
        and (memory.author == workspace.author.email or (memory.updated or "") < settled)
    ]


def brought_back(store: Store) -> set[str]:
    """The ids that anyone has restored, or whose dream anyone has undone."""
    wanted = ("--grep=^Operation: restore$", "--grep=^undo: dream: ")
    ids = store.git.ask(
        "log", *wanted, "--format=%(trailers:key=Memory,valueonly)", store.head, "--"
    )
    return set((ids or "").split())
