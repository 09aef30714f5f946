"""This module chooses what an agent is told: standing memories, disputes and what is relevant."""

from collections.abc import Callable, Sequence

from gitmemo.errors import InvalidError
from gitmemo.model.disputes import Dispute
from gitmemo.model.filters import Filter
from gitmemo.model.memory import Memory
from gitmemo.recall.hits import BUDGET, LEAST_BUDGET, Context, Hit
from gitmemo.recall.render import Layout, Rendered
from gitmemo.store.query import Selection
from gitmemo.store.workspace import Workspace

_MAX_RECALLED = 6
# More are ranked than are shown, since some will be in the context as standing memories.
RANKED = 2 * _MAX_RECALLED
_MOST_THAT_FIT = 150

FindStale = Callable[[Sequence[Memory]], dict[str, str]]


def standing_memories(workspace: Workspace, selected: list[Selection]) -> list[Memory]:
    """Return the standing memories, with pins first. Among equals, the newest come first."""
    found = [m for selection in selected for m in selection.standing()]
    found.sort(key=lambda memory: (memory.updated or "", memory.id), reverse=True)
    found.sort(key=lambda memory: (not memory.pinned, -memory.importance))
    return [memory for memory in found if not workspace.is_shadowed(memory)]


def sure_of_room(standing: list[Memory], budget: int) -> list[str]:
    """Return the ids of the standing memories that appear whole, however much else is relevant."""
    return [memory.id for memory in _whole(standing[:_MOST_THAT_FIT], budget * 2 // 3)]


def overflow(workspace: Workspace) -> tuple[int, int]:
    """Return how many standing memories do not fit a context whole, and how many there are."""
    with workspace.selections(Filter()) as selected:
        standing = standing_memories(workspace, selected)
    return len(standing) - len(_whole(standing, BUDGET)), len(standing)


def disputes_in(workspace: Workspace, selected: list[Selection]) -> list[Dispute]:
    return [
        dispute
        for dispute in workspace.disputes()
        if any(len(selection.with_ids(dispute.ids)) == len(dispute.ids) for selection in selected)
    ]


def blended(by_text: list[Hit], by_file: list[Hit]) -> list[Hit]:
    """Merge the hits: first those found both ways, then each kind in turn, so that both get in."""
    anchors = {hit.memory.id for hit in by_file}
    ranks = [(-1 if hit.memory.id in anchors else n, hit) for n, hit in enumerate(by_text)]
    return [hit for _, hit in sorted([*ranks, *enumerate(by_file)], key=lambda pair: pair[0])]


def compose(
    standing: list[Memory],
    disputes: list[Dispute],
    hits: list[Hit],
    notices: Sequence[str],
    budget: int,
    find_stale: FindStale,
    explain: bool,
) -> Context:
    if budget < LEAST_BUDGET:
        raise InvalidError(f"A context needs a budget of at least {LEAST_BUDGET} bytes.")
    stale = find_stale([*(hit.memory for hit in hits), *standing[:_MOST_THAT_FIT]])
    page = Layout(budget, stale).page(standing, disputes, hits, _MAX_RECALLED, notices)
    shown = {memory.id for memory in page.whole + page.shortened}
    recalled = [hit.memory for hit in page.recalled]
    present = shown | {memory.id for memory in recalled}
    wanted = [*standing, *(hit.memory for hit in hits[:_MAX_RECALLED])]
    omitted = list(dict.fromkeys(memory.id for memory in wanted if memory.id not in present))
    return Context(
        page.text,
        [memory for memory in standing if memory.id in shown],
        recalled,
        omitted,
        stale,
        _explanation(page, omitted) if explain else None,
        [memory.id for memory in page.shortened],
    )


def _whole(standing: list[Memory], budget: int) -> list[Memory]:
    return Layout(budget, {}).page(standing, [], [], 0, []).whole if standing else []


def _explanation(page: Rendered, omitted: list[str]) -> dict[str, str]:
    def standing(memory: Memory) -> str:
        return f"standing, as {'a pin' if memory.pinned else f'a {memory.type}'}"

    return (
        {memory.id: standing(memory) for memory in page.whole}
        | {
            memory.id: f"{standing(memory)}; cut to a line for lack of room"
            for memory in page.shortened
        }
        | {hit.memory.id: f"recalled, {hit.explanation}" for hit in page.recalled}
        | dict.fromkeys(omitted, "left out for lack of room")
    )
