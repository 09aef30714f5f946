"""This module finds the memories closest to one that was just saved, for its writer to judge."""

import json
from collections.abc import Callable
from typing import NamedTuple

from gitmemo.model.anchors import EXISTS
from gitmemo.model.memory import SESSION_NOTE_TYPES, Memory, store_kind
from gitmemo.model.wording import headed
from gitmemo.recall.closeness import CLOSE, Meanings, Profile, Profiler, closeness, shared_names
from gitmemo.recall.keywords import Keywords, rarest
from gitmemo.store.catalog import AMONG
from gitmemo.store.query import Selection
from gitmemo.store.workspace import Workspace

_MOST_SHOWN = 5
_EXCERPT = 240
_SHARE_OF_THE_CLOSEST = 0.6  # What is much further off than the closest would only distract.
_SETTLED = 0.42  # Once words and anchors find a memory this close, meaning seldom finds a better.
# Among this few memories even "time" or "run" is a rare word, so the meaning has to agree.
_FEW, _LEAST_COSINE_AMONG_FEW = 20, 0.35
_CANDIDATES = 8
_MOST_TERMS = 48
# An anchor is spelled as fingerprints, a space and its subject. Most rows fail the first test.
_SHARES_AN_ANCHOR = f"""
    instr(fields, '"anchors"') AND EXISTS (
        SELECT 1 FROM json_each(fields, '$.anchors') AS anchor
        WHERE substr(rtrim(anchor.value, '{EXISTS}'), instr(anchor.value, ' ') + 1) {AMONG}
    )
"""


class Related(NamedTuple):
    memory: Memory
    closeness: float
    shared: list[str]  # Both memories are anchored to the code of these names.
    is_replaceable: bool  # The saved memory may supersede it, which takes one store and no pin.

    @property
    def is_likely_the_same(self) -> bool:
        """It is close enough to be worth advice on how to retire it."""
        return self.closeness >= _SETTLED or bool(self.shared)

    @property
    def excerpt(self) -> str:
        """This is its title and the start of its text, on one line."""
        line = headed(self.memory, _EXCERPT)
        return f"{line} (also about {', '.join(self.shared[:3])})" if self.shared else line


def find_related(
    workspace: Workspace,
    memory: Memory,
    nearest: Callable[[list[Selection], Memory, list[Memory]], Meanings],
    spares_model: bool,
) -> list[Related]:
    """`nearest` compares by meaning. With `spares_model`, that is only asked for when in doubt."""
    stores = workspace.existing_stores
    left_out = [memory.id, *memory.amends, *memory.distinct_from]
    selected = [workspace.recalled_in(s).without_session_notes().without(left_out) for s in stores]
    has_others = any(selection.memories(order="row LIMIT 1") for selection in selected)
    if memory.type in SESSION_NOTE_TYPES or not memory.is_active or not has_others:
        return []
    profiler = Profiler([store.catalog for store in stores])
    own = profiler.profile(memory)
    others = {
        other.id: other
        for selection in selected
        for other in (*_sharing_words(selection, own, profiler), *_sharing_anchors(selection, own))
    }
    profiles = {id_: profiler.profile(other) for id_, other in others.items()}
    scores = {id_: closeness(own, profile) for id_, profile in profiles.items()}
    needs_meaning = profiler.size < _FEW and not own.is_foreign
    if not spares_model or max(scores.values(), default=0) < _SETTLED:
        for other, meaning in nearest(selected, memory, list(others.values())):
            if other.id not in others:
                others[other.id], profiles[other.id] = other, profiler.profile(other)
            score = closeness(own, profiles[other.id], meaning)
            is_chance = needs_meaning and meaning.cosine < _LEAST_COSINE_AMONG_FEW
            scores[other.id] = 0 if is_chance and score < _SETTLED else score

    floor = max(CLOSE, _SHARE_OF_THE_CLOSEST * max(scores.values(), default=0))
    found = []
    for id_ in sorted(scores, key=lambda id_: (-scores[id_], id_)):
        shared = shared_names(own.subjects, profiles[id_].subjects)
        if shared or scores[id_] >= floor:
            other = others[id_]
            found.append(Related(other, scores[id_], shared, _may_supersede(memory, other)))
    return found[:_MOST_SHOWN]


def _sharing_words(selection: Selection, own: Profile, profiler: Profiler) -> list[Memory]:
    # The saved memory is itself one of those that have each of its terms.
    shared = [term for term in own.terms if profiler.frequency(term) > 1]
    wanted = rarest(sorted(shared, key=profiler.frequency)[:_MOST_TERMS], profiler.frequency)
    keywords = Keywords(selection.catalog, selection.condition, selection.parameters)
    return selection.with_ids([found.id for found in keywords.all_matching(wanted, _CANDIDATES)])


def _sharing_anchors(selection: Selection, own: Profile) -> list[Memory]:
    if not own.subjects:
        return []
    definitions = [f"{file}#{name}" for file, name in own.subjects]
    words = [f"{file}#({name})" for file, name in own.subjects]
    wanted = json.dumps(definitions + words)
    return selection.memories(_SHARES_AN_ANCHOR, wanted, order=f"row DESC LIMIT {_CANDIDATES}")


def _may_supersede(memory: Memory, other: Memory) -> bool:
    is_within_reach = store_kind(other.scope) in map(store_kind, (memory.scope, memory.reach))
    return is_within_reach and not other.pinned
