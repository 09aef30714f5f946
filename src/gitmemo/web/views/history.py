"""These views show the history, and undo the user's own changes."""

from collections.abc import Mapping
from functools import partial

from starlette.responses import Response

from gitmemo import LogFilter
from gitmemo.errors import InvalidError
from gitmemo.model.fields import whole_number
from gitmemo.web.request import PageRequest

_FILTERS = ("author", "by", "operation", "since", "until", "new")
_BY_AGENT = {"agents": True, "people": False}
_CHART_DAYS = 60
_CHANGES_AT_ONCE = 50


def timeline(request: PageRequest) -> Response:
    memories = request.memories
    filters = {name: value for name in _FILTERS if (value := request.query.get(name))}
    chosen = _filter(filters)
    everything = request.until_changed("activity", lambda: memories.activity(_CHART_DAYS))
    show = partial(request.show, "history.html", filters=filters, choices=everything)
    try:
        page = request.paged(lambda limit, skip: memories.log(None, limit, skip, chosen))
    except InvalidError as error:  # A year is no date while it is still being typed.
        return show(error=error)
    activity = memories.activity(_CHART_DAYS, chosen) if filters else everything
    return show(error=None, page=page, activity=activity)


def entry(request: PageRequest) -> Response:
    """Show more of one commit's changes. A script moves them into the row that asked."""
    last = max(1, whole_number(request.query.get("last") or _CHANGES_AT_ONCE))
    found = request.memories.log_entry(request.named, last, _CHANGES_AT_ONCE)
    return request.show("commit.html", entry=found)


def undo(request: PageRequest) -> Response:
    if not (commit := request.form.get("commit")):
        raise InvalidError("Say which change to undo.")
    for subject in request.memories.undo(commit=commit):
        request.say(f"Undid “{subject}”")
    return request.go_back()


def _filter(filters: Mapping[str, str]) -> LogFilter:
    return LogFilter(
        author=filters.get("author"),
        by_agent=_BY_AGENT.get(filters.get("by", "")),
        operation=filters.get("operation"),
        since=filters.get("since"),
        until=filters.get("until"),
        new="new" in filters,
    )
