"""These views show the list with its filters, one memory, and the projects."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

from starlette.responses import Response

from gitmemo import MOST_PAGED, Facet
from gitmemo.model.anchors import describe_anchors
from gitmemo.model.filters import FILTER_STATUSES, Filter
from gitmemo.model.memory import Memory
from gitmemo.web.request import Page, PageRequest

_FACETS: tuple[Facet, ...] = ("type", "scope", "author", "tag")
_FILTERS = ("pinned", "stale", "unused", "status", *_FACETS)
_MOST_CHOICES = 60
_STALENESS_SECONDS = 2.0  # What a page could not check in time, the next one goes on with.
_ANY = "any"
_SHORTCUTS = (
    ("pinned", "yes", "pinned"),
    ("stale", "yes", "possibly stale"),
    ("unused", "yes", "unused here"),
    *(("status", status, status) for status in FILTER_STATUSES if status != "active"),
    ("status", _ANY, "any status or branch"),
)


class _Choice(NamedTuple):
    """A choice is one link among the filters."""

    name: str
    value: str
    label: str
    matches: int | None  # The link leads to this many memories.
    is_on: bool


class _Counts(NamedTuple):
    total: int
    groups: dict[str, list[_Choice]]


def listing(request: PageRequest) -> Response:
    memories, typed = request.memories, request.query.get("q", "")
    filters = {name: value for name in _FILTERS if (value := request.query.get(name))}
    stale_ids = None
    if "stale" in filters:
        stale_ids = tuple(each.memory.id for each in memories.recall.stale())
    chosen = _filter(filters, stale_ids)
    if typed.strip():
        query = _with_completion(request, typed)
        hits = request.paged(lambda limit, skip: memories.search(query, limit, chosen, skip))
        page = Page([hit.memory for hit in hits.items], hits.number, hits.has_more)
        stale = {hit.memory.id: hit.stale for hit in hits.items}
    else:
        page = request.paged(lambda limit, skip: memories.list(chosen, limit, skip))
        stale = _stale(request, page.items)
    # Use changes with no commit, so the counts are kept only until an agent uses a memory.
    name = ("counts", chosen, memories.recall.used_count())
    counts = request.counted(name, partial(_counts, request, filters, stale_ids))
    return request.show(
        "browse.html",
        words=typed.strip(),
        filters=filters,
        page=page,
        is_cut=bool(typed.strip()) and page.number * len(page.items) >= MOST_PAGED,
        has_others=not page.items and bool(memories.list(Filter(everything=True), 1)),
        counts=counts,
        stale=stale,
        uses=memories.recall.uses_of(page.items),
    )


def memory(request: PageRequest) -> Response:
    shown = request.memory
    stale = _stale(request, [shown]).get(shown.id)
    return request.show(
        "memory.html",
        memory=shown,
        use=request.memories.recall.use_of(shown),
        anchored_to=describe_anchors(shown),
        stale=stale,
        evidence=request.memories.recall.evidence(shown) if stale else [],
        page=request.paged(lambda limit, skip: request.memories.log(shown.id, limit, skip)),
    )


def projects(request: PageRequest) -> Response:
    return request.show("projects.html", projects=request.state.projects())


def _with_completion(request: PageRequest, typed: str) -> str:
    """Add the completion. The last word stays, as it may be a whole one that matches by meaning."""
    completed = request.memories.recall.completed(typed)
    return typed if completed == typed else f"{typed} {completed.split()[-1]}"


def _filter(filters: Mapping[str, str], stale_ids: tuple[str, ...] | None) -> Filter:
    def listed(name: str) -> tuple[str, ...]:
        return (filters[name],) if name in filters else ()

    return Filter(
        types=listed("type"),
        tags=listed("tag"),
        scopes=listed("scope"),
        author=filters.get("author"),
        pinned=True if "pinned" in filters else None,
        statuses=() if filters.get("status") == _ANY else listed("status"),
        everything="status" in filters,
        ids=stale_ids,
        unused="unused" in filters,
    )


def _stale(request: PageRequest, memories: Sequence[Memory]) -> dict[str, str | None]:
    active = [memory for memory in memories if memory.is_active]
    found = request.memories.recall.stale(active, _STALENESS_SECONDS)
    return {stale.memory.id: stale.reason for stale in found}


def _counts(
    request: PageRequest, filters: Mapping[str, str], stale_ids: tuple[str, ...] | None
) -> _Counts:
    """Count what each link gives. It keeps the other filters, and replaces one of its own kind."""
    memories = request.memories

    def choice(name: str, value: str, label: str, matches: int | None) -> _Choice:
        is_on = filters.get(name, "").casefold() == value.casefold()
        return _Choice(name, value, label, matches, is_on)

    def shortcut(name: str, value: str, label: str) -> _Choice:
        if name == "stale":  # Counting these would mean checking all the code.
            return choice(name, value, label, None)
        narrowed = _filter({**filters, name: value}, stale_ids)
        return choice(name, value, label, memories.count(narrowed))

    shortcuts = [shortcut(*each) for each in _SHORTCUTS]
    groups = {"Show": [each for each in shortcuts if each.matches != 0 or each.is_on]}
    for facet in _FACETS:
        others = {name: value for name, value in filters.items() if name != facet}
        found = memories.recall.counts(facet, _filter(others, stale_ids))
        most = islice(found.items(), _MOST_CHOICES)
        groups[facet.capitalize()] = [choice(facet, value, value, n) for value, n in most]
    return _Counts(memories.count(_filter(filters, stale_ids)), groups)
