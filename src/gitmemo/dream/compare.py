"""Judges how two claims relate: in contradiction, similar, or neither."""

from typing import Literal, NamedTuple

from gitmemo.dream.claims import Claim, contrast
from gitmemo.dream.contradictions import find_contradiction, other_command

_MIN_OVERLAP = 0.3
_SIMILAR = 0.7


class Finding(NamedTuple):
    """`score` orders findings from likely to doubtful."""

    kind: Literal["similar", "contradiction"]
    reason: str
    score: float


def compare(first: Claim, second: Claim, nearness: float = 0) -> Finding | None:
    """`nearness`, from 0 to 1, is how close their vectors are, where that is known."""
    shared = len(first.terms & second.terms)
    overlap = 2 * shared / (len(first.terms) + len(second.terms) or 1)
    if overlap < _MIN_OVERLAP:
        return None
    closeness = max(overlap, nearness)
    same_command = bool(first.command) and first.command == second.command
    weight = 1 if same_command else _code_agreement(first, second)
    if not weight:
        reason = other_command(first, second)
        return Finding("contradiction", reason, closeness / 2) if reason else None
    if reason := find_contradiction(first, second, closeness):
        return Finding("contradiction", reason, weight * closeness)
    if same_command:
        closeness = (1 + closeness) / 2
    if closeness < _SIMILAR:
        return None
    if first.values != second.values:
        weight *= 0.7
    return Finding("similar", _difference(first, second), weight * closeness)


def is_variant(first: Claim, second: Claim) -> bool:
    """Whether they are one sentence filled in with different values."""
    return (
        first.values != second.values
        and len(first.words) == len(second.words)
        and 2 * len(first.terms & second.terms) >= len(first.terms)
    )


def _code_agreement(first: Claim, second: Claim) -> float:
    """How far the code that they quote lets them be about one thing, from 0 to 1.

    Other words about other code are two entries of a manual, however alike they read.
    """
    if not (first.code and second.code):
        return 1
    same_prose = first.prose == second.prose
    if first.code == second.code:
        return 0.8 if same_prose else 0.7
    if first.code < second.code or second.code < first.code:
        return 0.8 if same_prose else 0.5
    differing = first.code ^ second.code
    if len(differing) > 2:
        return 0
    return 0.6 if same_prose or differing <= first.values | second.values else 0


def _difference(first: Claim, second: Claim) -> str:
    ours, theirs = first.terms - second.terms, second.terms - first.terms
    if ours and theirs:
        return f"nearly the same, but for {contrast(first, ours, second, theirs)}"
    if ours or theirs:
        return f"one adds {first.quote(ours) if ours else second.quote(theirs)}"
    return "the same terms, put differently"
