"""Adding, editing, pinning, forgetting, restoring and purging."""

from collections.abc import Mapping, Sequence

from starlette.responses import Response

from gitmemo.errors import GitmemoError, SecretError
from gitmemo.model.memory import Memory
from gitmemo.model.text import one_line
from gitmemo.web import form
from gitmemo.web.visit import Visit

_BLANK = dict.fromkeys(form.values_of(Memory("", "")), "")


def new(visit: Visit) -> Response:
    return _editor(visit, None, _BLANK | {"type": "fact"})


def create(visit: Visit) -> Response:
    values = form.submitted(visit.form, _BLANK)
    fields = {"text": ""} | form.changes(values, _BLANK)
    try:
        memory = visit.memories.remember(allow_secret="allow_secret" in visit.form, **fields)
    except GitmemoError as error:
        return _editor(visit, None, values, error)
    visit.say("Remembered.")
    return visit.go(f"/memories/{memory.id}")


def edit(visit: Visit) -> Response:
    memory = visit.memory
    return _editor(visit, memory, form.values_of(memory))


def save(visit: Visit) -> Response:
    base = form.thawed(visit.form.get("base", ""))
    shown = form.values_of(base)
    values = form.submitted(visit.form, shown)
    changed = form.changes(values, shown)
    try:
        current = visit.memory
        merged, clashes = form.rebased(base, current, changed)
        if clashes:
            return _editor(visit, current, merged, clashes=clashes)
        allowed = "allow_secret" in visit.form
        saved = visit.memories.edit(current.id, based_on=base, allow_secret=allowed, **changed)
    except GitmemoError as error:
        return _editor(visit, base, values, error)
    if saved == current:
        visit.say("Nothing was changed.")
    elif saved.is_active and not current.is_active:
        visit.say(f"It was {current.status} meanwhile. Your edit brings it back.", "warning")
    elif form.values_of(current) != shown:
        visit.say("Saved. It had changed meanwhile, and both changes are kept.")
    else:
        visit.say("Saved.")
    return visit.go(f"/memories/{saved.id}")


def pin(visit: Visit) -> Response:
    return _done(visit, "Pinned", visit.memories.pin(visit.memory.id))


def unpin(visit: Visit) -> Response:
    return _done(visit, "Unpinned", visit.memories.unpin(visit.memory.id))


def forget(visit: Visit) -> Response:
    [memory] = visit.memories.forget(visit.memory)
    return _done(visit, "Forgot", memory, ("Restore", f"/memories/{memory.id}/restore"))


def restore(visit: Visit) -> Response:
    return _done(visit, "Restored", visit.memories.restore(visit.memory)[0])


def confirm(visit: Visit) -> Response:
    return _done(visit, "Confirmed", visit.memories.recall.confirm(visit.memory.id))


def warn_of_purge(visit: Visit) -> Response:
    memory = visit.memory
    warning = visit.memories.team.plan_purge(memory.id).warning
    return visit.show("purge.html", memory=memory, warning=warning)


def purge(visit: Visit) -> Response:
    memory = visit.memory
    if visit.form.get("id", "").strip().lower() != memory.id:
        raise GitmemoError("That is not this memory's id, so nothing was purged.")
    plan = visit.memories.team.plan_purge(memory.id)
    if visit.form.get("warning") != plan.warning:
        raise GitmemoError("What a purge would erase has changed.", "Read the warning again.")
    visit.memories.purge(plan)
    visit.site.answers.clear()
    done = "Redacted the secret in" if plan.only_secrets else "Purged"
    visit.say(f"{done} {', '.join(plan.ids)}")
    return visit.go("/")


def _done(
    visit: Visit, verb: str, memory: Memory, way_back: tuple[str, str] | None = None
) -> Response:
    visit.say(f"{verb} “{one_line(memory.title or memory.text, 60)}”", way_back=way_back)
    return visit.go_back()


def _editor(
    visit: Visit,
    base: Memory | None,
    values: Mapping[str, str],
    error: GitmemoError | None = None,
    clashes: Sequence[form.Clash] = (),
) -> Response:
    """After a refusal it comes back with all that was typed."""
    workspace = visit.memories.workspace
    return visit.show(
        "editor.html",
        409 if clashes else 400 if error else 200,
        base=base,
        frozen=base and form.frozen(base),
        values=values,
        error=error,
        is_secret=isinstance(error, SecretError),
        clashes=clashes,
        types=(workspace.project_store or workspace.personal_store).settings.all_types,
    )
