"""A language model can advise on reviews. It only suggests: nothing here changes a memory."""

import json
import re
from collections.abc import Sequence
from typing import Any

from gitmemo.dream.apply import check_decision
from gitmemo.dream.plan import Advice, Decision, Review
from gitmemo.environment import shipped_text
from gitmemo.errors import GitmemoError, ModelError
from gitmemo.llm import LanguageModel
from gitmemo.model import secrets
from gitmemo.model.text import one_line
from gitmemo.recall.terms import is_minor, terms
from gitmemo.store.workspace import Workspace

_MOST_REVIEWS = 40
_REVIEWS_A_CALL = 10
_LONGEST_TEXT = 2_000
_PARTICULAR = r"(?i)`[^`]*`|\w*\d\w*|\b(?:true|false)\b"


def advise(workspace: Workspace, model: LanguageModel, reviews: Sequence[Review]) -> list[Review]:
    """Return the reviews, with advice on the first ones. A model that fails ends the advice."""
    advised = list(reviews)
    asked = [at for at, review in enumerate(reviews) if _is_askable(review)][:_MOST_REVIEWS]
    for start in range(0, len(asked), _REVIEWS_A_CALL):
        batch = dict(enumerate(asked[start : start + _REVIEWS_A_CALL], 1))
        try:
            answers = _ask(model, {number: reviews[at] for number, at in batch.items()})
        except ModelError as error:
            workspace.warn(str(error))
            break
        for number, at in batch.items():
            advice = _checked(workspace, reviews[at], answers.get(str(number), {}))
            advised[at] = reviews[at]._replace(advice=advice)
            if advice is None:
                workspace.warn(
                    "Some of the model's advice was missing or unusable, and is left out."
                )
    return advised


def _is_askable(review: Review) -> bool:
    return review.kind != "stale" and all(len(m.text) <= _LONGEST_TEXT for m in review.memories)


def _ask(model: LanguageModel, reviews: dict[int, Review]) -> dict[str, dict[str, Any]]:
    shown = ("id", "title", "text", "pinned", "confidence", "created", "updated")
    material = [
        {
            "review": number,
            "memories": [
                {name: getattr(m, name) for name in shown} | {"stale": review.stale.get(m.id)}
                for m in review.memories
            ],
        }
        for number, review in reviews.items()
    ]
    answers = model.ask_json(
        shipped_text("templates/prompts/dream.md"),
        json.dumps(secrets.redact(material), ensure_ascii=False, indent=1),
    )
    listed = answers if isinstance(answers, list) else [answers]
    return {str(answer.get("review")): answer for answer in listed if isinstance(answer, dict)}


def _checked(workspace: Workspace, review: Review, answer: dict[str, Any]) -> Advice | None:
    verdict, keep, text = answer.get("verdict"), answer.get("keep"), answer.get("text")
    if verdict == "distinct":
        decision = Decision(review, review.ids)
    elif verdict not in ("duplicate", "contradiction"):
        return None
    elif isinstance(text, str) and text and not _invents_particulars(text, review):
        decision = Decision(review, text=text)
    elif keep in review.ids:
        decision = Decision(review, (keep,))
    else:
        return None
    try:
        check_decision(workspace, decision)
    except GitmemoError:
        return None
    return Advice(
        verdict, one_line(str(answer.get("reason") or ""), 200), decision.keep, decision.text
    )


def _invents_particulars(text: str, review: Review) -> bool:
    """Return whether a rewrite has a value or code that no memory has, or mostly other words."""
    known = {term for memory in review.memories for term in terms(memory.text)}
    particulars = terms(" ".join(re.findall(_PARTICULAR, text)))
    said = {term for term in terms(text) if not is_minor(term)}
    return not known.issuperset(particulars) or 2 * len(said & known) <= len(said)
