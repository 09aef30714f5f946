"""A plan is what a dream would do. Each line holds its memories as they were when it was made."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from string import ascii_uppercase
from typing import Any, Literal, NamedTuple

from gitmemo.model.memory import Memory
from gitmemo.model.text import one_line, plural
from gitmemo.model.wording import headed

_WIDTH = 160

PairKind = Literal["contradiction", "similar", "related"]


class Relation(NamedTuple):
    """A Relation says why a pair is raised. `score` orders pairs from likely to doubtful."""

    kind: PairKind
    reason: str
    score: float


class Pair(NamedTuple):
    first: Memory
    second: Memory
    relation: Relation


class Candidates(NamedTuple):
    """`lookalikes` are the sets of memories that may be certain duplicates."""

    lookalikes: list[list[Memory]]
    pairs: list[Pair]


class Merge(NamedTuple):
    """A Merge joins certain duplicates. The first one survives."""

    memories: tuple[Memory, ...]
    reason: str

    @property
    def retired(self) -> tuple[Memory, ...]:
        return self.memories[1:]

    def to_json(self) -> dict[str, Any]:
        return {"ids": ids_of(self.memories), "reason": self.reason}


class Prune(NamedTuple):
    memory: Memory
    reason: str

    @property
    def memories(self) -> tuple[Memory, ...]:
        return (self.memory,)

    def to_json(self) -> dict[str, Any]:
        return {"id": self.memory.id, "reason": self.reason}


class Advice(NamedTuple):
    """Advice is a language model's view of a review. `keep` and `text` are as in a Decision."""

    verdict: str
    reason: str
    keep: tuple[str, ...]
    text: str | None


class Review(NamedTuple):
    """A Review is a question for a person or an agent. Its first memory is the suggested one."""

    memories: tuple[Memory, ...]
    kind: Literal["contradiction", "similar", "related", "stale"]
    reason: str
    advice: Advice | None = None
    stale: Mapping[str, str] = {}  # By id, it says how the code has moved on from a memory.

    @property
    def ids(self) -> tuple[str, ...]:
        return ids_of(self.memories)

    @property
    def is_dispute(self) -> bool:
        """These are several values for one key, which `conflicts` lists too."""
        slots = {memory.key_slot for memory in self.memories}
        return len(self.memories) > 1 and len(slots) == 1 and None not in slots

    def to_json(self) -> dict[str, Any]:
        fields: dict[str, Any] = {"ids": self.ids, "kind": self.kind, "reason": self.reason}
        if len(self.memories) > 1:
            fields["suggested"] = self.memories[0].id
        if self.stale:
            fields["stale"] = dict(self.stale)
        if self.advice:
            fields["advice"] = self.advice._asdict()
        return fields


class Decision(NamedTuple):
    """A Decision keeps one of a review's memories, all or none, or replaces them with `text`."""

    review: Review
    keep: tuple[str, ...] = ()
    text: str | None = None

    @property
    def memories(self) -> tuple[Memory, ...]:
        return self.review.memories

    @property
    def retired(self) -> tuple[Memory, ...]:
        return tuple(memory for memory in self.memories if memory.id not in self.keep)


class Plan(NamedTuple):
    """A Plan lists its reviews with the most likely first."""

    merges: Sequence[Merge] = ()
    reviews: Sequence[Review] = ()
    prunes: Sequence[Prune] = ()
    skipped: int = 0  # This many lines are left out, because they were skipped before.

    @property
    def likely_reviews(self) -> list[Review]:
        """These are worth a person's time. Most pairs that are only related need no change."""
        return [review for review in self.reviews if review.kind != "related"]

    @property
    def contradictions(self) -> list[Review]:
        """These are no disputes. Those that involve a standing memory come first."""
        found = [r for r in self.reviews if r.kind == "contradiction" and not r.is_dispute]
        return sorted(found, key=lambda review: not any(m.steers for m in review.memories))

    @property
    def lines(self) -> list[Merge | Prune | Review]:
        return [*self.merges, *self.prunes, *self.reviews]

    @property
    def parts(self) -> dict[str, Sequence[Merge | Review | Prune]]:
        return {"merges": self.merges, "reviews": self.reviews, "prunes": self.prunes}

    def to_json(self) -> dict[str, Any]:
        return {name: [line.to_json() for line in lines] for name, lines in self.parts.items()}


Line = Merge | Prune | Decision


def ids_of(memories: Sequence[Memory]) -> tuple[str, ...]:
    return tuple(memory.id for memory in memories)


def plan_lines(plan: Plan, limit: int = 20, width: int = _WIDTH) -> Iterator[str]:
    """Yield the lines that show every merge and prune, and the first `limit` reviews."""
    for merge in plan.merges:
        yield f"Merge: {merge.reason}"
        yield _entry(" ", merge.memories[0])
        yield from (_entry("-", duplicate) for duplicate in merge.retired)
    for prune in plan.prunes:
        yield f"Prune: {prune.reason}"
        yield _entry("-", prune.memory)
    for review in plan.reviews[:limit]:
        yield from review_lines(review, width)
    if len(plan.reviews) > limit:
        yield f"… and {len(plan.reviews) - limit:,} less likely reviews."
    yield totals(plan)


def totals(plan: Plan) -> str:
    parts = [plural(len(found), name[:-1]) for name, found in plan.parts.items() if found]
    return f"{', '.join(parts)}." if parts else "Nothing to merge, review or prune."


def review_lines(review: Review, width: int = _WIDTH) -> Iterator[str]:
    yield f"Review, {review.kind}: {one_line(review.reason, 200)}"
    for letter, memory in zip(ascii_uppercase, review.memories, strict=False):
        notes = [
            "suggested" if letter == "A" and len(review.memories) > 1 else "",
            "pinned" if memory.pinned else "",
            memory.scope if memory.scope != "project" else "",
            f"for {one_line(' '.join(memory.paths))}" if memory.paths else "",
            f"confidence {memory.confidence:g}" if memory.confidence < 1 else "",
            one_line(memory.writer or ""),
            _dates(memory),
        ]
        mark = letter if len(review.memories) > 1 else "?"
        yield f"{_entry(mark, memory, width)}  ({', '.join(filter(None, notes))})"
        if reason := review.stale.get(memory.id):
            yield f"  Possibly stale: {one_line(reason, 200)}"
    if advice := review.advice:
        suggestion = "replace them with" if advice.text else f"keep {', '.join(advice.keep)}"
        yield f"  The model says {advice.verdict}: {suggestion}. {advice.reason}".rstrip()
        if advice.text:
            yield f"+ {one_line(advice.text, len(advice.text))}"


def summarise(lines: Sequence[Line]) -> str:
    kinds = Counter(type(line).__name__.lower() for line in lines)
    return ", ".join(plural(number, kind) for kind, number in kinds.items()) or "no change"


def _entry(mark: str, memory: Memory, width: int = _WIDTH) -> str:
    return f"{mark} {memory.id}  {headed(memory, width)}"


def _dates(memory: Memory) -> str:
    created, updated = (memory.created or "")[:10], (memory.updated or "")[:10]
    return f"{created}, changed {updated}" if created and updated > created else created or updated
