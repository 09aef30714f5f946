"""The pass over a merged or hand-edited store that restores what no single memory can."""

from collections.abc import Mapping, Sequence

from gitmemo.model.lookup import Lookup, Overlay, are_twins, chain_end, leads_to_active
from gitmemo.model.memory import Memory

SAME_TEXT = "same text"


def settle(
    result: Overlay, sides: Sequence[Mapping[str, Memory]], unchanged: Lookup | None
) -> None:
    """Repair `result`, in place. Each of `sides` holds one parent's version of what changed."""
    for memory in list(result.changed.values()):
        if memory.pinned and not memory.is_active:
            result.set(memory.activated())
    mend_chains(result, sides, unchanged)
    for memory_id in sorted(result.changed):
        _merge_twins(result, result.changed[memory_id])


def mend_chains(
    result: Overlay, sides: Sequence[Mapping[str, Memory]], unchanged: Lookup | None
) -> None:
    """Case 9: a fact that each side kept must not be lost between them."""
    superseded = sorted(m.id for m in result.changed.values() if m.status == "superseded")
    views = [Overlay(side.values(), unchanged) for side in sides] if superseded else []
    for memory_id in superseded:
        knew_it = [view for view in views if memory_id in view.changed]
        lives = {(m.status, m.superseded_by) for m in (v.changed[memory_id] for v in knew_it)}
        sides_agree = len(knew_it) == len(views) and len(lives) == 1
        if sides_agree or leads_to_active(result, memory_id):
            continue
        is_loop = chain_end(result, memory_id) is None
        if is_loop or all(leads_to_active(view, memory_id) for view in knew_it):
            result.set(result.changed[memory_id].activated())


def _merge_twins(result: Overlay, memory: Memory) -> None:
    """Case 11: the lowest id stays, with all that the others add."""
    if not memory.is_active:
        return
    twins = [twin for twin in result.twins(memory) if twin.is_active]
    survivor, *others = sorted([memory, *twins], key=lambda twin: twin.id)
    for other in others:
        if are_twins(survivor, other):
            survivor = survivor.absorbing(other)
            if other.is_standing and not survivor.is_standing:
                survivor = survivor._replace(type=other.type, importance=other.importance)
            if survivor.expires and (other.expires is None or other.expires > survivor.expires):
                survivor = survivor._replace(expires=other.expires)
            result.set(survivor)
            result.set(other.superseded(survivor.id, SAME_TEXT)._replace(pinned=False))
