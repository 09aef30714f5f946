"""Which lookalikes are certain duplicates, and what the survivor becomes."""

from collections.abc import Iterable
from functools import reduce

from gitmemo.dream.duplicates import same_statement
from gitmemo.dream.proposals import Merge
from gitmemo.dream.prunes import PruneRules
from gitmemo.model.lookup import are_twins
from gitmemo.model.memory import Memory, union
from gitmemo.model.types import type_of


def find_merges(lookalikes: Iterable[Memory], rules: PruneRules) -> list[Merge]:
    def seniority(memory: Memory) -> tuple[bool, float, float, str, str]:
        """The same on every clone, so that two dreams at once choose one survivor."""
        days = rules.retention_days(memory) or float("inf")
        importance = type_of(memory.type).importance
        return not memory.is_standing, -days, -importance, memory.created or "", memory.id

    groups: list[list[Memory]] = []
    survivors: list[Memory] = []
    for memory in sorted((memory for memory in lookalikes if not memory.pinned), key=seniority):
        at = next((at for at, one in enumerate(survivors) if _are_duplicates(one, memory)), None)
        if at is None:
            groups.append([memory])
            survivors.append(memory)
        else:
            groups[at].append(memory)
            survivors[at] = combined(survivors[at], [memory])
    return [Merge(tuple(group), _reason(group)) for group in groups if len(group) > 1]


def are_kept_apart(first: Memory, second: Memory) -> bool:
    """Whether someone has answered "keep both" for them."""
    return first.id in second.distinct_from or second.id in first.distinct_from


def combined(survivor: Memory, twins: Iterable[Memory]) -> Memory:
    """The survivor, with all that would otherwise retire with its twins."""
    return reduce(_absorb, twins, survivor)


def _absorb(survivor: Memory, twin: Memory) -> Memory:
    return survivor.absorbing(twin)._replace(
        type=twin.type if twin.is_standing and not survivor.is_standing else survivor.type,
        title=survivor.title or twin.title,
        description=survivor.description or twin.description,
        category=survivor.category or twin.category,
        confidence=max(survivor.confidence, twin.confidence),
        importance=max(survivor.importance, twin.importance),
        updated=max(survivor.updated or "", twin.updated or "") or None,
        expires=survivor.expires and twin.expires and max(survivor.expires, twin.expires),
        distinct_from=union(survivor.distinct_from, twin.distinct_from),
        allowed_secrets=union(survivor.allowed_secrets, twin.allowed_secrets),
    )


def _are_duplicates(first: Memory, second: Memory) -> bool:
    # One body under the titles "Staging" and "Production" is two facts.
    headings = ((first.title, second.title), (first.description, second.description))
    return (
        are_twins(first, second)
        and not are_kept_apart(first, second)
        and not _would_prolong_order(first, second)
        and not _paths_would_cancel(first, second)
        and same_statement(first.text, second.text)
        and all(same_statement(one, other) for one, other in headings if one and other)
    )


def _would_prolong_order(survivor: Memory, twin: Memory) -> bool:
    """A rule that is meant to end must not take a plain note's later expiry."""
    is_order = survivor.is_standing and not twin.is_standing
    return is_order and combined(survivor, [twin]).expires != survivor.expires


def _paths_would_cancel(first: Memory, second: Memory) -> bool:
    """In their union, a `!pattern` of one could take out a file of the other."""
    differ = first.paths and second.paths and first.paths != second.paths
    return bool(differ) and any(path.startswith("!") for path in first.paths + second.paths)


def _reason(group: list[Memory]) -> str:
    if len({" ".join(memory.text.lower().split()) for memory in group}) == 1:
        return "the same text, apart from case and spacing"
    return "the same words, apart from formatting, articles and contractions"
