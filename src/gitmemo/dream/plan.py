"""The plan of a dream: a pure function of the memories and of what is known about them."""

from collections.abc import Sequence

from gitmemo.dream.merges import find_merges
from gitmemo.dream.proposals import Plan, Prune, Review, Survey
from gitmemo.dream.prunes import PruneRules
from gitmemo.dream.reviews import find_reviews
from gitmemo.model.memory import Memory
from gitmemo.model.types import SESSION_NOTE_TYPES


def is_comparable(memory: Memory) -> bool:
    """Session notes resemble each other by nature, and a disputed text is not yet settled."""
    return memory.type not in SESSION_NOTE_TYPES and not memory.rivals


def make_plan(
    memories: Sequence[Memory], survey: Survey, rules: PruneRules, stale: Sequence[Review] = ()
) -> Plan:
    """`memories` are the active ones, oldest first."""
    prunes = [Prune(memory, reason) for memory in memories if (reason := rules.reason(memory))]
    # What stands for each memory once the plan is applied.
    heirs = {memory.id: memory for memory in memories}
    for prune in prunes:
        del heirs[prune.memory.id]
    merges = [
        merge
        for group in survey.lookalikes
        for merge in find_merges([memory for memory in group if memory.id in heirs], rules)
    ]
    for merge in merges:
        heirs.update((twin.id, merge.memories[0]) for twin in merge.retired)
    return Plan(merges, find_reviews(heirs, survey.pairs, stale), prunes)
