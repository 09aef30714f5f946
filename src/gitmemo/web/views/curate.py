"""These views add, edit, pin, confirm, forget, restore, withdraw and purge a memory."""

from collections.abc import Mapping, Sequence
from typing import Any

from starlette.responses import Response

from gitmemo.errors import ChangedError, GitmemoError, PinnedError, SecretError
from gitmemo.model.memory import Memory
from gitmemo.model.text import one_line
from gitmemo.web import forms
from gitmemo.web.request import PageRequest

_BLANK = dict.fromkeys(forms.values_of(Memory("", "")), "")


def new(request: PageRequest) -> Response:
    return _editor(request, None, _BLANK | {"type": "fact"})


def create(request: PageRequest) -> Response:
    values = forms.submitted(request.form, _BLANK)
    fields: dict[str, Any] = {"text": ""} | forms.changes(values, _BLANK)
    try:
        memory = request.memories.remember(allow_secret="allow_secret" in request.form, **fields)
    except GitmemoError as error:
        return _editor(request, None, values, error)
    request.say("Remembered.")
    return request.go(f"/memories/{memory.id}")


def edit(request: PageRequest) -> Response:
    memory = request.memory
    return _editor(request, memory, forms.values_of(memory))


def save(request: PageRequest) -> Response:
    base = forms.thawed(request.form.get("base", ""))
    shown = forms.values_of(base)
    values = forms.submitted(request.form, shown)
    changed = forms.changes(values, shown)
    try:
        current = request.memory
        merged, clashes = forms.rebased(base, current, changed)
        if clashes:
            return _editor(request, current, merged, clashes=clashes)
        allowed = "allow_secret" in request.form
        saved = request.memories.edit(current.id, based_on=base, allow_secret=allowed, **changed)
    except GitmemoError as error:
        return _editor(request, base, values, error)
    if saved == current:
        request.say("Nothing was changed.")
    elif saved.is_active and not current.is_active:
        request.say(f"It was {current.status} meanwhile. Your edit brings it back.", "warning")
    elif forms.values_of(current) != shown:
        request.say("Saved. It had changed meanwhile, and both changes are kept.")
    else:
        request.say("Saved.")
    return request.go(_way_back(request) or f"/memories/{saved.id}")


def pin(request: PageRequest) -> Response:
    with request.as_shown() as memory:
        return _done(request, "Pinned", request.memories.pin(memory.id))


def unpin(request: PageRequest) -> Response:
    with request.as_shown() as memory:
        return _done(request, "Unpinned", request.memories.unpin(memory.id))


def forget(request: PageRequest) -> Response:
    with request.as_shown() as memory:
        request.memories.forget(memory.id)
    return _done(request, "Forgot", memory, ("Restore", f"/memories/{memory.id}/restore"))


def restore(request: PageRequest) -> Response:
    with request.as_shown() as memory:
        request.memories.restore(memory.id)
    return request.go_back() if memory.is_active else _done(request, "Restored", memory)


def confirm(request: PageRequest) -> Response:
    recall = request.memories.recall
    with request.as_shown() as memory:
        request.check_seen(recall.evidence(memory), "code")
        return _done(request, "Confirmed", recall.confirm(memory.id))


def withdraw(request: PageRequest) -> Response:
    team = request.memories.team
    try:
        team.sync(push=False)  # The request may have been merged since.
        with request.as_shown() as memory:
            team.withdraw(memory.id)
    finally:
        team.sync_in_background()  # Only a push brings the request and its count up to date.
        request.expire("remotes")
    return _done(request, "Withdrew", memory)


def warn_of_purge(request: PageRequest) -> Response:
    memory = request.memory
    try:
        warning = request.memories.plan_purge(memory.id).warning
    except PinnedError as error:
        request.complain(error)
        return request.go(f"/memories/{memory.id}")
    return request.show("purge.html", memory=memory, warning=warning)


def purge(request: PageRequest) -> Response:
    memory = request.memory
    if request.form.get("id", "").strip().lower() != memory.id:
        raise GitmemoError("That is not this memory's id, so nothing was purged.")
    plan = request.memories.plan_purge(memory.id)
    if request.form.get("seen") != forms.fingerprint([memory, plan.warning]):
        raise ChangedError("What a purge would erase has changed.", "Read the warning again.")
    request.memories.purge(plan)
    request.state.cache.clear()
    done = "Redacted the secret in" if plan.only_secrets else "Purged"
    request.say(f"{done} {', '.join(plan.ids)}")
    return request.go("/")


def _way_back(request: PageRequest) -> str | None:
    """Return the page from which the editor was opened, with its filters."""
    back = request.form.get("back", "") if request.form else request.came_from
    return back if back and back.startswith("/") else None


def _done(
    request: PageRequest, verb: str, memory: Memory, way_back: tuple[str, str] | None = None
) -> Response:
    request.say(f"{verb} “{one_line(memory.title or memory.text, 60)}”", way_back=way_back)
    return request.go_back()


def _editor(
    request: PageRequest,
    base: Memory | None,
    values: Mapping[str, str],
    error: GitmemoError | None = None,
    clashes: Sequence[forms.Clash] = (),
) -> Response:
    """Show the editor. After a refusal, it comes back with all that was typed."""
    status = 200
    if clashes:
        status = 409
    elif error:
        status = 400
    return request.show(
        "editor.html",
        status,
        base=base,
        frozen=forms.frozen(base) if base else None,
        values=values,
        error=error,
        is_secret=isinstance(error, SecretError),
        clashes=clashes,
        types=request.memories.types(),
        back=_way_back(request),
        default_scope=request.memories.settings()["default_scope"],
    )
