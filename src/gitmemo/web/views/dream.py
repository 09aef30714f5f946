"""These views show a dream's plan, with a choice on each line, and apply it."""

from collections.abc import Iterable

from starlette.responses import Response

from gitmemo import Decision, Merge, Plan, Prune, Review
from gitmemo.errors import GitmemoError
from gitmemo.model.text import plural
from gitmemo.web.forms import fingerprint
from gitmemo.web.request import PageRequest

_PLAN_SECONDS = 600
_SKIP, _LATER = "skip", "later"


def plan(request: PageRequest) -> Response:
    found = _plan(request)
    if "skipped" not in request.query:
        found = request.memories.dreams.without_skipped(found)
    lines: list[Merge | Prune | Review] = [*found.merges, *found.prunes, *found.reviews]
    page = request.page_of(lines)
    return request.show("dream.html", plan=found, page=page, name_of=_name, whole=_whole(found))


def apply(request: PageRequest) -> Response:
    found = _plan(request)
    skipped = [review for review in found.reviews if request.form.get(_name(review)) == _SKIP]
    request.memories.dreams.skip(skipped)
    if "whole" not in request.form:
        found, decisions = _chosen(request, found)
    elif request.form["whole"] == _whole(found):
        decisions = []
    else:
        raise GitmemoError("The plan changed meanwhile, so nothing was applied.")
    if found.merges or found.prunes or decisions:
        outcome = request.memories.dreams.apply(found, decisions)
        request.say(f"Applied {outcome.summary}.")
        for sentence in outcome.skipped:
            request.say(sentence, "warning")
    elif not skipped:
        request.say("Nothing was changed.")
    if skipped:
        request.say(f"Skipped {plural(len(skipped), 'review')}.")
    return request.go("/inbox/dream")


def _plan(request: PageRequest) -> Plan:
    """A skip changes no memory, so the plan that is kept has the skipped reviews too."""
    dreams = request.memories.dreams
    return request.until_changed("plan", lambda: dreams.plan(skipped=True), _PLAN_SECONDS)


def _chosen(request: PageRequest, found: Plan) -> tuple[Plan, list[Decision]]:
    lines = {name: value for name, value in request.form.items() if name.startswith("line-")}
    answers = {name: value for name, value in lines.items() if value not in (_SKIP, _LATER)}
    merges = [merge for merge in found.merges if answers.pop(_name(merge), None)]
    prunes = [prune for prune in found.prunes if answers.pop(_name(prune), None)]
    decisions = [
        _decision(review, answer, request.form.get(f"text-{_name(review)}", ""))
        for review in found.reviews
        if answers and (answer := answers.pop(_name(review), None))
    ]
    if answers:
        request.say(f"Skipped {plural(len(answers), 'line')} that changed meanwhile.", "warning")
    return Plan(merges, (), prunes), decisions


def _decision(review: Review, answer: str, text: str) -> Decision:
    """Read a decision from the form. `answer` is "rewrite", "none", or the ids to keep."""
    if answer == "rewrite":
        return Decision(review, text=text)
    return Decision(review, () if answer == "none" else tuple(answer.split()))


def _name(line: Merge | Prune | Review) -> str:
    """Name a line's form field. The name holds only while its memories stay as they were shown."""
    return f"line-{type(line).__name__}-{fingerprint(line.memories)}"


def _whole(found: Plan) -> str:
    lines: Iterable[Merge | Prune] = [*found.merges, *found.prunes]
    return fingerprint([memory for line in lines for memory in line.memories])
