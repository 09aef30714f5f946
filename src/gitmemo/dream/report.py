"""A plan as plain text: a diff, with a reason for each line."""

from collections.abc import Iterator
from string import ascii_uppercase

from gitmemo.dream.proposals import Plan, Review
from gitmemo.model.memory import Memory
from gitmemo.model.text import count, one_line

_WIDTH = 160


def lines(plan: Plan, limit: int = 20) -> Iterator[str]:
    """Every merge and prune, and the first `limit` reviews."""
    for merge in plan.merges:
        yield f"Merge: {merge.reason}"
        yield _entry(" ", merge.memories[0])
        yield from (_entry("-", twin) for twin in merge.retired)
    for prune in plan.prunes:
        yield f"Prune: {prune.reason}"
        yield _entry("-", prune.memory)
    for review in plan.reviews[:limit]:
        yield from review_lines(review)
    if len(plan.reviews) > limit:
        yield f"… and {len(plan.reviews) - limit:,} less likely reviews."
    yield totals(plan)


def totals(plan: Plan) -> str:
    parts = [count(len(found), name[:-1]) for name, found in plan._asdict().items() if found]
    return f"{', '.join(parts)}." if parts else "Nothing to merge, review or prune."


def review_lines(review: Review, width: int = _WIDTH) -> Iterator[str]:
    yield f"Review, {review.kind}: {one_line(review.reason, 200)}"
    for letter, memory in zip(ascii_uppercase, review.memories, strict=False):
        notes = [
            "suggested" if letter == "A" and len(review.memories) > 1 else "",
            "pinned" if memory.pinned else "",
            memory.scope if memory.scope != "project" else "",
            f"confidence {memory.confidence:g}" if memory.confidence < 1 else "",
            one_line(memory.writer or ""),
            (memory.created or "")[:10],
        ]
        mark = letter if len(review.memories) > 1 else "?"
        yield f"{_entry(mark, memory, width)}  ({', '.join(filter(None, notes))})"
    if advice := review.advice:
        proposal = "replace them with" if advice.text else f"keep {', '.join(advice.keep)}"
        yield f"  The model says {advice.verdict}: {proposal}. {advice.reason}".rstrip()
        if advice.text:
            yield f"+ {one_line(advice.text, len(advice.text))}"


def _entry(mark: str, memory: Memory, width: int = _WIDTH) -> str:
    return f"{mark} {memory.id}  {one_line(memory.text, width)}"
