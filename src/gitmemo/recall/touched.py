"""This module finds the memories that one change to the code bears on."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from gitmemo.code.anchoring import anchor_entries, files_at
from gitmemo.code.drift import Comparison
from gitmemo.code.gist import stems_of
from gitmemo.code.history import History
from gitmemo.code.mentions import is_named_by, mentions, names_in, wording_of
from gitmemo.model import paths
from gitmemo.model.anchors import (
    NO_FINGERPRINT,
    Anchor,
    Drift,
    is_anchored,
    own_name_of,
    read_anchors,
)
from gitmemo.model.memory import Memory
from gitmemo.recall.staleness import Stale


def touched(
    history: History, base: str, changed: Collection[str], memories: Sequence[Memory], when: str
) -> Iterator[Stale]:
    """Yield the memories whose anchors or paths differ between `base` and the files on disk.

    One that has been confirmed or corrected since is left out. `when` names the change.
    """
    change = _Change(history, base, changed, when)
    derived = change.anchors_before([memory for memory in memories if not is_anchored(memory)])
    for memory in memories:
        anchors = read_anchors(derived.get(memory.id, memory.anchors))
        if findings := change.findings(memory, anchors):
            yield Stale(memory, findings)


class _Change:
    def __init__(self, history: History, base: str, changed: Collection[str], when: str) -> None:
        self._comparison = Comparison(history, None, when)
        self._before, self._disk = self._comparison.at(base), self._comparison.disk
        self._base, self._changed, self._when = base, changed, when

    def findings(self, memory: Memory, anchors: Sequence[Anchor]) -> list[Drift]:
        located = [self._strict(memory, self._located(anchor)) for anchor in anchors]
        differing = [anchor for anchor in located if self._differs(memory, anchor)]
        places = tuple(path for path in memory.paths if files_at(path, self._changed))
        drifts = self._comparison.drifts(
            memory._replace(paths=places, commit=self._base), differing
        )
        if findings := [drift for drift in drifts if drift.reason]:
            return findings
        if any(is_named_by(memory, anchor.name) for anchor in anchors):
            return []
        # A memory that names nothing finer than a file may be touched by any edit of it.
        return [
            Drift("edited", anchor.file, f"{anchor.file} was edited {self._when}", file=anchor.file)
            for anchor in anchors
            if not anchor.name and anchor.file in self._changed and self._disk.has(anchor.file)
            if anchor.fingerprint not in (self._disk.fingerprint(anchor.file, ""), NO_FINGERPRINT)
        ]

    def anchors_before(self, memories: Sequence[Memory]) -> dict[str, list[str]]:
        """Return anchors for those that have none, if they name something that changed."""
        chosen = list(filter(self._may_be_touched, memories))
        entries = anchor_entries(self._before, chosen)
        return {memory.id: each for memory, each in zip(chosen, entries, strict=True)}

    def _may_be_touched(self, memory: Memory) -> bool:
        text = wording_of(memory)
        places = [*memory.paths, *paths.file_names(text)]
        if paths.matching(places, self._changed):
            return True
        changed_words = self._files_by_word.keys()
        if changed_words.isdisjoint(names_in(text)):  # This is far quicker than finding mentions.
            return False
        return any(mention.name in changed_words for mention in mentions(text))

    @cached_property
    def _files_by_word(self) -> dict[str, list[str]]:
        """This has the changed files that had each word before, or have it if they are new."""
        found = defaultdict(list)
        for file in self._changed:
            text = self._before.text(file) or self._disk.text(file) or ""
            for word in names_in(text):
                found[word].append(file)
        return found

    def _located(self, anchor: Anchor) -> Anchor:
        """Return an anchor with the changed file that its thing has moved to since it was made."""
        if anchor.file in self._changed or not anchor.name:
            return anchor
        files = self._files_by_word.get(own_name_of(anchor.name), [])
        if not files or self._disk.fingerprint(*anchor.subject):
            return anchor
        states = (self._before, self._disk)
        homes = (file for file in files if any(s.fingerprint(file, anchor.name) for s in states))
        return anchor._replace(file=next(homes, anchor.file))

    def _strict(self, memory: Memory, anchor: Anchor) -> Anchor:
        """Whoever changes a function can tell at once, so any change of a named one counts."""
        if anchor.gist and anchor.file in self._changed and is_named_by(memory, anchor.name):
            outline = self._disk.outline(anchor.file)
            if outline and any(each.kind == "function" for each in outline.named(anchor.name)):
                return anchor._replace(gist="")
        return anchor

    def _differs(self, memory: Memory, anchor: Anchor) -> bool:
        if anchor.file not in self._changed:
            return False
        file, name = anchor.subject
        if anchor.gist and self._disk.has(file):
            stems = stems_of(memory.text)
            return self._before.gist(file, name, stems) != self._disk.gist(file, name, stems)
        return self._before.fingerprint(file, name) != self._disk.fingerprint(file, name)
