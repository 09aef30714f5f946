"""These views show the list, one memory, what an agent is told, and the history with its undo."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

from starlette.responses import Response

from gitmemo import BUDGET, Stats
from gitmemo.errors import InvalidError
from gitmemo.model.anchors import describe_anchors
from gitmemo.model.fields import whole_number
from gitmemo.model.filters import Filter
from gitmemo.model.memory import Memory
from gitmemo.web.request import Page, PageRequest

_FILTERS = ("pinned", "stale", "unused", "status", "type", "scope", "tag", "author")
_MOST_CHOICES = 60
_STALENESS_SECONDS = 2.0  # What a page could not check in time, the next one goes on with.
_ANY = "any"
_CHART_DAYS = 60


class _Choice(NamedTuple):
    """A choice is one link among the filters."""

    name: str
    value: str
    label: str
    matches: int | None


def listing(request: PageRequest) -> Response:
    memories, typed = request.memories, request.query.get("q", "")
    filters = {name: value for name in _FILTERS if (value := request.query.get(name))}
    chosen = _filter(request, filters)
    if typed.strip():
        query = _with_completion(request, typed)
        hits = request.paged(
            lambda limit, skip: memories.search(query, skip + limit, chosen)[skip:]
        )
        page, total = Page([hit.memory for hit in hits.items], hits.number, hits.has_more), None
        stale = {hit.memory.id: hit.stale for hit in hits.items}
    else:
        page = request.paged(lambda limit, skip: memories.list(chosen, limit, skip))
        count = partial(memories.count, chosen)
        # Use changes with no commit, so an earlier count of unused ones may be out of date.
        total = count() if chosen.unused else request.counted(("count", chosen), count)
        stale = _stale(request, page.items)
    stats = request.counted("stats", memories.recall.stats)
    return request.show(
        "browse.html",
        words=typed.strip(),
        filters=filters,
        page=page,
        total=total,
        stale=stale,
        facets=_facets(stats) if stats and stats.by_status else [],
    )


def memory(request: PageRequest) -> Response:
    shown = request.memory
    return request.show(
        "memory.html",
        memory=shown,
        use=request.memories.recall.use_of(shown),
        anchored_to=describe_anchors(shown),
        stale=_stale(request, [shown]).get(shown.id),
        page=request.paged(lambda limit, skip: request.memories.log(shown.id, limit, skip)),
    )


def projects(request: PageRequest) -> Response:
    return request.show("projects.html", projects=request.state.projects())


def context(request: PageRequest) -> Response:
    asked = {name: request.query.get(name, "") for name in ("prompt", "file", "budget")}
    try:
        budget = whole_number(asked["budget"] or BUDGET)
        found = request.memories.context(
            asked["prompt"].replace("\r\n", "\n") or None,
            budget=budget,
            paths=[asked["file"]] if asked["file"] else [],
            explain=True,
        )
    except InvalidError as error:  # A budget is too small while it is still being typed.
        return request.show("agent.html", asked=asked, usual=BUDGET, error=error)
    return request.show(
        "agent.html",
        asked=asked,
        usual=BUDGET,
        error=None,
        context=found,
        budget=budget,
        used=len(found.text.encode(errors="replace")),
    )


def timeline(request: PageRequest) -> Response:
    page = request.paged(lambda limit, skip: request.memories.log(None, limit, skip))
    activity = request.until_changed("activity", lambda: request.memories.activity(_CHART_DAYS))
    return request.show("history.html", page=page, activity=activity)


def undo(request: PageRequest) -> Response:
    if not (commit := request.form.get("commit")):
        raise InvalidError("Say which change to undo.")
    for subject in request.memories.undo(commit=commit):
        request.say(f"Undid “{subject}”")
    return request.go_back()


def _with_completion(request: PageRequest, typed: str) -> str:
    """Add the completion. The last word stays, as it may be a whole one that matches by meaning."""
    completed = request.memories.recall.completed(typed)
    return typed if completed == typed else f"{typed} {completed.split()[-1]}"


def _filter(request: PageRequest, filters: Mapping[str, str]) -> Filter:
    def listed(name: str) -> tuple[str, ...]:
        return (filters[name],) if name in filters else ()

    stale = None
    if "stale" in filters:
        found = request.until_changed("stale", request.memories.recall.stale)
        stale = tuple(entry.memory.id for entry in found)
    return Filter(
        types=listed("type"),
        tags=listed("tag"),
        scopes=listed("scope"),
        author=filters.get("author"),
        pinned=True if "pinned" in filters else None,
        statuses=() if filters.get("status") == _ANY else listed("status"),
        everything="status" in filters,
        ids=stale,
        unused="unused" in filters,
    )


def _stale(request: PageRequest, memories: Sequence[Memory]) -> dict[str, str | None]:
    active = [memory for memory in memories if memory.is_active]
    found = request.memories.recall.stale(active, _STALENESS_SECONDS)
    return {stale.memory.id: stale.reason for stale in found}


def _facets(stats: Stats) -> list[tuple[str, list[_Choice]]]:
    def choices(name: str, counts: Mapping[str, int]) -> list[_Choice]:
        most = islice(counts.items(), _MOST_CHOICES)
        return [_Choice(name, value, value, number) for value, number in most]

    retired = {status: n for status, n in stats.by_status.items() if status != "active"}
    shortcuts = [
        _Choice("pinned", "yes", "pinned", stats.pinned),
        _Choice("stale", "yes", "possibly stale", None),
        _Choice("unused", "yes", "unused here", None),
        *choices("status", retired),
        _Choice("status", _ANY, "any status or branch", sum(stats.by_status.values())),
    ]
    return [
        ("Show", shortcuts),
        ("Type", choices("type", stats.by_type)),
        ("Scope", choices("scope", stats.by_scope)),
        ("Author", choices("author", stats.by_author)),
        ("Tag", choices("tag", stats.by_tag)),
    ]
