"""This module tells, without a model, whether the code has moved on from what a memory says."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from gitmemo.model import paths
from gitmemo.model.memory import Memory
from gitmemo.model.text import one_line
from gitmemo.recall.code_changes import Code, OutOfTimeError, Since, UnknownError
from gitmemo.state import STALENESS, LocalState
from gitmemo.store.workspace import Workspace

_HEAVY_SHARE = 0.5
_HEAVY_LINES = 3
_MAX_IDENTIFIERS = 20
_MAX_REMEMBERED = 500
_NAME = r"(?<![\w/-])[A-Za-z_]\w{2,}(?![\w/-])"
_CODE_SHAPE = r"[a-z0-9]_[a-z]|[A-Z0-9]_[A-Z]|^[a-z]{2,}[A-Z]"


class Drift(NamedTuple):
    kind: str  # It is "deleted", "renamed", "changed" or "gone".
    subject: str  # It is one of the memory's paths, or an identifier.
    reason: str
    new_paths: tuple[str, ...] = ()


class Stale(NamedTuple):
    memory: Memory
    findings: list[Drift]

    @property
    def reason(self) -> str:
        return one_line("; ".join(finding.reason for finding in self.findings), 200)

    def to_json(self) -> dict[str, Any]:
        return self.memory.to_json() | {"stale": self.reason}


def find_stale(
    workspace: Workspace, memories: Iterable[Memory], seconds: float | None = None
) -> list[Stale]:
    """Return the stale memories. One that cannot be checked within `seconds` is not stale."""
    checkout = workspace.checkout
    memories = [memory for memory in memories if _is_checkable(workspace, memory)]
    if not memories or not checkout.root or not checkout.commit:
        return []
    code = Code(checkout.root, checkout.commit, seconds)
    cache = _DriftCache(workspace.store_of(memories[0]).state, checkout.commit)
    stale = []
    for memory in memories:
        anchored = memory
        if memory.is_rule and not memory.paths:  # It holds everywhere, but may still name files.
            anchored = memory._replace(paths=tuple(paths.file_names(memory.text)))
        if findings := cache.findings(code, anchored) or _missing(code, anchored):
            stale.append(Stale(memory, findings))
    cache.save()
    return stale


def followed(stale: Stale) -> tuple[str, ...]:
    """Return the memory's paths, with renames followed and deleted files left out."""
    moved = {f.subject: f.new_paths for f in stale.findings if f.kind in ("renamed", "deleted")}
    return tuple(
        dict.fromkeys(new for path in stale.memory.paths for new in moved.get(path, [path]))
    )


def identifiers(text: str) -> list[str]:
    """Return the names that are in backticks or shaped like code, apart from file names."""
    quoted = " ".join(re.findall(r"(?<!`)`([^`\s]{3,80}(?:\([^`\n]{0,80}\))?)`(?!`)", text))
    quoted_names = re.findall(_NAME, re.sub(r"\S*\.[a-z]{1,4}(?!\S)", "", quoted))
    shaped = (
        name
        for name in re.findall(rf"{_NAME}(?!\.[a-z]{{1,4}}\b)", text)
        if re.search(_CODE_SHAPE, name)
    )
    return list(dict.fromkeys([*quoted_names, *shaped]))[:_MAX_IDENTIFIERS]


class _DriftCache:
    """Findings stay true until HEAD or the memory changes, so they are worked out once."""

    def __init__(self, state: LocalState, head: str) -> None:
        self._state = state
        self._head = head
        self._known: dict[str, Any] | None = None
        self._is_changed = False

    def findings(self, code: Code, memory: Memory) -> list[Drift]:
        if self._head.startswith(memory.commit or ""):
            return []
        names = identifiers(memory.text)
        if not memory.paths and not names:
            return []
        if self._known is None:
            self._known = self._state.read(STALENESS, {})
        key = repr((self._head, memory.commit, memory.paths, names))
        # None stands for unknown, which a fetch or more time may change.
        if key not in self._known or (self._known[key] is None and code.seconds is None):
            try:
                self._known[key] = _findings(code.since(memory.commit or ""), memory, names)
            except UnknownError:
                self._known[key] = None
            except OutOfTimeError:
                return []
            self._is_changed = True
        return [Drift(*finding) for finding in self._known[key] or ()]

    def save(self) -> None:
        if self._known and self._is_changed:
            with suppress(OSError):  # A full or read-only home only makes the next check slower.
                self._state.write(STALENESS, dict(list(self._known.items())[-_MAX_REMEMBERED:]))


def _is_checkable(workspace: Workspace, memory: Memory) -> bool:
    here = workspace.project.key if workspace.project else None
    is_of_code = memory.project in (None, here) and not workspace.is_inside_store
    return is_of_code and bool(re.fullmatch("[0-9a-f]{7,64}", memory.commit or ""))


def _findings(since: Since, memory: Memory, names: list[str]) -> list[Drift]:
    found = [*_file_findings(since, memory), *_gone(since, names)]
    if found and not since.base.startswith(since.commit):
        # It was written on another line of history. What this line never had, it has not lost.
        earlier = since.code.since(since.base)
        also = {f.subject for f in (*_file_findings(earlier, memory), *_gone(earlier, names))}
        return [finding for finding in found if finding.subject in also]
    return found


def _file_findings(since: Since, memory: Memory) -> Iterator[Drift]:
    for path in memory.paths:
        start = since
        if not paths.matching([path], since.changes) and since.code.lacks(path):
            start = since.arrival(path)  # It may have been new, and committed only later.
        if paths.matching([path], start.changes) and (finding := _file_finding(start, path)):
            yield finding


def _file_finding(since: Since, path: str) -> Drift | None:
    # README.md means the one at the root, if there was one, and not every file of that name.
    pattern = [f"/{path}"]
    if paths.is_pattern(path) or not paths.matching(pattern, since.files):
        pattern = [path]
    files = paths.matching(pattern, since.files)
    touched = [file for file in files if file in since.changes]
    new_paths = {old: new for old in touched if (new := since.changes[old].new_path)}
    if len(touched) == len(files) and not new_paths:
        if not paths.matching(pattern, since.code.since(since.code.head).files):
            return _lost(path, {})
    elif len(touched) == len(files) and not paths.matching(pattern, list(new_paths.values())):
        return _lost(path, new_paths)
    if 2 * len(touched) >= len(files) and (share := _share_rewritten(since, files)) >= _HEAVY_SHARE:
        return Drift("changed", path, f"{path} changed heavily ({share:.0%} of its lines)")
    return None


def _lost(path: str, new_paths: dict[str, str]) -> Drift:
    """Describe a path at which no file is left. `new_paths` has the files that moved elsewhere."""
    if not new_paths:
        return Drift("deleted", path, f"{path} was deleted")
    moved = _moved(path, new_paths)
    return Drift("renamed", path, f"{path} was renamed to {', '.join(moved)}", moved)


def _share_rewritten(since: Since, files: list[str]) -> float:
    lines = since.code.count_lines(since.commit, files)
    removed = sum(since.changes[file].lines_removed for file in lines if file in since.changes)
    return removed / sum(lines.values()) if removed >= _HEAVY_LINES else 0


def _moved(path: str, new_paths: dict[str, str]) -> tuple[str, ...]:
    """Return the new paths, or the pattern in its new folder if the files moved together."""
    old, new = next(iter(new_paths.items()))
    for kept in range(old.count("/"), 0, -1):
        before, after = ("/".join(name.split("/")[:-kept]) for name in (old, new))
        if before and f"{path.lstrip('/')}/".startswith(f"{before}/"):
            renamed = (after + path.lstrip("/").removeprefix(before)).lstrip("/")
            covered = paths.matching([renamed], list(new_paths.values())) if renamed else []
            if len(covered) == len(new_paths):
                return (renamed,)
    return tuple(new_paths.values())


def _gone(since: Since, names: list[str]) -> Iterator[Drift]:
    """Yield a finding for each name that the code had at the commit and has nowhere at HEAD."""
    shrunk = {old: change.new_path for old, change in since.changes.items() if change.lines_removed}
    if not names or not shrunk:
        return
    code = since.code
    missing = code.words_in(since.commit, names, shrunk)
    if successors := list(filter(None, shrunk.values())):
        missing -= code.words_in(code.head, missing, successors)  # They are quicker to search.
    missing -= code.words_in(code.head, missing)
    for name in sorted(missing):
        yield Drift("gone", name, f"{name} is no longer in the code")


def _missing(code: Code, memory: Memory) -> list[Drift]:
    """Return findings for files whose deletion or rename is not yet committed."""
    absent = list(filter(code.lacks, memory.paths))
    try:
        if not absent or not code.since(memory.commit or "").base:
            return []
        deleted = code.deleted_uncommitted([path.lstrip("/") for path in absent])
        renamed = code.staged_renames if deleted else {}
    except (UnknownError, OutOfTimeError):
        return []
    return [
        _lost(path, {old: renamed[old] for old in files if old in renamed})
        for path in absent
        if (files := paths.matching([path], deleted))
    ]
