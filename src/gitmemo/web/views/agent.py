"""This view shows what an agent is told."""

from starlette.responses import Response

from gitmemo import BUDGET
from gitmemo.errors import InvalidError
from gitmemo.model.fields import whole_number
from gitmemo.web.request import PageRequest


def context(request: PageRequest) -> Response:
    asked = {name: request.query.get(name, "") for name in ("prompt", "file", "budget")}
    try:
        budget = whole_number(asked["budget"] or BUDGET)
        found = request.memories.context(
            asked["prompt"].replace("\r\n", "\n") or None,
            budget=budget,
            paths=[asked["file"]] if asked["file"] else [],
            explain=True,
        )
    except InvalidError as error:  # A budget is too small while it is still being typed.
        return request.show("agent.html", asked=asked, usual=BUDGET, error=error)
    return request.show(
        "agent.html",
        asked=asked,
        usual=BUDGET,
        error=None,
        context=found,
        budget=budget,
        uses=request.memories.recall.uses_of([*found.standing, *found.recalled, *found.listed]),
        used=len(found.text.encode(errors="replace")),
    )
