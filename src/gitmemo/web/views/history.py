"""The project's timeline, and undo."""

from starlette.responses import Response

from gitmemo.errors import InvalidError
from gitmemo.web.visit import Visit

_CHART_DAYS = 60


def timeline(visit: Visit) -> Response:
    page = visit.paged(lambda limit, skip: visit.memories.log(None, limit, skip))
    activity = visit.until_changed("activity", lambda: visit.memories.activity(_CHART_DAYS))
    return visit.show("history.html", page=page, activity=activity)


def undo(visit: Visit) -> Response:
    if not (commit := visit.form.get("commit")):
        raise InvalidError("Say which change to undo.")
    for subject in visit.memories.undo(commit=commit):
        visit.say(f"Undid “{subject}”")
    return visit.go_back()
