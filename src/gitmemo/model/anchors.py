"""An anchor ties a memory to one thing in the code, with a fingerprint of how that thing was."""

import re
from typing import NamedTuple

from gitmemo.model.memory import Memory

_SPELLED = re.compile(r"([0-9a-f.]{8,}) (.+)#([^#]*)")


class Anchor(NamedTuple):
    file: str
    name: str
    fingerprint: str

    def __str__(self) -> str:
        return f"{self.fingerprint} {self.file}#{self.name}"


def anchors_of(memory: Memory) -> list[Anchor]:
    """Return a memory's anchors. An entry in another form is someone's own, and is passed over."""
    matches = filter(None, map(_SPELLED.fullmatch, memory.anchors))
    return [Anchor(match[2], match[3], match[1]) for match in matches]


def subjects_of(memory: Memory) -> set[tuple[str, str]]:
    """Return the file and name of each thing that a memory is anchored to."""
    return {(anchor.file, anchor.name) for anchor in anchors_of(memory)}
