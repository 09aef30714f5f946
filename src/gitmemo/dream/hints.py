"""The memories that a new one resembles or contradicts. It goes by words alone, to stay quick."""

from collections.abc import Iterable
from typing import NamedTuple

from gitmemo.dream.claims import read_claim
from gitmemo.dream.compare import Finding, compare
from gitmemo.model.memory import Memory
from gitmemo.model.text import one_line

_MOST_SHOWN = 3
_LONGEST_TEXT = 1_500


class Related(NamedTuple):
    memory: Memory
    kind: str
    reason: str

    def __str__(self) -> str:
        relation = "May contradict" if self.kind == "contradiction" else "Similar to"
        pin = "the pin " if self.memory.pinned else ""
        return f'{relation} {pin}"{one_line(self.memory.text)}" {self.memory.citation}'


def find_related(memory: Memory, candidates: Iterable[Memory]) -> list[Related]:
    """Contradictions first."""
    claim = read_claim(memory.text[:_LONGEST_TEXT])
    found: list[tuple[Finding, Memory]] = [
        (finding, other)
        for other in candidates
        if (finding := compare(read_claim(other.text[:_LONGEST_TEXT]), claim))
    ]
    found.sort(key=lambda entry: (entry[0].kind != "contradiction", -entry[0].score))
    return [Related(other, finding.kind, finding.reason) for finding, other in found[:_MOST_SHOWN]]
