"""This module finds the memories that one change to the code bears on."""

import re
from collections.abc import Collection, Sequence

from gitmemo.code.anchoring import anchor_entries, files_at
from gitmemo.code.drift import Comparison
from gitmemo.code.files import Files
from gitmemo.code.history import History
from gitmemo.code.mentions import mentions, wording_of
from gitmemo.model import paths
from gitmemo.model.anchors import Anchor, Drift, is_anchored, read_anchors
from gitmemo.model.memory import Memory
from gitmemo.recall.staleness import Stale


def touched(
    history: History, base: str, changed: Collection[str], memories: Sequence[Memory], when: str
) -> list[Stale]:
    """Return the memories whose anchors or paths differ between `base` and the files on disk.

    One that has been confirmed or corrected since is left out. `when` names the change.
    """
    comparison = Comparison(history, None, when)
    before = comparison.at(base)
    derived = _anchors_at(before, changed, [m for m in memories if not is_anchored(m)])
    found = []
    for memory in memories:
        anchors = read_anchors(derived.get(memory.id, memory.anchors))
        differing = [
            anchor
            for anchor in anchors
            if anchor.file in changed and _differs(before, comparison.disk, anchor)
        ]
        places = tuple(path for path in memory.paths if files_at(path, changed))
        if differing or places:
            drifts = comparison.drifts(memory._replace(paths=places, commit=base), differing)
            findings = [drift for drift in drifts if drift.reason]
            if findings := findings or _of_whole_files(comparison.disk, anchors, differing, when):
                found.append(Stale(memory, findings))
    return found


def _anchors_at(
    before: Files, changed: Collection[str], memories: Sequence[Memory]
) -> dict[str, list[str]]:
    """Return anchors for those that have none. Only one that names something changed needs any."""
    if not memories:
        return {}
    words = {word for file in changed for word in re.findall(r"[\w$-]+", before.text(file) or "")}

    def may_be_touched(memory: Memory) -> bool:
        text = wording_of(memory)
        places = [*memory.paths, *paths.file_names(text)]
        is_named = any(mention.name in words for mention in mentions(text))
        return is_named or bool(paths.matching(places, changed))

    chosen = list(filter(may_be_touched, memories))
    entries = anchor_entries(before, chosen)
    return {memory.id: each for memory, each in zip(chosen, entries, strict=True)}


def _differs(before: Files, disk: Files, anchor: Anchor) -> bool:
    return not anchor.name or before.fingerprint(*anchor.subject) != disk.fingerprint(
        *anchor.subject
    )


def _of_whole_files(
    disk: Files, anchors: Sequence[Anchor], differing: Sequence[Anchor], when: str
) -> list[Drift]:
    """A memory that is tied to nothing finer than a file may be touched by any edit of it."""
    if any(anchor.name for anchor in anchors):
        return []
    return [
        Drift("edited", anchor.file, f"{anchor.file} was edited {when}", file=anchor.file)
        for anchor in differing
        if disk.has(anchor.file) and disk.fingerprint(*anchor.subject) != anchor.fingerprint
    ]
