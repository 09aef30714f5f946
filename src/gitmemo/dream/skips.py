"""A review that was skipped on this machine stays away until one of its memories changes."""

from collections.abc import Iterable
from hashlib import blake2b
from itertools import combinations

from gitmemo.dream.plan import Plan, Review
from gitmemo.model.memory import Memory
from gitmemo.state import DREAM_SKIPS, LocalState

_MOST_KEPT = 50_000


def note_skipped(state: LocalState, reviews: Iterable[Review]) -> None:
    if marks := [mark for review in reviews for mark in _marks(review)]:
        kept = list(dict.fromkeys([*_noted(state), *marks]))
        state.write(DREAM_SKIPS, kept[-_MOST_KEPT:])


def without_skipped(state: LocalState, plan: Plan) -> Plan:
    if not (noted := set(_noted(state))):
        return plan
    reviews = [review for review in plan.reviews if not noted.issuperset(_marks(review))]
    return plan._replace(reviews=reviews, skipped=plan.skipped + len(plan.reviews) - len(reviews))


def _noted(state: LocalState) -> list[str]:
    marks = state.read(DREAM_SKIPS)
    return list(map(str, marks)) if isinstance(marks, list) else []


def _marks(review: Review) -> list[str]:
    """Return a digest for each pair, since a later plan may group the same memories otherwise."""
    versions = sorted(map(_version, review.memories))
    pairs = map("".join, combinations(versions, 2)) if len(versions) > 1 else versions
    return [blake2b(pair.encode(errors="replace"), digest_size=8).hexdigest() for pair in pairs]


def _version(memory: Memory) -> str:
    """Deciding another review of a memory changes these fields, but not what it says."""
    fields = memory._replace(updated=None, resolved=(), distinct_from=(), extra={})._asdict()
    return repr([(name, value) for name, value in fields.items() if value])
