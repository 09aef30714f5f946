"""These views show and settle what waits for a person: disputes, and the proposals in the inbox."""

from starlette.responses import Response

from gitmemo.errors import ChangedError, GitmemoError
from gitmemo.model.fields import whole_number
from gitmemo.web.forms import fingerprint
from gitmemo.web.request import PageRequest


def first_waiting(request: PageRequest) -> Response:
    """The inbox opens on the first tab that has something."""
    waiting = request.sidebar
    tabs = {"disputes": waiting.disputes, "proposals": waiting.proposals, "dream": waiting.dream}
    return request.go("/inbox/" + next((tab for tab in tabs if tabs[tab] != 0), "disputes"))


def disputes(request: PageRequest) -> Response:
    return request.show("disputes.html", page=request.page_of(request.disputes))


def resolve(request: PageRequest) -> Response:
    team, sent = request.memories.team, request.form
    shown = (found for found in team.conflicts() if fingerprint(found.memories) == sent.get("seen"))
    if (dispute := next(shown, None)) is None:
        raise ChangedError("That dispute changed meanwhile, so nothing was settled.")
    keep = whole_number(sent["keep"]) if "keep" in sent else None
    team.resolve(dispute, keep, "both" in sent, sent.get("text"))
    request.say("Settled.")
    return request.go_back()


def proposals(request: PageRequest) -> Response:
    return request.show("proposals.html", page=request.page_of(request.memories.inbox.proposals()))


def promote(request: PageRequest) -> Response:
    proposal = request.memories.inbox.get(request.named)
    request.check_seen(proposal.concerned)
    [outcome] = request.memories.inbox.promote_all([proposal])
    if isinstance(outcome, GitmemoError):
        raise outcome
    request.say("Promoted.")
    return request.go_back()


def keep(request: PageRequest) -> Response:
    with request.as_shown() as memory:
        kept = request.memories.inbox.keep(memory.id)
    request.say("Kept as yours alone." if kept.is_active else "Dropped.")
    return request.go_back()


def drop(request: PageRequest) -> Response:
    with request.as_shown() as memory:
        request.memories.inbox.drop(memory.id)
    request.say("Dropped.", way_back=("Restore", f"/memories/{memory.id}/restore"))
    return request.go_back()
