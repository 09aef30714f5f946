"""What is asked of a ranker, and its answer. Both are plain JSON, so another process can rank."""

from collections.abc import Callable
from typing import Any, Literal, TypedDict


class Source(TypedDict):
    """The memories of one store that may be returned."""

    catalog: str  # The paths of its catalog, and of its folder of vectors.
    vectors: str
    condition: str
    parameters: list[Any]


class Request(TypedDict):
    # search: every match. prompt: only what is surely relevant. similar: texts that say the like.
    kind: Literal["search", "prompt", "similar"]
    text: str
    limit: int
    sources: list[Source]
    model: str | None  # Its folder, or None to rank by words alone.
    allowance: int  # How many passages without vectors may be embedded first.
    today: str


class Ranked(TypedDict):
    source: int
    id: str
    score: float
    parts: dict[str, float]
    matched: list[str]
    passage: int


class Response(TypedDict):
    ranked: list[Ranked]
    backlog: int  # Memories that still have no vectors.
    problem: str | None  # Why the model was not used.


Rank = Callable[[Request], Response]
