"""Planning reads the stores and the checkout, and works out what a dream would do."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import combinations

from gitmemo.dream.duplicates import are_kept_apart, find_merges
from gitmemo.dream.pairs import Model, SavedPairs, find_certain_pairs, find_pairs
from gitmemo.dream.plan import Candidates, Pair, PairKind, Plan, Prune, Relation, Review
from gitmemo.dream.prunes import PruneRules, names_in, terms_in
from gitmemo.git.run import Git
from gitmemo.model import timestamps
from gitmemo.model.disputes import Dispute, key_disputes, most_trusted_first
from gitmemo.model.memory import SESSION_NOTE_TYPES, Memory, type_of
from gitmemo.model.progress import Progress
from gitmemo.recall.closeness import Profiler
from gitmemo.recall.recall import Recall
from gitmemo.state import DREAM_PAIRS
from gitmemo.store.store import Store
from gitmemo.store.workspace import Workspace

# A teammate's branch may be missing here only because it is not pushed or fetched yet.
_TEAMMATES_GRACE_SECONDS = 14 * 86_400

_LARGEST_GROUP = 6
# One answer settles a whole group, so only memories that are much the same may share a review.
_GROUPED_SCORE = 0.85
_STALE_SCORE = 0.6

_Links = dict[str, dict[str, Relation]]


def gather_plan(
    workspace: Workspace, recall: Recall, progress: Progress, loosest: PairKind
) -> Plan:
    """Return the plan, without the pairs of any kind that is looser than `loosest`."""
    stores = workspace.refresh()
    memories = [
        memory
        for store in stores
        for memory in store.catalog.active()
        if workspace.belongs_here(memory)
    ]
    if not memories:
        return Plan()
    rules = PruneRules(
        timestamps.now(),
        _retention_rule(workspace, stores),
        cache(lambda: _project_terms(workspace, memories)),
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
    stale |= {review.ids[0]: review for review in _orphan_reviews(workspace, memories)}
    marks = {id_: review.reason for id_, review in stale.items()}
    stale |= {memory.id: _expiry_review(memory) for memory in memories if memory.is_expiring_pin}
    comparable = list(filter(_is_comparable, memories))
    candidates = _candidates(workspace, recall, comparable, progress, loosest)
    plan = _make_plan(memories, candidates, rules, list(stale.values()))
    return plan._replace(reviews=[_marked(review, marks) for review in plan.reviews])


def _retention_rule(
    workspace: Workspace, stores: Sequence[Store]
) -> Callable[[Memory], int | None]:
    """Return what gives a memory's days: its store's setting, if that store has one.

    The project's setting for a type that is personal by nature would otherwise reach nothing.
    """
    settings, team = {store: store.settings for store in stores}, workspace.team_settings

    def days(memory: Memory) -> int | None:
        own = settings[workspace.store_for(memory.scope)]
        is_projects = memory.scope in ("personal", "session") and memory.type not in own.retention
        is_personal_type = type_of(memory.type).scope == "personal"
        return (team if is_projects and is_personal_type else own).retention_days(memory.type)

    return days


def live_branches(workspace: Workspace) -> set[str] | None:
    """Return the checkout's local and remote branches, or None if there is no checkout to ask."""
    checkout = workspace.checkout
    if checkout.root is None or workspace.is_inside_store:
        return None
    local = checkout.git.text("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")
    remote = checkout.git.text("for-each-ref", "--format=%(refname:lstrip=3)", "refs/remotes")
    return {*local.split(), *remote.split(), checkout.branch or ""}


def is_orphan(memory: Memory, branches: Collection[str] | None) -> bool:
    return memory.scope == "branch" and branches is not None and memory.branch not in branches


def brought_back(store: Store) -> set[str]:
    """Return the ids that anyone has restored, or whose dream anyone has undone."""
    wanted = ("--grep=^Operation: restore$", "--grep=^undo: dream: ")
    ids = store.git.ask(
        "log", *wanted, "--format=%(trailers:key=Memory,valueonly)", store.head, "--"
    )
    return set((ids or "").split())


def _expiry_review(pin: Memory) -> Review:
    reason = (
        f"it is pinned, so its expiry of {(pin.expires or '')[:10]} is ignored; "
        f"keeping it lifts the expiry, and `gitmemo unpin {pin.id}` lets it expire"
    )
    return Review((pin,), "stale", reason)


def _marked(review: Review, marks: Mapping[str, str]) -> Review:
    """Say which of a review's memories are stale, and suggest one that is not."""
    stale = {id_: marks[id_] for id_ in review.ids if id_ in marks}
    if not stale or review.kind == "stale":
        return review
    memories = sorted(review.memories, key=lambda m: (not m.pinned, m.id in stale))
    return review._replace(memories=tuple(memories), stale=stale)


def _is_comparable(memory: Memory) -> bool:
    """Session notes resemble each other by nature. A dispute or a proposed change is unsettled."""
    return memory.type not in SESSION_NOTE_TYPES and not (memory.rivals or memory.proposed_changes)


def _make_plan(
    memories: Sequence[Memory],
    candidates: Candidates,
    rules: PruneRules,
    stale: Sequence[Review] = (),
) -> Plan:
    """Plan the prunes, merges and reviews of the active `memories`, which come oldest first."""
    prunes = [Prune(memory, reason) for memory in memories if (reason := rules.reason(memory))]
    # This maps each id to the memory that stands for it once the plan is applied.
    survivor_of = {memory.id: memory for memory in memories}
    for prune in prunes:
        del survivor_of[prune.memory.id]
    merges = [
        merge
        for group in candidates.lookalikes
        for merge in find_merges([memory for memory in group if memory.id in survivor_of], rules)
    ]
    for merge in merges:
        survivor_of.update((duplicate.id, merge.memories[0]) for duplicate in merge.retired)
    return Plan(merges, _find_reviews(survivor_of, candidates.pairs, stale), prunes)


def _candidates(
    workspace: Workspace,
    recall: Recall,
    memories: list[Memory],
    progress: Progress,
    loosest: PairKind,
) -> Candidates:
    if len(memories) < 2:
        return Candidates([], [])
    path = workspace.state.path(DREAM_PAIRS)
    earlier = SavedPairs.load(path)
    if loosest == "contradiction":
        return find_certain_pairs(memories, earlier)
    profiler = Profiler([store.catalog for store in workspace.existing_stores])
    embedder = recall.embeddings.embedder()
    model = Model(embedder, lambda some: recall.vectors(some, progress)) if embedder else None
    related = loosest == "related"
    candidates, saved_pairs = find_pairs(memories, profiler, model, earlier, progress, related)
    saved_pairs.save(path)
    return candidates


def _project_terms(workspace: Workspace, memories: Iterable[Memory]) -> frozenset[str]:
    """Return the words in the project's name and file names, and the names in its memories."""
    root = workspace.checkout.root
    files = Git(root).text("ls-files", "-z") if root else ""
    return terms_in([files, workspace.project.id if workspace.project else "", *names_in(memories)])


def _orphan_reviews(workspace: Workspace, memories: Iterable[Memory]) -> list[Review]:
    on_branches = [memory for memory in memories if memory.scope == "branch"]
    branches = live_branches(workspace) if on_branches else None
    settled = timestamps.from_seconds(time.time() - _TEAMMATES_GRACE_SECONDS)
    return [
        Review((memory,), "stale", f"its branch {memory.branch} is gone")
        for memory in on_branches
        if is_orphan(memory, branches)
        and (memory.author == workspace.author.email or (memory.updated or "") < settled)
    ]


def _find_reviews(
    survivor_of: Mapping[str, Memory], pairs: Iterable[Pair], stale: Sequence[Review]
) -> list[Review]:
    """`survivor_of` maps each id that is not pruned, oldest first, to what will stand for it."""
    survivors = {id_: memory for id_, memory in survivor_of.items() if memory.id == id_}
    age = {id_: position for position, id_ in enumerate(survivors)}

    def suggested_first(memories: Iterable[Memory]) -> tuple[Memory, ...]:
        latest_first = sorted(memories, key=lambda memory: -age[memory.id])
        return tuple(most_trusted_first(latest_first))

    scored = [(_STALE_SCORE, review) for review in stale if review.ids[0] in survivors]
    stale_ids = {review.ids[0] for review in stale}
    for ids, relation in _groups(_links(survivor_of, pairs)):
        score = relation.score
        # The other memory is often the correction, which settles the stale review as well.
        if relation.kind == "similar" and not stale_ids.isdisjoint(ids):
            score = _STALE_SCORE + (1 - _STALE_SCORE) * score
        memories = suggested_first(survivors[id_] for id_ in ids)
        review = Review(memories, relation.kind, relation.reason)
        if relation.kind == "contradiction" and memories[0].pinned:
            score, review = score + 1, review._replace(reason=f"contradicts a pin; {review.reason}")
        scored.append((score, review))
    scored.sort(key=lambda entry: (-entry[0], entry[1].ids))
    disputed = [
        Review(suggested_first(dispute.memories), "contradiction", _key_reason(dispute))
        for dispute in key_disputes(survivors.values())
    ]
    return [*disputed, *(review for _, review in scored)]


def _is_worth_raising(first: Memory, second: Memory) -> bool:
    """Namespaces may differ from each other on purpose, though not from a pin."""
    if first.id == second.id or are_kept_apart(first, second):
        return False
    if first.namespace == second.namespace:
        return True
    if any(memory.scope == "org" and not memory.pinned for memory in (first, second)):
        return False  # One project's pin is no reason to retire what holds for all the others.
    recalled_together = first.scope != second.scope
    return (first.pinned or second.pinned) and recalled_together


def _key_reason(dispute: Dispute) -> str:
    return f"different values for the key {(dispute.memories[0].key or '').casefold()}"


def _links(survivor_of: Mapping[str, Memory], pairs: Iterable[Pair]) -> _Links:
    links: _Links = defaultdict(dict)
    for one, other, relation in pairs:
        first, second = survivor_of.get(one.id), survivor_of.get(other.id)
        if not (first and second and _is_worth_raising(first, second)):
            continue
        if first.key and first.key_slot == second.key_slot:
            continue  # The pair is raised as a disputed key.
        # Two memories are linked more than once if they are close and contradict, or have twins.
        if second.id not in links[first.id] or relation.score > links[first.id][second.id].score:
            links[first.id][second.id] = links[second.id][first.id] = relation
    return links


def _groups(links: _Links) -> Iterator[tuple[list[str], Relation]]:
    """Cover the links with small groups in which every two members are linked in the same way.

    A chain would not do: two memories that contradict a third may well agree with each other.
    """
    edges = [
        (-f.score, one, other) for one in links for other, f in links[one].items() if one < other
    ]
    for _, one, other in sorted(edges):
        if (relation := links[one].get(other)) is None:
            continue
        group = [one, other]
        # The closer links came first, so past that score none is left that could join the group.
        may_grow = relation.score >= _GROUPED_SCORE
        for candidate in sorted(links[one].keys() & links[other].keys()) if may_grow else ():
            found = [links[member].get(candidate) for member in group]
            if len(group) < _LARGEST_GROUP and all(
                f and f.kind == relation.kind and f.score >= _GROUPED_SCORE for f in found
            ):
                group.append(candidate)
        for first, second in combinations(group, 2):
            del links[first][second], links[second][first]
        yield group, relation
