"""These views show a dream's plan, with a choice on each line, and apply it."""

from collections.abc import Iterable, Sequence

from starlette.responses import Response

from gitmemo import Decision, Merge, Plan, Prune, Review
from gitmemo.errors import ChangedError, GitmemoError
from gitmemo.model.text import plural
from gitmemo.web.forms import fingerprint
from gitmemo.web.request import PageRequest
from gitmemo.web.sidebar import likely_lines

_SKIP, _LATER = "skip", "later"


def plan(request: PageRequest) -> Response:
    """After a refusal, the page comes back with the choices that were sent."""
    waiting, view = request.plan(related=_is_of_related(request)), request.query.get("show")
    lines: Sequence[Merge | Prune | Review] = likely_lines(waiting)
    if view == "skipped":
        names = set(map(_name, waiting.lines))
        lines = [line for line in _shown(request).lines if _name(line) not in names]
    elif view == "related":
        lines = [review for review in waiting.reviews if review.kind == "related"]
    elif view:
        lines = waiting.contradictions
    return request.show(
        "dream.html",
        plan=waiting,
        lines=lines,
        page=request.page_of(lines),
        name_of=_name,
        whole=_whole(waiting),
    )


def apply(request: PageRequest) -> Response:
    try:
        _apply(request, _shown(request))
    except GitmemoError as error:
        request.complain(error)
        return plan(request)
    return request.go(f"/inbox/dream{request.link(page=request.query.get('page'))}".rstrip("?"))


def _apply(request: PageRequest, shown: Plan) -> None:
    chosen, decisions, skipped = _choices(request, shown)
    if chosen.lines or decisions:
        outcome = request.memories.dreams.apply(chosen, decisions)
        request.say(f"Applied {outcome.summary}.")
        for sentence in outcome.skipped:
            request.say(sentence, "warning")
    elif not skipped:
        request.say("Nothing was changed.")
    if skipped:
        request.memories.dreams.skip(skipped)
        request.say(f"Skipped {plural(len(skipped), 'line')}.")


def _shown(request: PageRequest) -> Plan:
    return request.plan(request.query.get("show") == "skipped", _is_of_related(request))


def _is_of_related(request: PageRequest) -> bool:
    """Loosely related pairs are most of a large plan, so they are found only when asked for."""
    return "related" in request.query


def _choices(
    request: PageRequest, shown: Plan
) -> tuple[Plan, list[Decision], list[Merge | Prune | Review]]:
    """Return the merges and prunes to make, the decisions, and the lines to skip."""
    form, lines = request.form, {_name(line): line for line in shown.lines}
    answers = {n: value for n, value in form.items() if n.startswith("line-") and value != _LATER}
    is_for_all = "whole" in form
    if answers.keys() - lines.keys() or (is_for_all and form["whole"] != _whole(shown)):
        raise ChangedError("The plan changed meanwhile, so nothing was applied.")
    merges, prunes, decisions, skipped = [], [], [], []
    for name, line in lines.items():
        answer = answers.get(name)
        if answer == _SKIP:
            skipped.append(line)
        elif isinstance(line, Review):
            if answer:
                decisions.append(_decision(line, answer, form.get(f"text-{name}", "")))
        elif isinstance(line, Merge) and (answer or is_for_all):
            merges.append(line)
        elif isinstance(line, Prune) and (answer or is_for_all):
            prunes.append(line)
    return Plan(merges, (), prunes), decisions, skipped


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
