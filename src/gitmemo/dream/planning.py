"""Planning reads the stores and the checkout, and works out what a dream would do."""

import time
from collections.abc import Collection, Iterable, Sequence
from functools import cache

from gitmemo.dream.duplicates import find_merges
from gitmemo.dream.pairs import SavedPairs, find_pairs
from gitmemo.dream.plan import Candidates, Plan, Progress, Prune, Review
from gitmemo.dream.prunes import PruneRules, names_in, terms_in
from gitmemo.dream.reviews import find_reviews
from gitmemo.dream.schedule import Schedule
from gitmemo.git.run import Git
from gitmemo.model import timestamps
from gitmemo.model.memory import SESSION_NOTE_TYPES, Memory
from gitmemo.recall.recall import Recall
from gitmemo.store.store import Store
from gitmemo.store.workspace import Workspace

# A teammate's branch may be missing here only because it is not pushed or fetched yet.
_TEAMMATES_GRACE_SECONDS = 14 * 86_400


def is_comparable(memory: Memory) -> bool:
    """Session notes resemble each other by nature, and a disputed text is not yet settled."""
    return memory.type not in SESSION_NOTE_TYPES and not memory.rivals


def make_plan(
    memories: Sequence[Memory],
    candidates: Candidates,
    rules: PruneRules,
    stale: Sequence[Review] = (),
) -> Plan:
    """`memories` are the active ones, oldest first."""
    prunes = [Prune(memory, reason) for memory in memories if (reason := rules.reason(memory))]
    # What stands for each memory once the plan is applied.
    survivor_of = {memory.id: memory for memory in memories}
    for prune in prunes:
        del survivor_of[prune.memory.id]
    merges = [
        merge
        for group in candidates.lookalikes
        for merge in find_merges([memory for memory in group if memory.id in survivor_of], rules)
    ]
    for merge in merges:
        survivor_of.update((twin.id, merge.memories[0]) for twin in merge.retired)
    return Plan(merges, find_reviews(survivor_of, candidates.pairs, stale), prunes)


def gather_plan(workspace: Workspace, recall: Recall, progress: Progress) -> Plan:
    stores = workspace.refresh()
    memories = [
        memory
        for store in stores
        for memory in store.catalog.select("status = 'active' ORDER BY row")
        if workspace.belongs_here(memory)
    ]
    if not memories:
        return Plan()
    settings = {store: store.settings for store in stores}
    rules = PruneRules(
        timestamps.now(),
        lambda memory: settings[workspace.store_for(memory.scope)].retention_days(memory.type),
        cache(lambda: project_terms(workspace, memories)),
    )
    # The code of another branch is not here to check against.
    here = [
        memory
        for memory in memories
        if memory.scope != "branch" or memory.branch == workspace.branch
    ]
    stale = {
        found.memory.id: Review((found.memory,), "stale", found.reason)
        for found in recall.stale(here)
    }
    stale |= {review.ids[0]: review for review in orphan_reviews(workspace, memories)}
    candidates = _candidates(workspace, recall, list(filter(is_comparable, memories)), progress)
    return make_plan(memories, candidates, rules, list(stale.values()))


def _candidates(
    workspace: Workspace, recall: Recall, memories: list[Memory], progress: Progress
) -> Candidates:
    if len(memories) < 2:
        return Candidates([], [])
    path = Schedule(workspace).state.path("survey.npz")
    candidates, saved_pairs = find_pairs(
        memories, lambda some: recall.vectors(some, progress), SavedPairs.load(path), progress
    )
    saved_pairs.save(path)
    return candidates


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
