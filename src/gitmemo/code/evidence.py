"""This module finds the commits that changed what an anchor stands for."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from gitmemo.code.files import Files, outline_of
from gitmemo.code.history import History, UnknownError
from gitmemo.model.anchors import own_name_of
from gitmemo.model.memory import Memory
from gitmemo.model.text import one_line, plural

_SUBJECT_WIDTH = 60


class _Step(NamedTuple):
    """A _Step is a commit's subject, with the fingerprints before and after it."""

    subject: str
    old: str | None
    new: str | None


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
