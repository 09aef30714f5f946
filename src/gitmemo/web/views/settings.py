"""Settings, and sync."""

import os
from typing import Any

from starlette.responses import Response

from gitmemo.errors import GitmemoError
from gitmemo.model.text import clean, count, printable
from gitmemo.store.settings import SETTINGS, variable_of
from gitmemo.store.team_settings import MEANINGS
from gitmemo.web.site import Message
from gitmemo.web.visit import Visit

# No setting that names a program or an address is offered here.
_GROUPS = {
    "Sync": ("sync.auto",),
    "Dream": ("dream.auto", "dream.hours", "dream.sessions"),
    "Capture": ("capture.auto", "capture.minutes", "capture_guidance"),
}


def show(visit: Visit) -> Response:
    return visit.show(
        "settings.html",
        remotes=visit.memories.team.states(),
        groups=_GROUPS,
        values=_values(visit),
        meanings=MEANINGS | {name: setting.meaning for name, setting in SETTINGS.items()},
        overrides={n: variable_of(n) for n in SETTINGS if os.environ.get(variable_of(n))},
    )


def save(visit: Visit) -> Response:
    """Only what the user changed, so that an old page does not take back a teammate's setting."""
    saved = 0
    for name in _values(visit):
        was, value = visit.form.get(f"was:{name}"), clean(visit.form.get(name, ""))
        if was is None or value == clean(printable(was)):
            continue
        try:
            visit.memories.configure(name, value or None)
            saved += 1
        except GitmemoError as error:
            visit.site.say(Message("error", str(error), typed=value))
    visit.say(f"Saved {count(saved, 'setting')}." if saved else "Nothing was changed.")
    return visit.go_back()


def sync(visit: Visit) -> Response:
    team = visit.memories.team
    visit.site.answers.clear()  # Also if it fails, the sidebar has news.
    results = team.sync()
    received = count(sum(len(result.received) for result in results), "change")
    sent = count(sum(result.sent for result in results), "commit")
    visit.say(f"Synced: received {received}, sent {sent}.")
    for announcement in team.announcements():
        visit.say(announcement, "warning")
    return visit.go_back()


def _values(visit: Visit) -> dict[str, Any]:
    offered = {name for group in _GROUPS.values() for name in group}
    return {
        name: value
        for name, value in visit.memories.settings().items()
        if name in offered or name.startswith("retention.")
    }
