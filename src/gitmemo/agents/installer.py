"""The installer plans and makes the changes of `install`, and takes every byte of them back."""

import difflib
import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gitmemo.agents import git_hooks
from gitmemo.errors import GitmemoError, InvalidError
from gitmemo.formats.files import overwrite
from gitmemo.git.run import Git, split_records
from gitmemo.hosts import HOST_NAMES, host_named
from gitmemo.hosts.config.files import File, Target, mentions_gitmemo
from gitmemo.hosts.host import Host
from gitmemo.process import find_program
from gitmemo.state import INSTALLS, LocalState
from gitmemo.store.workspace import Workspace

HOSTS = {name: host_named(name) for name in HOST_NAMES}
_BOM = "\ufeff"


@dataclass(frozen=True)
class FileEdit:
    """A FileEdit holds a file's text before and after. None means that the file does not exist."""

    path: Path
    before: str | None
    after: str | None

    @property
    def action(self) -> str:
        if self.before is None:
            return "create"
        return "delete" if self.after is None else "update"

    def diff(self) -> Iterator[str]:
        before, after = ((text or "").splitlines() for text in (self.before, self.after))
        # The diff has no context lines, since in a settings file those may hold keys and tokens.
        return difflib.unified_diff(before, after, str(self.path), str(self.path), n=0, lineterm="")

    def to_json(self) -> dict[str, str]:
        return {"path": str(self.path), "action": self.action, "diff": "\n".join(self.diff())}

    def apply(self) -> None:
        if _read(self.path) != self.before:
            raise GitmemoError(f"{self.path} changed just now.", "Run the command again.")
        if self.after is None:
            self.path.resolve().unlink()
        else:
            overwrite(self.path, self.after.encode())


class Installer:
    """The Installer wires hosts to gitmemo, and unwires them.

    It finds our entries by their content, so it also finds those that a teammate committed.
    """

    GIT_HOOKS = git_hooks.NAMES

    def __init__(self, workspace: Workspace) -> None:
        self._originals = _Originals(workspace.home)
        self._state = LocalState(workspace.home)
        self._workspace = workspace
        root = workspace.code_root
        self.targets = [Target(), Target(Path(root))] if root else [Target()]

    def target(self, for_project: bool) -> Target:
        if for_project and len(self.targets) == 1:
            raise InvalidError("This is not a code checkout.", "Go to one, or leave out --project.")
        return self.targets[1] if for_project else self.targets[0]

    def found_hosts(self) -> list[Host]:
        """Return the hosts that are on this machine."""
        user = self.targets[0]
        return [h for h in HOSTS.values() if find_program(h.name) or h.folder(user).is_dir()]

    def wired(self) -> list[tuple[Host, Target]]:
        pairs = ((host, target) for host in HOSTS.values() for target in self.targets)
        return [(host, target) for host, target in pairs if _is_wired(host, target)]

    def plan_install(self, host: Host, target: Target) -> list[FileEdit]:
        return _changes(
            host.files(target).files, lambda file, text: _edited(file.path, text, file.add)
        )

    def install(self, host: Host, target: Target) -> list[FileEdit]:
        changes = self.plan_install(host, target)
        files = {file.path: file for file in host.files(target).files}
        self._originals.keep_new_folders(change.path for change in changes)
        for change in changes:
            file = files[change.path]
            is_first_install = _stripped(file, change.before) == change.before
            if is_first_install:
                self._originals.keep_original(
                    file.path, change.before, _stripped(file, change.after)
                )
            change.apply()
        if target.project:
            self._note_checkout()
        return changes

    def plan_uninstall(self, targets: Sequence[tuple[Host, Target]]) -> list[FileEdit]:
        """Return the edits that unwire hosts. A file that another wired host uses too stays."""
        staying = _files_of(pair for pair in self.wired() if pair not in targets)
        leaving = [
            file
            for path, file in _files_of(targets).items()
            if path not in staying and mentions_gitmemo(path)
        ]
        return _changes(leaving, self._without_gitmemo)

    def uninstall(self, targets: Sequence[tuple[Host, Target]]) -> list[FileEdit]:
        changes = self.plan_uninstall(targets)
        for change in changes:
            change.apply()
        self._originals.clear(change.path for change in changes)
        return changes

    def git_hooks_folder(self) -> tuple[Path, bool]:
        """Return the folder of the checkout's git hooks, and whether others use it too."""
        folder = git_hooks.hooks_folder(self._workspace)
        return folder, git_hooks.is_shared(self._workspace, folder)

    def install_git_hooks(self, dry_run: bool = False) -> list[str]:
        """Add gitmemo to the git hooks, and return a line for each hook that changes."""
        lines = git_hooks.install(self._workspace, dry_run)
        if not dry_run:
            self._note_checkout(git_hooks.hooks_folder(self._workspace))
        return lines

    def uninstall_git_hooks(self, dry_run: bool = False) -> list[str]:
        return git_hooks.uninstall(self._workspace, dry_run)

    def clear_git_config(self) -> None:
        """Remove what gitmemo noted by itself in the checkout's git config."""
        self._workspace.drop_project_note()

    def tracked_files(self, changes: Iterable[FileEdit], with_git_hooks: bool) -> list[str]:
        """Return the files among these changes, and the git hooks, that the checkout tracks."""
        root = self._workspace.code_root
        if not root:
            return []
        hooks = git_hooks.installed(self._workspace) if with_git_hooks else []
        # A change goes through a link, to a file that may be tracked although the link is not.
        paths = (path.resolve() for path in [*(change.path for change in changes), *hooks])
        inside = [str(path) for path in paths if path.is_relative_to(root)]
        if not inside:
            return []
        return split_records(Git(root).run("ls-files", "-z", "--", *inside))

    def without_tracked(self, pairs: Iterable[tuple[Host, Target]]) -> list[tuple[Host, Target]]:
        """Return those that can be uninstalled with no change to a tracked file."""
        own: list[tuple[Host, Target]] = []
        for pair in pairs:
            # Hosts may share a file, which changes only when the last of them goes.
            if not self.tracked_files(self.plan_uninstall([*own, pair]), with_git_hooks=False):
                own.append(pair)
        return own

    def other_checkouts(self, hosts: Sequence[Host], with_git_hooks: bool) -> list[str]:
        """Return the other checkouts where `install` put these hooks, and that still have them."""
        is_here = with_git_hooks and self._workspace.code_root
        own_hooks = git_hooks.installed(self._workspace) if is_here else []
        own_folders = {hook.parent for hook in own_hooks}  # Worktrees share theirs.

        def has_git_hooks(folder: str | None) -> bool:
            if not (with_git_hooks and folder) or Path(folder) in own_folders:
                return False
            return len(git_hooks.missing_in(Path(folder))) < len(git_hooks.NAMES)

        return [
            root
            for root, folder in sorted(self._checkouts().items())
            if root != self._workspace.code_root
            and (has_git_hooks(folder) or any(_is_wired(h, Target(Path(root))) for h in hosts))
        ]

    def _checkouts(self) -> dict[str, str | None]:
        """Return each checkout that `install` has changed, with its git hooks' folder if any."""
        noted = self._state.read(INSTALLS, {}, "checkouts")
        return {root: folder for root, folder in noted.items() if os.path.isdir(root)}

    def _note_checkout(self, git_hooks_folder: Path | None = None) -> None:
        checkouts, root = self._checkouts(), str(self._workspace.code_root)
        checkouts[root] = str(git_hooks_folder) if git_hooks_folder else checkouts.get(root)
        self._state.write(INSTALLS, checkouts, "checkouts")

    def _without_gitmemo(self, file: File, text: str | None) -> str | None:
        stripped = _stripped(file, text)
        return text if stripped == text else self._originals.restored(file.path, stripped)


def _changes(
    files: Iterable[File], edit: Callable[[File, str | None], str | None]
) -> list[FileEdit]:
    texts = ((file, _read(file.path)) for file in files)
    changes = (FileEdit(file.path, text, edit(file, text)) for file, text in texts)
    return [change for change in changes if change.before != change.after]


def _stripped(file: File, text: str | None) -> str | None:
    return _edited(file.path, text, file.remove)


def _files_of(pairs: Iterable[tuple[Host, Target]]) -> dict[Path, File]:
    files = (file for host, target in pairs for file in host.files(target).files)
    return {file.path.resolve(): file for file in files}


def _is_wired(host: Host, target: Target) -> bool:
    main = host.files(target).files[0]
    if not mentions_gitmemo(main.path):
        return False
    try:
        text = _read(main.path)
        return _stripped(main, text) != text
    except InvalidError:
        return True


def _read(path: Path) -> str | None:
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return None
    except UnicodeDecodeError:
        raise InvalidError(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from None


def _edited(path: Path, text: str | None, edit: Callable[[str], str]) -> str | None:
    """Return `text` after `edit`, which sees neither a byte order mark nor Windows line ends."""
    original = text or ""
    mark = _BOM if original.startswith(_BOM) else ""
    line_end = "\r\n" if original.count("\r\n") * 2 > original.count("\n") else "\n"
    plain = original.removeprefix(mark).replace(line_end, "\n")
    try:
        result = edit(plain)
    except (ValueError, RecursionError) as error:
        raise InvalidError(
            f"{path} is broken: {error}.", "Nothing was changed. Fix it, then run this again."
        ) from None
    if result == plain:
        return text
    return mark + result.replace("\n", line_end) if result else None


class _Originals:
    """These records let `uninstall` put files and folders back as they were before `install`."""

    def __init__(self, home: str) -> None:
        self._state = LocalState(home)

    def keep_original(self, path: Path, original: str | None, stripped: str | None) -> None:
        """Keep how `original` differs from `stripped`, which removing our entries will leave.

        `stripped` lacks what was empty before. The rest is not kept, since it may hold keys.
        """
        self._state.delete(INSTALLS, _digest(str(path)))
        if original is None or original == stripped:
            return
        stripped = stripped or ""
        head = _shared_length(original, stripped)
        tail = _shared_length(original[head:][::-1], stripped[head:][::-1])
        middle = original[head : len(original) - tail]
        self._write(_digest(str(path)), [_digest(stripped), head, middle, len(stripped) - tail])

    def restored(self, path: Path, stripped: str | None) -> str | None:
        """Return the original text, or `stripped` if someone has changed the file since."""
        text = stripped or ""
        match self._state.read(INSTALLS, name=_digest(str(path))):
            case [digest, start, middle, end] if digest == _digest(text):
                return f"{text[:start]}{middle}{text[end:]}"
        return stripped

    def keep_new_folders(self, files: Iterable[Path]) -> None:
        if missing := {str(path) for file in files for path in file.parents if not path.exists()}:
            self._write("folders", sorted({*self._state.read(INSTALLS, [], "folders"), *missing}))

    def clear(self, files: Iterable[Path]) -> None:
        """Forget these files, and remove the empty folders that we made for them."""
        ours = set(self._state.read(INSTALLS, [], "folders"))
        for file in files:
            self._state.delete(INSTALLS, _digest(str(file)))
            with suppress(OSError):  # A folder that is not empty stays.
                for folder in file.parents:
                    if str(folder) in ours or folder / "SKILL.md" == file:
                        folder.rmdir()
        if ours:
            self._write("folders", sorted(filter(os.path.exists, ours)))

    def _write(self, name: str, value: object) -> None:
        self._state.write(INSTALLS, value, name)


def _shared_length(one: str, other: str) -> int:
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071 - These are not paths.


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()
