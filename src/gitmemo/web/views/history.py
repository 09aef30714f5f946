"""The project's timeline, and undo."""

from starlette.responses import Response

from gitmemo.errors import InvalidError
from gitmemo.web.request import PageRequest

_CHART_DAYS = 60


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
