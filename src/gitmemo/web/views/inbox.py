"""What waits for a person: disputes, and memories that an agent captured."""

from starlette.responses import Response

from gitmemo.agents import review
from gitmemo.errors import GitmemoError
from gitmemo.store.settings import whole_number
from gitmemo.web.form import fingerprint
from gitmemo.web.visit import Visit


def disputes(visit: Visit) -> Response:
    return visit.show("disputes.html", page=visit.page_of(visit.disputes))


def resolve(visit: Visit) -> Response:
    team, memory, sent = visit.memories.team, visit.memory, visit.form
    dispute = next((found for found in team.conflicts() if memory.id in found.ids), None)
    if dispute is None or fingerprint(dispute.memories) != sent.get("seen"):
        raise GitmemoError("That dispute changed meanwhile, so nothing was settled.")
    keep = whole_number(sent["keep"]) if "keep" in sent else None
    team.resolve(memory.id, keep, "both" in sent, sent.get("text"))
    visit.say("Settled.")
    return visit.go_back()


def captured(visit: Visit) -> Response:
    page = visit.page_of(review.pending(visit.memories))
    replaced = {memory.id: review.replaced_by(visit.memories, memory) for memory in page.items}
    return visit.show("captured.html", page=page, replaced=replaced)


def promote(visit: Visit) -> Response:
    memory = visit.memory
    if fingerprint([memory]) != visit.form.get("seen"):
        raise GitmemoError("That memory changed meanwhile, so it was not promoted.")
    review.promote(visit.memories, memory.id)
    visit.say("Promoted: it is now the team's.")
    return visit.go_back()


def keep(visit: Visit) -> Response:
    review.keep(visit.memories, visit.memory.id)
    visit.say("Kept as yours alone.")
    return visit.go_back()


def drop(visit: Visit) -> Response:
    memory = review.drop(visit.memories, visit.memory.id)
    visit.say("Dropped.", way_back=("Restore", f"/memories/{memory.id}/restore"))
    return visit.go_back()
