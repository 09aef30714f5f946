"""Asking a ranker about the stores, and turning its answer into hits."""

import re
from collections.abc import Sequence
from typing import Literal

from gitmemo.errors import GitmemoError
from gitmemo.model import timestamps
from gitmemo.model.memory import Memory
from gitmemo.model.text import plural
from gitmemo.recall.embeddings import Embeddings, vector_folder
from gitmemo.recall.hits import Hit, weights_of
from gitmemo.recall.ranker import Rank, Request, Source
from gitmemo.store.catalog import WEIGHT
from gitmemo.store.query import Selection
from gitmemo.store.workspace import Workspace, id_in

# Passages that a search may embed before it answers: a few fresh memories for a hook, and about
# a second's work for anyone else.
_HOOK_ALLOWANCE = 6
_ALLOWANCE = 256
_SPARE = 2  # Some of the ranked may turn out to be shadowed.
_CITATION = r"(?i)\bmemo:([a-z0-9_-]{4,64})"
_BARE_ID = r"[a-z0-9_-]{4,64}"
_SHORTEST_SURE_PREFIX = 6
_MAX_CITATIONS = 20
_LATEST = 20  # Beyond the limit, since age may yet change the order.


def ranked(
    workspace: Workspace,
    rank: Rank,
    selected: list[Selection],
    kind: Literal["search", "prompt", "similar"],
    text: str,
    limit: int,
    by_meaning: bool = True,
) -> list[Hit]:
    if not selected:
        return []
    embeddings, is_hook = Embeddings(workspace), workspace.source == "hook"
    request = Request(
        kind=kind,
        text=text,
        limit=limit + _SPARE,
        sources=list(map(_source, selected)),
        model=embeddings.folder if by_meaning else None,
        allowance=_HOOK_ALLOWANCE if is_hook or kind == "similar" else _ALLOWANCE,
        today=timestamps.now()[:10],
    )
    response = rank(request)
    if response["problem"]:
        workspace.notify(f"Searched by keywords only. {response['problem']}")
    if response["backlog"]:
        embeddings.embed_in_background()
    if response["backlog"] and not is_hook and kind != "similar":
        workspace.notify(f"{plural(response['backlog'])} can be found only by keywords for now.")
    memories = [
        {m.id: m for m in selection.with_ids([entry["id"] for entry in response["ranked"]])}
        for selection in selected
    ]
    return [
        Hit(memory, entry["score"], entry["parts"], entry["matched"], entry["passage"])
        for entry in response["ranked"]
        if (memory := memories[entry["source"]].get(entry["id"]))
    ]


def cited(selected: list[Selection], text: str) -> list[Hit]:
    """The memories that a text names by their citations."""
    ids = re.findall(_CITATION, text)[:_MAX_CITATIONS] if "memo:" in text.lower() else []
    found = (
        s.memories("id >= ? AND id < ?", i.lower(), f"{i.lower()}~") for i in ids for s in selected
    )
    return [by_id(memories[0]) for memories in found if len(memories) == 1]


def named(workspace: Workspace, query: str) -> list[Hit]:
    """The memory, of any status, whose id or citation is the whole query."""
    if not re.fullmatch(_BARE_ID, id_in(query)):
        return []
    try:
        memory = workspace.find_unless_word(query)
    except GitmemoError:
        return []  # It starts several ids, so it may as well be a word.
    return [by_id(memory)] if memory else []


def may_be_word(query: str) -> bool:
    """Among thousands of ids, some start with a short word by chance."""
    return len(query) < _SHORTEST_SURE_PREFIX


def is_whole_id(query: str) -> bool:
    return re.fullmatch("[a-z2-7]{10}", query) is not None


def by_id(memory: Memory) -> Hit:
    return Hit(memory, 10.0, {"id": 10.0})


def foremost(selected: list[Selection], limit: int, narrower: str = "1") -> list[Hit]:
    """With nothing to look for: the most important and recent."""
    order = f"{WEIGHT} DESC, updated DESC, row DESC"
    memories = [
        memory
        for selection in selected
        for memory in selection.memories(narrower, order=f"{order} LIMIT {limit + _LATEST:d}")
    ]
    return weighed(sorted(memories, key=lambda memory: memory.updated or "", reverse=True))


def weighed(memories: Sequence[Memory], **evidence: float) -> list[Hit]:
    """In the order of their importance, confidence and age. Equals keep their order."""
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


def _source(selection: Selection) -> Source:
    return Source(
        catalog=selection.catalog.path,
        vectors=vector_folder(selection.store),
        condition=selection.condition,
        parameters=selection.parameters,
    )
