"""Some hits need no ranker: those named by an id, and the most important when nothing is asked."""

import re
from collections.abc import Sequence

from gitmemo.errors import GitmemoError
from gitmemo.model import timestamps
from gitmemo.model.memory import Memory
from gitmemo.recall.hits import Hit, weights_of
from gitmemo.store.query import Selection
from gitmemo.store.workspace import SHORTEST_SAFE_PREFIX, Workspace, id_in

_CITATION = r"(?i)\bmemo:([a-z0-9_-]{4,64})"
_BARE_ID = r"[a-z0-9_-]{4,64}"
_MAX_CITATIONS = 20
_LATEST = 20  # This many are read beyond the limit, since age may yet change the order.


def cited(selected: list[Selection], text: str) -> list[Hit]:
    """Return the memories that a text names by their citations."""
    if "memo:" not in text.lower():
        return []
    ids = re.findall(_CITATION, text)[:_MAX_CITATIONS]
    found = (selection.with_prefix(id_.lower()) for id_ in ids for selection in selected)
    return [_by_id(memories[0]) for memories in found if len(memories) == 1]


def named(workspace: Workspace, query: str) -> list[Hit]:
    """Return the memory, of any status, whose id or citation is the whole query."""
    if not re.fullmatch(_BARE_ID, id_in(query)):
        return []
    try:
        memory = workspace.find_unless_word(query)
    except GitmemoError:
        return []  # It starts several ids, so it may as well be a word.
    return [_by_id(memory)] if memory else []


def may_be_word(query: str) -> bool:
    """Among thousands of ids, some start with a short word by chance."""
    return len(query) < SHORTEST_SAFE_PREFIX


def foremost(selected: list[Selection], limit: int) -> list[Hit]:
    """Return the most important and recent memories, for when there is nothing to look for."""
    memories = [
        memory for selection in selected for memory in selection.weightiest(limit + _LATEST)
    ]
    return weighed(sorted(memories, key=lambda memory: memory.updated or "", reverse=True))


def weighed(memories: Sequence[Memory], **evidence: float) -> list[Hit]:
    """Make hits, ordered by importance, confidence and age. Equals keep their order."""
    today, hits = timestamps.now()[:10], []
    for memory in memories:
        parts = (evidence or {"listed": 0.5}) | weights_of(memory, today)
        hits.append(Hit(memory, sum(parts.values()), parts))
    return sorted(hits, key=lambda hit: -hit.score)


def distinct(hits: Sequence[Hit]) -> list[Hit]:
    first: dict[tuple[str, str | None], Hit] = {}
    for hit in hits:
        first.setdefault((hit.memory.id, hit.memory.project), hit)
    return list(first.values())


def _by_id(memory: Memory) -> Hit:
    return Hit(memory, 10.0, {"id": 10.0})
