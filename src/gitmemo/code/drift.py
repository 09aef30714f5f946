"""This module compares a memory's anchors and paths with the code on disk."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Literal

from gitmemo.code.anchoring import defining_files, files_at, is_side_file
from gitmemo.code.evidence import evidence, in_commits, span_since
from gitmemo.code.files import Files
from gitmemo.code.gist import stems_of
from gitmemo.code.history import History, OutOfTimeError, UnknownError
from gitmemo.code.mentions import is_named_by
from gitmemo.model import paths
from gitmemo.model.anchors import NO_FINGERPRINT, UNTOLD_FILE, Anchor, Drift, label_of, parts_of
from gitmemo.model.memory import Memory

_MOST_FILES_TRIED = 8


class Comparison:
    """A Comparison checks any number of memories, and reads each file once."""

    def __init__(self, history: History, branch: str | None, when: str = "") -> None:
        """If `when` says when things changed, the commits that did it are not looked for."""
        self.history = history
        self.disk = Files(history)
        self.lacks_evidence = False  # The time ran out before a change could be explained.
        self._branch = branch
        self._when = when
        self._commits: dict[str, Files] = {}

    def at(self, commit: str) -> Files:
        if commit not in self._commits:
            self._commits[commit] = Files(self.history, commit)
        return self._commits[commit]

    def drifts(self, memory: Memory, anchors: Sequence[Anchor]) -> list[Drift]:
        states: dict[tuple[str, str], list[Anchor]] = defaultdict(list)
        for anchor in (anchor for anchor in anchors if anchor.name or anchor.gist):
            states[anchor.subject].append(anchor)
        found = {subject: self._of_thing(memory, states[subject], states) for subject in states}
        drifts = {subject: drift for subject, drift in found.items() if drift}
        homes = {old: drift.file for (old, _), drift in drifts.items()}
        return [*drifts.values(), *self._of_paths(memory, anchors, homes)]

    def _of_thing(
        self, memory: Memory, states: list[Anchor], anchored: Collection[tuple[str, str]]
    ) -> Drift | None:
        """`states` are one thing's anchors, and `anchored` has all the things of the memory."""
        file, name = states[0].subject
        known = {state.fingerprint for state in states}
        if self._holds(memory, states, file, name) or not (name or self.disk.outline(file)):
            return None
        label = label_of(name) if name else file
        if self.disk.fingerprint(file, name):
            how = self._how(memory, [file], name, known)
            reason = f"{label} changed {how}" if how else f"{label} differs{self._origin(memory)}"
            return self._drift("changed", name, reason, file, name)
        if NO_FINGERPRINT in known:
            return None
        places = self._places(file, name)
        if any(place in anchored for place in places) and not _names(memory, file):
            return None  # It was one of two copies, and the other has its own anchor.
        for new_file, new_name in places:
            if self._holds(memory, states, new_file, new_name):
                is_wrong = new_file != file and self.disk.has(file) and _names(memory, file)
                reason = f"{label} moved to {new_file}" if is_wrong else ""
                return self._drift("renamed", name, reason, new_file, new_name)
        if renamed := self._renamed(file, name, known):
            reason = f"{label} was renamed to {label_of(renamed)}"
            reason = reason if is_named_by(memory, name) else ""
            return self._drift("renamed", name, reason, file, renamed)
        if moved := [other for other, new_name in places if other != file and new_name == name]:
            is_untold = file == UNTOLD_FILE
            how = self._how(memory, moved[:1] if is_untold else [moved[0], file], name, known)
            move = "" if is_untold else f"moved to {moved[0]} and "
            reason = f"{label} {move}changed {how}".rstrip()
            return self._drift("changed", name, reason, moved[0], name)
        if self.disk.is_unreadable(file):
            return Drift("unreadable", name, "", file=file)
        how = self._how(memory, [file], name, known) if file != UNTOLD_FILE else self._when
        absence = f"was removed {how}" if how else f"is not in this checkout{self._origin(memory)}"
        return Drift("gone", name, f"{label} {absence}", file=file)

    def _holds(self, memory: Memory, states: list[Anchor], file: str, name: str) -> bool:
        """Return whether the thing in this place is as it was, or is so in all that matters."""
        if self.disk.fingerprint(file, name) in {state.fingerprint for state in states}:
            return True
        gists = {state.gist for state in states if state.gist}
        return bool(gists) and self.disk.gist(file, name, stems_of(memory.text)) in gists

    def _places(self, file: str, name: str) -> list[tuple[str, str]]:
        """Return where a thing may have gone: to another file or, for a key, another section."""
        definition, word = parts_of(name)
        own_name = definition.rpartition(".")[2]
        files = defining_files(self.disk, own_name) if own_name else self.disk.lines_with(word)
        others = [other for other in files if is_side_file(file) or not is_side_file(other)]
        places = [(other, name) for other in others[:_MOST_FILES_TRIED]]
        if (outline := self.disk.outline(file)) and not outline.is_parsed:
            keys = (key.name for key in outline.definitions if key.own_name == own_name)
            places += [(file, key + name.removeprefix(definition)) for key in keys]
        return [place for place in places if self.disk.fingerprint(*place)]

    def _renamed(self, file: str, name: str, known: Collection[str]) -> str | None:
        """Two values are often equal by chance, so only a function or a class counts as renamed."""
        outline = self.disk.outline(file)
        if outline is None or parts_of(name)[0] != name:
            return None
        owner, _, own_name = name.rpartition(".")
        namesakes = [each for each in outline.definitions if each.own_name == own_name]
        near = outline.members(owner) if outline.named(owner) else namesakes
        names = (each.name for each in near if each.kind != "value")
        alike = {other for other in names if outline.fingerprint(other) in known}
        return alike.pop() if len(alike) == 1 else None

    def _how(self, memory: Memory, files: Sequence[str], name: str, known: Collection[str]) -> str:
        try:
            return self._when or evidence(self.disk, memory, files, name, known)
        except OutOfTimeError:
            self.lacks_evidence = True
            return "since it was saved"

    def _origin(self, memory: Memory) -> str:
        """No commit here explains the difference, so the memory is of code from elsewhere."""
        if memory.branch and memory.branch != self._branch:
            return f": it was saved on the branch {memory.branch}, whose code may not be merged"
        return ": it was saved with other code"

    def _drift(
        self, kind: Literal["changed", "renamed"], subject: str, reason: str, file: str, name: str
    ) -> Drift:
        outline = self.disk.outline(file) if reason else None
        line = outline.statements(name)[0].line if outline and name else 1
        return Drift(kind, subject, reason, (), file, line)

    def _of_paths(
        self, memory: Memory, anchors: Sequence[Anchor], homes: dict[str, str]
    ) -> Iterator[Drift]:
        """Yield a drift for each path, and each file that the text names, with no file left."""
        recorded = {anchor.file: anchor.fingerprint for anchor in anchors if not anchor.name}
        in_text = [file for file in recorded if not paths.matching(memory.paths, [file])]
        for path in (*memory.paths, *in_text):
            if path.startswith("!") or (not paths.is_pattern(path) and self.disk.has(path)):
                continue
            before = [] if paths.is_pattern(path) else files_at(path, recorded)
            before = before if len(before) == 1 and before[0].endswith(paths.plain(path)) else []
            before = before or self._once_at(memory, path)
            is_rooted = before == [paths.plain(path)]
            now = before if is_rooted else [*before, *files_at(path, self.disk.names)]
            if before and not any(map(self.disk.has, now)):
                if self.disk.is_unreadable(before[0]):
                    continue
                moves = self._followed(memory, before, recorded, homes)
                yield (
                    _renamed_path(memory, path, moves)
                    if moves
                    else self._lost(memory, path, before)
                )

    def _once_at(self, memory: Memory, path: str) -> list[str]:
        """Return a path's files in the memory's commit or, if they were new then, since."""
        if not memory.commit or not self.history.has(memory.commit):
            return []
        with suppress(UnknownError):
            if found := files_at(path, self.at(memory.commit).names):
                return found
            if not paths.is_pattern(path) and ".." not in path and "\0" not in path:
                span = span_since(self.history, memory)
                return [path] if self.history.edits(path.lstrip("/"), span) else []
        return []

    def _followed(
        self, memory: Memory, files: list[str], recorded: dict[str, str], homes: dict[str, str]
    ) -> dict[str, str]:
        """Return where files went. Without history, their content or their definitions tell."""
        renames: dict[str, str] = {}
        with suppress(UnknownError):
            renames |= self.history.renames_since("HEAD")
            if memory.commit and self.history.has(memory.commit):
                renames |= self.history.renames_since(memory.commit)
        found = {}
        for file in files:
            copies = self._copies(file, recorded[file]) if file in recorded else []
            candidates = [renames.get(file), homes.get(file), *copies]
            if new := next(filter(self.disk.has, filter(None, candidates)), None):
                found[file] = new
        return found

    def _copies(self, file: str, fingerprint: str) -> list[str]:
        """Many files with one content, such as empty ones, tell nothing."""
        with suppress(UnknownError):
            copies = self.disk.head.copies_of(file, fingerprint)
            return copies if len(copies) == 1 else []
        return []

    def _lost(self, memory: Memory, path: str, files: list[str]) -> Drift:
        absence = f"is not in this checkout{self._origin(memory)}"
        with suppress(UnknownError):
            if self._when or any(map(self.disk.head.has, files)):
                absence = f"was deleted {self._when}".rstrip()
            elif edits := self.history.edits(files[0], span_since(self.history, memory)):
                absence = f"was deleted {in_commits([edits[0].subject])}"
        return Drift("deleted", path, f"{path} {absence}", file=files[0])


def _renamed_path(memory: Memory, path: str, new_files: dict[str, str]) -> Drift:
    moved = _moved(path, new_files)
    is_wrong = _names(memory, path) and not any(_names(memory, new) for new in moved)
    reason = f"{path} was renamed to {', '.join(moved)}" if is_wrong else ""
    return Drift("renamed", path, reason, moved, next(iter(new_files.values())))


def _names(memory: Memory, file: str) -> bool:
    """Return whether the text itself names a file or folder, so that a move makes it wrong."""
    place = f"/{file.rstrip('*').strip('/')}"
    names = [f"/{name.strip('/')}" for name in paths.file_names(memory.text)]
    return any(place.endswith(name) or name.startswith(f"{place}/") for name in names)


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
