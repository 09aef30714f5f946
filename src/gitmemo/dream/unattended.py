"""What a dream holds back when nobody is there to ask."""

from gitmemo.dream.proposals import Plan, ids_of
from gitmemo.dream.surroundings import brought_back
from gitmemo.model.text import count
from gitmemo.store.workspace import Workspace

_PRUNED_SHARE = 1 / 5


def hold_back(workspace: Workspace, plan: Plan, always_allowed: int = 0) -> tuple[Plan, list[str]]:
    """The part of the plan that is safe unasked, and a sentence on what is left out."""
    if not plan.merges and not plan.prunes:
        return plan, []
    stores = workspace.existing_stores
    restored = set().union(*map(brought_back, stores))
    merges = [merge for merge in plan.merges if restored.isdisjoint(ids_of(merge.retired))]
    prunes, held = [], []
    for store in stores:
        due = [
            prune
            for prune in plan.prunes
            if workspace.store_for(prune.memory.scope) is store and prune.memory.id not in restored
        ]
        # All or none: a fifth a day would empty the store all the same.
        if len(due) <= max(
            store.catalog.count("status = 'active'") * _PRUNED_SHARE, always_allowed
        ):
            prunes += due
        else:
            held.append(
                f"Held back {count(len(due), 'prune')}, over a fifth of the {store.kind} store; "
                "`gitmemo dream` shows them and asks."
            )
    return plan._replace(merges=merges, prunes=prunes), held
