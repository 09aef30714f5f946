"""What a dream proposes, as values. Each holds its memories as they were when it was made."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from gitmemo.dream.compare import Finding
from gitmemo.model.memory import Memory

# Told how many are done, and of how many.
Progress = Callable[[int, int], None]


class Pair(NamedTuple):
    first: Memory
    second: Memory
    finding: Finding


class Survey(NamedTuple):
    """`lookalikes` are the sets of memories that may be certain duplicates."""

    lookalikes: list[list[Memory]]
    pairs: list[Pair]


class Merge(NamedTuple):
    """Certain duplicates. The first one survives."""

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
    """A language model's view of a review. `keep` and `text` are as in a Decision."""

    verdict: str
    reason: str
    keep: tuple[str, ...]
    text: str | None


class Review(NamedTuple):
    """For a person or an agent to decide. Of several memories, the first is the suggested one."""

    memories: tuple[Memory, ...]
    kind: Literal["similar", "contradiction", "stale"]
    reason: str
    advice: Advice | None = None

    @property
    def ids(self) -> tuple[str, ...]:
        return ids_of(self.memories)

    def to_json(self) -> dict[str, Any]:
        fields: dict[str, Any] = {"ids": self.ids, "kind": self.kind, "reason": self.reason}
        if len(self.memories) > 1:
            fields["suggested"] = self.memories[0].id
        return fields | ({"advice": self.advice._asdict()} if self.advice else {})


class Decision(NamedTuple):
    """Keep one of a review's memories, all of them, or none; `text` replaces them all."""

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
    """Reviews come most likely first."""

    merges: Sequence[Merge] = ()
    reviews: Sequence[Review] = ()
    prunes: Sequence[Prune] = ()

    def to_json(self) -> dict[str, Any]:
        return {name: [line.to_json() for line in lines] for name, lines in self._asdict().items()}


def ids_of(memories: Sequence[Memory]) -> tuple[str, ...]:
    return tuple(memory.id for memory in memories)
