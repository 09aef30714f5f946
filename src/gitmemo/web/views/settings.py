"""These views show and save the settings, and run a sync."""

import os
from typing import Any

from starlette.responses import Response

from gitmemo import SETTINGS, TEAM_SETTINGS, variable_of
from gitmemo.errors import GitmemoError
from gitmemo.model.text import clean, plural, printable
from gitmemo.web.request import PageRequest
from gitmemo.web.state import Flash

# No setting that names a program or an address is offered here.
_GROUPS = {
    "Sync": ("sync.auto",),
    "Dream": ("dream.auto", "dream.hours", "dream.sessions"),
    "Capture": ("capture.auto", "capture.minutes", "capture_guidance"),
}


def show(request: PageRequest) -> Response:
    return request.show(
        "settings.html",
        remotes=request.memories.team.states(),
        groups=_GROUPS,
        values=_values(request),
        meanings=TEAM_SETTINGS | {name: setting.meaning for name, setting in SETTINGS.items()},
        overrides={n: variable_of(n) for n in SETTINGS if os.environ.get(variable_of(n))},
    )


def save(request: PageRequest) -> Response:
    """Save only what the user changed, so that an old page does not undo a teammate's setting."""
    saved = 0
    for name in _values(request):
        was, value = request.form.get(f"was:{name}"), clean(request.form.get(name, ""))
        if was is None or value == clean(printable(was)):
            continue
        try:
            request.memories.configure(name, value or None)
            saved += 1
        except GitmemoError as error:
            request.state.say(Flash("error", str(error), typed=value))
    request.say(f"Saved {plural(saved, 'setting')}." if saved else "Nothing was changed.")
    return request.go_back()


def sync(request: PageRequest) -> Response:
    team = request.memories.team
    request.state.cache.clear()  # The sidebar has news even if the sync fails.
    results = team.sync()
    received = plural(sum(len(result.received) for result in results), "change")
    sent = plural(sum(result.sent for result in results), "commit")
    request.say(f"Synced: received {received}, sent {sent}.")
    for announcement in request.memories.take_news():
        request.say(announcement, "warning")
    return request.go_back()


def _values(request: PageRequest) -> dict[str, Any]:
    offered = {name for group in _GROUPS.values() for name in group}
    return {
        name: value
        for name, value in request.memories.settings().items()
        if name in offered or name.startswith("retention.")
    }
