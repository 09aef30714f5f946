"""Turns related pairs into a short, ranked list of questions."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import combinations

from gitmemo.dream.compare import Relation
from gitmemo.dream.duplicates import are_kept_apart
from gitmemo.dream.plan import Pair, Review
from gitmemo.model.memory import Memory

LARGEST_GROUP = 6
_ABOUT_AS_LIKELY = 0.08
_LIKELY = 0.85
_STALE_SCORE = 0.8

Links = dict[str, dict[str, Relation]]


def find_reviews(
    survivor_of: Mapping[str, Memory], pairs: Iterable[Pair], stale: Sequence[Review]
) -> list[Review]:
    """`survivor_of` maps each id that is not pruned, oldest first, to what will stand for it."""
    survivors = {id_: memory for id_, memory in survivor_of.items() if memory.id == id_}
    age = {id_: position for position, id_ in enumerate(survivors)}

    def suggested_first(memories: Iterable[Memory]) -> tuple[Memory, ...]:
        def trust(memory: Memory) -> tuple[bool, float, tuple[str, str], int]:
            # `updated` comes second, because a new tag or an undo moves it too.
            recency = memory.created or "", memory.updated or ""
            return memory.pinned, memory.confidence, recency, age[memory.id]

        return tuple(sorted(memories, key=trust, reverse=True))

    scored = [(_STALE_SCORE, review) for review in stale if review.ids[0] in survivors]
    for score, ids, relation in _groups(_links(survivor_of, pairs)):
        memories = suggested_first(survivors[id_] for id_ in ids)
        review = Review(memories, relation.kind, relation.reason)
        if relation.kind == "contradiction" and memories[0].pinned:
            score, review = score + 1, review._replace(reason=f"contradicts a pin; {review.reason}")
        scored.append((score, review))
    scored.sort(key=lambda entry: (-entry[0], entry[1].ids))
    return [*_key_disputes(survivors.values(), suggested_first), *(review for _, review in scored)]


def is_worth_raising(first: Memory, second: Memory, relation: Relation) -> bool:
    """Namespaces may differ from each other on purpose, though not from a pin."""
    if first.id == second.id or are_kept_apart(first, second):
        return False
    if first.namespace == second.namespace:
        return True
    recalled_together = first.scope != second.scope
    return (
        relation.kind == "contradiction" and (first.pinned or second.pinned) and recalled_together
    )


def key_slot(memory: Memory) -> tuple[str, str] | None:
    return (memory.namespace, memory.key.casefold()) if memory.key else None


def _key_disputes(
    memories: Iterable[Memory], order: Callable[[Iterable[Memory]], tuple[Memory, ...]]
) -> list[Review]:
    holders = defaultdict(list)
    for memory in memories:
        if slot := key_slot(memory):
            holders[slot].append(memory)
    return [
        Review(order(group), "contradiction", f"different values for the key {key}")
        for (_, key), group in sorted(holders.items())
        if len(group) > 1
    ]


def _links(survivor_of: Mapping[str, Memory], pairs: Iterable[Pair]) -> Links:
    links: Links = defaultdict(dict)
    for one, other, relation in pairs:
        first, second = survivor_of.get(one.id), survivor_of.get(other.id)
        if not (first and second and is_worth_raising(first, second, relation)):
            continue
        if first.key and key_slot(first) == key_slot(second):
            continue  # Raised as a disputed key.
        # What was found between the survivors themselves counts before what their twins showed.
        if second.id not in links[first.id] or (first.id, second.id) == (one.id, other.id):
            links[first.id][second.id] = links[second.id][first.id] = relation
    return links


def _groups(links: Links) -> Iterator[tuple[float, list[str], Relation]]:
    """Cover the links with small groups in which every two members are linked in the same way.

    A chain would not do: two memories that contradict a third may well agree with each other.
    """
    scores = {id_: sorted(f.score for f in found.values()) for id_, found in links.items()}
    edges = [
        (-f.score, one, other) for one in links for other, f in links[one].items() if one < other
    ]
    for _, one, other in sorted(edges):
        if (relation := links[one].get(other)) is None:
            continue
        floor, group = min(relation.score - _ABOUT_AS_LIKELY, _LIKELY), [one, other]
        for candidate in sorted(links[one].keys() & links[other].keys()):
            found = [links[member].get(candidate) for member in group]
            if len(group) < LARGEST_GROUP and all(
                f and f.kind == relation.kind and f.score >= floor for f in found
            ):
                group.append(candidate)
        for first, second in combinations(group, 2):
            del links[first][second], links[second][first]
        # A memory that resembles many others as closely is likelier one of a series.
        crowd = max(len(scores[id_]) - bisect_left(scores[id_], floor) for id_ in group)
        yield relation.score / crowd**0.05, group, relation
