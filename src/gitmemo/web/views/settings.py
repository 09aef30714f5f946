"""These views show and save the settings, and run a sync."""

import os
from collections.abc import Mapping
from typing import Any

from starlette.responses import Response

from gitmemo import SETTINGS, TEAM_SETTINGS, variable_of
from gitmemo.errors import GitmemoError
from gitmemo.model.text import clean, plural, printable
from gitmemo.web.request import PageRequest, advice_on

# No setting that names a program or an address is offered here.
_GROUPS = {
    "Sync": ("sync.auto",),
    "Dream": ("dream.auto", "dream.hours", "dream.sessions"),
    "Capture": ("capture.auto", "capture.minutes", "capture_guidance"),
}


def show(request: PageRequest, refused: Mapping[str, str] = {}) -> Response:
    """Show the settings. One that was `refused` has what was typed, and the reason."""
    return request.show(
        "settings.html",
        400 if refused else 200,
        refused=refused,
        remotes=request.memories.team.states(),
        groups=_GROUPS,
        values=_values(request),
        meanings=TEAM_SETTINGS | {name: setting.meaning for name, setting in SETTINGS.items()},
        overrides={n: variable_of(n) for n in SETTINGS if os.environ.get(variable_of(n))},
    )


def save(request: PageRequest) -> Response:
    """Save only what the user changed, so that an old page does not undo a teammate's setting."""
    saved, refused = 0, {}
    for name in _values(request):
        was, value = request.form.get(f"was:{name}"), clean(request.form.get(name, ""))
        if was is None or value == clean(printable(was)):
            continue
        try:
            request.memories.configure(name, value or None)
            saved += 1
        except GitmemoError as error:
            refused[name] = advice_on(error)
    if saved or not refused:
        request.say(f"Saved {plural(saved, 'setting')}." if saved else "Nothing was changed.")
    return show(request, refused) if refused else request.go("/settings")


def sync(request: PageRequest) -> Response:
    try:
        results = request.memories.team.sync()
    finally:
        request.expire("remotes", "news")  # The sidebar changes even if the sync fails.
    received = plural(sum(len(result.received) for result in results), "change")
    sent = plural(sum(result.sent for result in results), "commit")
    is_reviewed = any(result.pull_request for result in results)
    request.say(f"Synced: received {received}{'' if is_reviewed else f', sent {sent}'}.")
    for result in results:
        if result.pull_request:
            request.say(result.pull_request.description, "warning")
    if announcements := request.memories.news().announcements:
        changes = plural(len(announcements), "change")
        request.say(f"What’s new has {changes} to standing memories.", "warning")
    return request.go_back()


def _values(request: PageRequest) -> dict[str, Any]:
    offered = {name for group in _GROUPS.values() for name in group}
    return {
        name: value
        for name, value in request.memories.settings().items()
        if name in offered or name.startswith("retention.")
    }
