"""This module finds the commits that changed what an anchor stands for, and how it was before."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from gitmemo.code.files import Files, fingerprint_of, outline_of
from gitmemo.code.history import History, UnknownError
from gitmemo.model.anchors import UNTOLD_FILE, Anchor, Drift, own_name_of, plain_name_of
from gitmemo.model.memory import Memory
from gitmemo.model.text import one_line, plural

_SUBJECT_WIDTH = 60


class _Step(NamedTuple):
    """A _Step is a commit's subject, with the fingerprints before and after it."""

    subject: str
    old: str | None
    new: str | None


class CodeChange(NamedTuple):
    """A CodeChange has the source of a thing that a memory is about, then and now."""

    file: str
    name: str  # It is empty for a whole file.
    before: str
    after: str  # It is empty if the thing is gone.


def span_since(history: History, memory: Memory) -> list[str]:
    """Return the commits since a memory was saved. After a squash, only its date is left."""
    if history.has(memory.commit):
        return ["HEAD", f"^{memory.commit}"]
    return ["HEAD", f"--since={memory.updated}"] if memory.updated else ["HEAD"]


def evidence(
    disk: Files, memory: Memory, files: Sequence[str], name: str, known: Collection[str]
) -> str:
    """Say how a thing came to differ from the `known` fingerprints, or "" if git cannot tell.

    It has been in these `files`, the latest first.
    """
    now = disk.fingerprint(files[0], name)
    try:
        span = span_since(disk.history, memory)
        found = (step for file in files for step in _steps(disk.history, span, file, name, known))
        # Of a thing that is gone, only the commit that removed it is told.
        steps = list(found) if now else list(islice((s for s in found if s.new is None), 1))
        is_committed = disk.head.fingerprint(files[0], name) == now
    except UnknownError:
        return ""
    if len(files) > 1:  # The move itself is no change.
        steps = [step for step in steps if step.old and step.new]
    parts = [in_commits([step.subject for step in steps])] if steps else []
    return " and ".join(parts if is_committed else [*parts, "in uncommitted work"])


def code_changes(
    root: str, memory: Memory, anchors: Sequence[Anchor], drifts: Sequence[Drift]
) -> list[CodeChange]:
    """Return the source behind each drift, if this clone has it as the memory knew it."""
    disk, changes = Files(History(root)), []
    for drift in (drift for drift in drifts if drift.kind in ("changed", "gone")):
        name = drift.subject
        states = [anchor for anchor in anchors if anchor.name == name]
        states = [anchor for anchor in states if anchor.file == drift.file] or states
        with suppress(UnknownError):
            if before := _known_source(disk.history, memory, states, drift.file):
                now = disk.outline(drift.file) if drift.kind == "changed" else None
                after = now.written(name) if now else ""
                changes.append(CodeChange(drift.file, plain_name_of(name), before, after))
    return changes


def in_commits(subjects: Sequence[str]) -> str:
    latest = f'"{one_line(subjects[0], _SUBJECT_WIDTH)}"'
    if len(subjects) > 1:
        latest = f"latest: {latest}"
    return f"in {plural(len(subjects), 'commit')} ({latest})"


def _steps(
    history: History, span: Sequence[str], file: str, name: str, known: Collection[str]
) -> Iterator[_Step]:
    """Yield the commits that changed a thing, the latest first, back to a known state."""
    edits = history.edits(file, span)
    if not name:  # Every commit counts for a whole file.
        yield from (_Step(edit.subject, edit.old_blob, edit.new_blob) for edit in edits)
        return
    texts = history.texts({blob for edit in edits for blob in (edit.old_blob, edit.new_blob)})
    word, written = own_name_of(name), ""
    for edit in edits:
        before, after = texts.get(edit.old_blob, ""), texts.get(edit.new_blob, "")
        # Most commits leave it as it is written, and then neither version need be parsed.
        if written and written in before and written in after:
            continue
        if word not in before and word not in after:
            continue
        new = outline_of(file, after)
        if new.fingerprint(name) in known:
            return
        if (written := new.source(name)) and written in before:
            continue
        old = outline_of(file, before)
        if old.fingerprint(name) != new.fingerprint(name):
            yield _Step(edit.subject, old.fingerprint(name), new.fingerprint(name))
        if old.fingerprint(name) in known:
            return
        written = old.source(name)


def _known_source(history: History, memory: Memory, states: list[Anchor], home: str) -> str | None:
    """Return a thing's source from the latest version of its file that has a known fingerprint."""
    name, known = states[0].name, {state.fingerprint for state in states}
    file = home if states[0].file == UNTOLD_FILE else states[0].file
    for text in _versions(history, memory, file):
        outline = outline_of(file, text)
        if (outline.fingerprint(name) if name else fingerprint_of(text)) in known:
            return outline.written(name)
    return None


def _versions(history: History, memory: Memory, file: str) -> Iterator[str]:
    """Yield a file's texts, the likeliest first. A memory may be about uncommitted work."""
    for commit in ("HEAD", memory.commit) if history.has(memory.commit) else ("HEAD",):
        if text := Files(history, commit).text(file):
            yield text
    for edit in history.edits(file, ["HEAD"]):
        yield from history.texts([edit.old_blob]).values()
