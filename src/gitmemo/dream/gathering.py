"""Reads all that the plan is a function of: the stores, their vectors and the checkout."""

from functools import cache

from gitmemo.dream import surroundings
from gitmemo.dream.gate import Gate
from gitmemo.dream.plan import is_comparable, make_plan
from gitmemo.dream.proposals import Plan, Progress, Review, Survey
from gitmemo.dream.prunes import PruneRules
from gitmemo.dream.survey import Findings, take_survey
from gitmemo.model import timestamps
from gitmemo.model.memory import Memory
from gitmemo.recall.recall import Recall
from gitmemo.store.workspace import Workspace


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
        cache(lambda: surroundings.project_terms(workspace, memories)),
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
    stale |= {review.ids[0]: review for review in surroundings.orphan_reviews(workspace, memories)}
    survey = _survey(workspace, recall, list(filter(is_comparable, memories)), progress)
    return make_plan(memories, survey, rules, list(stale.values()))


def _survey(
    workspace: Workspace, recall: Recall, memories: list[Memory], progress: Progress
) -> Survey:
    if len(memories) < 2:
        return Survey([], [])
    path = Gate(workspace).state.path("survey.npz")
    survey, findings = take_survey(
        memories, lambda some: recall.vectors(some, progress), Findings.load(path), progress
    )
    findings.save(path)
    return survey
