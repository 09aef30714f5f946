"""This module finds the commits that changed what an anchor stands for."""

from collections.abc import Collection, Sequence

from gitmemo.code.files import Files, outline_of
from gitmemo.code.history import History, UnknownError
from gitmemo.model.memory import Memory
from gitmemo.model.text import one_line, plural

_SUBJECT_WIDTH = 60


def span_since(history: History, memory: Memory) -> list[str]:
    """Return the commits since a memory was saved. After a squash, only its date is left."""
    if history.has(memory.commit):
        return ["HEAD", f"^{memory.commit}"]
    return ["HEAD", f"--since={memory.updated}"] if memory.updated else ["HEAD"]


def evidence(disk: Files, memory: Memory, file: str, name: str, known: Collection[str]) -> str:
    """Say how a thing came to differ from the `known` fingerprints, or "" if git cannot tell."""
    history = disk.history
    try:
        subjects = _subjects(history, span_since(history, memory), file, name, known)
        is_committed = disk.head.fingerprint(file, name) == disk.fingerprint(file, name)
    except UnknownError:
        return ""
    parts = [in_commits(subjects)] if subjects else []
    return " and ".join(parts if is_committed else [*parts, "in uncommitted work"])


def in_commits(subjects: Sequence[str]) -> str:
    latest = one_line(subjects[0], _SUBJECT_WIDTH)
    return f'in {plural(len(subjects), "commit")} ({"latest: " * (len(subjects) > 1)}"{latest}")'


def _subjects(
    history: History, span: Sequence[str], file: str, name: str, known: Collection[str]
) -> list[str]:
    edits = history.edits(file, span)
    texts = history.texts({blob for edit in edits for blob in (edit.old_blob, edit.new_blob)})
    subjects, written = [], ""
    for edit in edits:
        before, after = texts.get(edit.old_blob, ""), texts.get(edit.new_blob, "")
        # Most commits leave it as it is written, and then neither version need be parsed.
        if written and written in before and written in after:
            continue
        new = outline_of(file, after)
        if new.fingerprint(name) in known:
            break
        if (written := new.source(name)) and written in before:
            continue
        old = outline_of(file, before)
        if old.fingerprint(name) != new.fingerprint(name):
            subjects.append(edit.subject)
        if old.fingerprint(name) in known:
            break
        written = old.source(name)
    return subjects
