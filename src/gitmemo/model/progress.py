"""Long jobs report how far they are through one kind of callback."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")
# It is called with the name of a step, how many items are done, and how many there are.
Progress = Callable[[str, int, int], None]

_REPORTS_A_STEP = 100


def no_progress(step: str, done: int, total: int) -> None:
    """Report nothing."""


def tracked(items: Sequence[Item], step: str, progress: Progress) -> Iterator[Item]:
    batch = len(items) // _REPORTS_A_STEP + 1
    for start in range(0, len(items), batch):
        yield from items[start : start + batch]
        progress(step, min(start + batch, len(items)), len(items))
