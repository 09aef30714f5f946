"""Dream's plan, with a choice on each line."""

from collections.abc import Iterable

from starlette.responses import Response

from gitmemo.dream.proposals import Decision, Merge, Plan, Prune, Review
from gitmemo.errors import GitmemoError
from gitmemo.model.text import count
from gitmemo.web.form import fingerprint
from gitmemo.web.visit import Visit

_PLAN_SECONDS = 600
_SKIP = "skip"


def plan(visit: Visit) -> Response:
    found = _plan(visit)
    lines: list[Merge | Prune | Review] = [*found.merges, *found.prunes, *found.reviews]
    page = visit.page_of(lines)
    return visit.show("dream.html", plan=found, page=page, name_of=_name, whole=_whole(found))


def apply(visit: Visit) -> Response:
    found = _plan(visit)
    if "whole" not in visit.form:
        found, decisions = _chosen(visit, found)
    elif visit.form["whole"] == _whole(found):
        decisions = []
    else:
        raise GitmemoError("The plan changed meanwhile, so nothing was applied.")
    if found.merges or found.prunes or decisions:
        outcome = visit.memories.dreams.apply(found, decisions)
        visit.say(f"Applied {outcome.summary}.")
        for sentence in outcome.skipped:
            visit.say(sentence, "warning")
    else:
        visit.say("Nothing was changed.")
    return visit.go("/inbox/dream")


def _plan(visit: Visit) -> Plan:
    return visit.until_changed("plan", visit.memories.dreams.plan, _PLAN_SECONDS)


def _chosen(visit: Visit, found: Plan) -> tuple[Plan, list[Decision]]:
    answers = {n: v for n, v in visit.form.items() if n.startswith("line-") and v != _SKIP}
    merges = [merge for merge in found.merges if answers.pop(_name(merge), None)]
    prunes = [prune for prune in found.prunes if answers.pop(_name(prune), None)]
    decisions = [
        _decision(review, answer, visit.form.get(f"text-{_name(review)}", ""))
        for review in found.reviews
        if answers and (answer := answers.pop(_name(review), None))
    ]
    if answers:
        visit.say(f"Skipped {count(len(answers), 'line')} that changed meanwhile.", "warning")
    return Plan(merges, (), prunes), decisions


def _decision(review: Review, answer: str, text: str) -> Decision:
    """`answer` is "rewrite", or the ids to keep."""
    if answer == "rewrite":
        return Decision(review, text=text)
    return Decision(review, () if answer == "none" else tuple(answer.split()))


def _name(line: Merge | Prune | Review) -> str:
    """It holds only while the line's memories stay as they were shown."""
    return f"line-{type(line).__name__}-{fingerprint(line.memories)}"


def _whole(found: Plan) -> str:
    lines: Iterable[Merge | Prune] = [*found.merges, *found.prunes]
    return fingerprint([memory for line in lines for memory in line.memories])
