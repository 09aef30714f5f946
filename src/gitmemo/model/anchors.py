"""An anchor ties a memory to one thing in the code, with a fingerprint of how that thing was."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from gitmemo.model.memory import Memory

# This entry says that the code had none of a memory's names, so its commit need not be searched.
NONE_FOUND = "none"
UNTOLD_FILE = "*"  # A thing in this file is looked for by its name.
NO_FINGERPRINT = "00000000"  # For a thing, this says that the memory holds without it too.
EXISTS = "?"  # A name that ends in this need only be there, and not be deprecated.
_SPELLED = re.compile(r"([0-9a-f]{8})(?:/([0-9a-f]{8}))? (.+)#([^#]*)")
_MOST_STATES = 3


class Anchor(NamedTuple):
    file: str
    name: str  # docs/format.md has the forms of a name. An empty one stands for the file.
    fingerprint: str
    gist: str = ""  # It covers only what the memory says. While it holds, other changes are none.

    def __str__(self) -> str:
        gist = f"/{self.gist}" if self.gist else ""
        return f"{self.fingerprint}{gist} {self.file}#{self.name}"

    @property
    def subject(self) -> tuple[str, str]:
        return self.file, self.name


def parts_of(name: str) -> tuple[str, str]:
    """Return the definition in an anchor's name, and the word whose uses it stands for instead."""
    definition, _, word = name.removesuffix(EXISTS).removesuffix(")").partition("(")
    return definition, word


def own_name_of(name: str) -> str:
    """Return the last word of an anchor's name, such as `send` for Client.send."""
    definition, word = parts_of(name)
    return word or definition.rpartition(".")[2]


def plain_name_of(name: str) -> str:
    """Return the definition or the word that an anchor's name stands for."""
    definition, word = parts_of(name)
    return definition or word


def label_of(name: str) -> str:
    return f"`{plain_name_of(name)}`"


def read_anchors(entries: Iterable[str]) -> list[Anchor]:
    """Return the anchors. An entry in another form is someone's own, and is passed over."""
    matches = filter(None, map(_SPELLED.fullmatch, entries))
    return [Anchor(match[3], match[4], match[1], match[2] or "") for match in matches]


def subjects_of(memory: Memory) -> set[tuple[str, str]]:
    """Return the file and name of each thing that a memory is anchored to."""
    return {anchor.subject for anchor in read_anchors(memory.anchors)}


def describe_anchors(memory: Memory) -> list[str]:
    """Return what a memory is anchored to, as a person would say it."""
    described = []
    for file, name in sorted(subjects_of(memory)):
        thing, is_told = plain_name_of(name), file != UNTOLD_FILE
        described.append(f"{thing} in {file}" if thing and is_told else thing or file)
    return described


def is_anchored(memory: Memory) -> bool:
    return NONE_FOUND in memory.anchors or any(map(_SPELLED.fullmatch, memory.anchors))


def with_anchors(memory: Memory, entries: Iterable[str]) -> Memory:
    """Return the memory with these in place of its anchors. Someone's own entries stay."""
    own = [e for e in memory.anchors if e != NONE_FOUND and not _SPELLED.fullmatch(e)]
    return memory._replace(anchors=(*own, *entries))


def with_earlier_states(new: Iterable[str], old: Iterable[str]) -> tuple[str, ...]:
    """Add the last few fingerprints of each thing, which other branches may still have."""
    entries, earlier = list(new), read_anchors(old)
    for anchor in read_anchors(entries):
        others = [each for each in earlier if each.subject == anchor.subject and each != anchor]
        entries += map(str, others[: _MOST_STATES - 1] if anchor.name or anchor.gist else ())
    return tuple(dict.fromkeys(entries))


class Drift(NamedTuple):
    """A Drift is one way in which the code has moved on. Only one with a reason makes a mark."""

    kind: Literal["changed", "gone", "renamed", "deleted", "edited", "unreadable"]
    subject: str  # It is one of the memory's paths, or an anchor's name.
    reason: str
    new_paths: Sequence[str] = ()
    file: str = ""  # This is where to look now.
    line: int = 1
