"""An overview shows the memories as a whole: a tour for a newcomer, counts, or the past week."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from gitmemo.errors import InvalidError
from gitmemo.model import timestamps
from gitmemo.model.filters import FILTER_STATUSES, Filter
from gitmemo.model.memory import SESSION_NOTE_TYPES, TYPES, Memory
from gitmemo.model.timestamps import moment_of
from gitmemo.recall.embeddings import Embeddings
from gitmemo.recall.hits import searchable_text
from gitmemo.recall.search import weighed
from gitmemo.recall.terms import terms
from gitmemo.store.query import AUTHOR, SCOPE, Selection
from gitmemo.store.workspace import Workspace

Facet = Literal["type", "scope", "author", "tag"]

_COLUMNS = {"type": "type", "scope": SCOPE, "author": f"coalesce({AUTHOR}, '')"}
_AGES = {
    "under a week": "7d",
    "under a month": "30d",
    "under 3 months": "91d",
    "under a year": "365d",
}
_WEEK = 7 * 86400

_CATEGORIES = {
    "onboarding": "onboarding, newcomer, new hire, joining, orientation, mentor",
    "architecture_decisions": "architecture, system design, service, monolith, queue, layer",
    "api_design": "API, endpoint, REST, GraphQL, request, response, route, pagination, versioning",
    "data_models": "database, schema, table, column, data model, SQL, migration, foreign key",
    "algorithms": "algorithm, data structure, sorting, graph, heuristic, complexity, formula",
    "dependencies": "dependency, library, package, version, upgrade, lockfile, framework",
    "environment_setup": "local development environment, setup, install, editor, Docker",
    "testing_strategy": "test, unit test, fixture, mock, coverage, flaky, pytest",
    "debugging_notes": "debugging, bug, crash, root cause, symptom, workaround, reproduce",
    "performance": "performance, slow, latency, speed, cache, memory usage, profiling",
    "security": "security, authentication, permission, password, secret, token, encryption, login",
    "deployment": "deploy, release, production, staging, CI pipeline, rollback, Kubernetes",
    "code_conventions": "code style, convention, naming, formatting, lint, indentation, comment",
    "error_handling": "error handling, exception, retry, timeout, fallback, logging failures",
    "refactoring_history": "refactor, rewrite, renamed, replaced, legacy, deprecated, cleanup",
    "integrations": "integration, third-party provider, webhook, external vendor, SDK, payment",
    "project_meta": "project, team, roadmap, deadline, owner, meeting, process, licence",
}
_WORD_WEIGHT = 0.1
_OPENING = 300  # A long note has some word of every category, so only its opening counts.
_LEAST_FIT = 0.35
_LEAST_LEAD = 0.11  # One word more than the next category has is not enough by itself.
_UNSURE = "other"


class Section(NamedTuple):
    name: str
    memories: list[Memory]


class Stats(NamedTuple):
    total: int  # All but by_status count the active memories that are recalled here.
    pinned: int
    by_type: dict[str, int]
    by_scope: dict[str, int]
    by_author: dict[str, int]
    by_tag: dict[str, int]
    by_age: dict[str, int]
    by_status: dict[str, int]  # It counts all the project's memories, on any branch.
    by_use: dict[str, int]  # Agents here were given these, opened, cited or never used them.


class Week(NamedTuple):
    since: str
    commits: int
    by_operation: dict[str, int]
    by_author: dict[str, int]
    added: list[Memory]
    changed: list[Memory]
    retired: list[Memory]


def tour(memories: list[Memory], by: str, embeddings: Embeddings) -> list[Section]:
    if by not in ("type", "category"):
        raise InvalidError("A tour is by type or by category.")
    lasting = [hit.memory for hit in weighed(memories) if hit.memory.type not in SESSION_NOTE_TYPES]
    lasting.sort(key=lambda memory: not memory.pinned)
    sections: dict[str, list[Memory]] = defaultdict(list)
    sections.update({name: [] for name in (TYPES if by == "type" else _CATEGORIES)})
    uncategorised = [memory for memory in lasting if by == "category" and not memory.category]
    guesses = iter(_nearest_categories(uncategorised, embeddings))
    for memory in lasting:
        name = memory.type if by == "type" else (memory.category or next(guesses))
        sections[name].append(memory)
    names = sorted(sections, key=lambda name: name == _UNSURE)
    return [Section(name, sections[name]) for name in names if sections[name]]


def stats(workspace: Workspace) -> Stats:
    ages = " ".join(
        f"WHEN created > '{moment_of(age)}' THEN '{name}'" for name, age in _AGES.items()
    )
    with workspace.selections(Filter()) as selected:
        by_age = _summed(selected, f"CASE {ages} ELSE 'older' END")
        return Stats(
            total=sum(by_age.values()),
            pinned=workspace.count(Filter(pinned=True)),
            by_type=counts(selected, "type"),
            by_scope=counts(selected, "scope"),
            by_author=_summed(selected, f"coalesce({AUTHOR}, 'unknown')"),
            by_tag=counts(selected, "tag"),
            by_age={name: by_age[name] for name in (*_AGES, "older") if name in by_age},
            by_status={
                status: number
                for status in FILTER_STATUSES
                if (number := workspace.count(Filter(everything=True, statuses=(status,))))
            },
            by_use=_by_use(workspace, selected, sum(by_age.values())),
        )


def counts(selected: list[Selection], facet: Facet) -> dict[str, int]:
    """Return each value with the number of memories that a filter on it chooses, the most first."""
    if facet == "tag":
        spellings: dict[str, str] = {}
        found = Counter[str]()
        for selection in selected:
            for tag, number in selection.tag_counts().items():
                found[spellings.setdefault(tag.casefold(), tag)] += number
    else:
        found = Counter(_summed(selected, _COLUMNS[facet]))
        del found[""]
    if facet == "author":  # A bare name also chooses the addresses that start with it.
        for address in [address for address in found if "@" in address]:
            if (name := address.partition("@")[0]) in found:
                found[name] += found[address]
    return dict(found.most_common())


def _by_use(workspace: Workspace, selected: list[Selection], total: int) -> dict[str, int]:
    def count(ids: list[str]) -> int:
        return sum(selection.among(ids).size() for selection in selected)

    uses = workspace.usage.of()
    counts = {
        kind: count([memory_id for memory_id, use in uses.items() if getattr(use, kind)])
        for kind in ("given", "opened", "cited")
    }
    return counts | {"unused": total - count(list(uses))}


def week(workspace: Workspace) -> Week:
    from gitmemo.store.history import operations_of

    start = time.time() - _WEEK
    recent = [each for each in operations_of(workspace, since=start) if each.commit.seconds > start]
    since = timestamps.from_seconds(start)
    before = {
        memory.id: memory for memory in workspace.select(Filter(everything=True, as_of=since))
    }
    current = workspace.select(Filter(everything=True))
    differing = [m for m in current if m != before.get(m.id) and m.type not in SESSION_NOTE_TYPES]
    return Week(
        since=since,
        commits=len(recent),
        by_operation=_counted(each.operation for each in recent),
        by_author=_counted(each.commit.author for each in recent),
        added=[memory for memory in differing if memory.is_active and memory.id not in before],
        changed=[memory for memory in differing if memory.is_active and memory.id in before],
        retired=[memory for memory in differing if not memory.is_active],
    )


def _summed(selected: list[Selection], expression: str) -> dict[str, int]:
    of_stores = (Counter(selection.counts(expression)) for selection in selected)
    return dict(sum(of_stores, Counter()).most_common())


def _counted(names: Iterable[str]) -> dict[str, int]:
    return dict(Counter(names).most_common())


def _nearest_categories(memories: Sequence[Memory], embeddings: Embeddings) -> list[str]:
    """Guess each memory's category by meaning and shared words, if one is well ahead."""
    if not memories:
        return []
    described = [set(terms(description)) for description in _CATEGORIES.values()]
    embedder, vectors = embeddings.embedder(), embeddings.vectors(memories)
    cosines = [[0.0] * len(memories)] * len(_CATEGORIES)
    if embedder and vectors is not None:
        cosines = [(vectors @ embedder.embed(text)).tolist() for text in _CATEGORIES.values()]
    nearest = []
    for memory, *likeness in zip(memories, *cosines, strict=True):
        words = set(terms(" ".join([searchable_text(memory)[:_OPENING], *memory.tags])))
        fits = [c + _WORD_WEIGHT * len(words & d) for c, d in zip(likeness, described, strict=True)]
        second, best = sorted(fits)[-2:]
        is_clear = best - second >= _LEAST_LEAD and (best >= _LEAST_FIT or not embedder)
        nearest.append(list(_CATEGORIES)[fits.index(best)] if is_clear else _UNSURE)
    return nearest
