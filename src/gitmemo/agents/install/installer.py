"""Plans and makes the changes of `install` and `uninstall`."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from gitmemo.agents.install.changes import Change, edited, mentions_gitmemo, read
from gitmemo.agents.install.files import File
from gitmemo.agents.install.hosts import HOSTS, Host
from gitmemo.agents.install.notes import Notes
from gitmemo.agents.install.place import Place
from gitmemo.errors import InvalidError
from gitmemo.store.workspace import Workspace


class Installer:
    """Uninstalling finds our entries by their content, so also those that a teammate committed."""

    def __init__(self, workspace: Workspace) -> None:
        self._notes = Notes(workspace.home)
        root = None if workspace.is_inside_store else workspace.checkout.root
        self.places = [Place(), *([Place(Path(root))] if root else [])]

    def place(self, for_project: bool) -> Place:
        if for_project and len(self.places) == 1:
            raise InvalidError("This is not a code checkout.", "Go to one, or leave out --project.")
        return self.places[for_project]

    def wired(self) -> list[tuple[Host, Place]]:
        pairs = ((host, place) for host in HOSTS.values() for place in self.places)
        return [(host, place) for host, place in pairs if _is_wired(host, place)]

    def plan_install(self, host: Host, place: Place) -> list[Change]:
        return _changes(
            host.wiring(place).files, lambda file, text: edited(file.path, text, file.add)
        )

    def install(self, host: Host, place: Place) -> list[Change]:
        changes = self.plan_install(host, place)
        files = {file.path: file for file in host.wiring(place).files}
        self._notes.keep_new_folders(change.path for change in changes)
        for change in changes:
            file = files[change.path]
            is_first_install = _stripped(file, change.before) == change.before
            if is_first_install:
                self._notes.keep_original(file.path, change.before, _stripped(file, change.after))
            change.apply()
        return changes

    def plan_uninstall(self, targets: Sequence[tuple[Host, Place]]) -> list[Change]:
        """A file that another wired host uses too, such as a skill, stays."""
        staying = _files_of(pair for pair in self.wired() if pair not in targets)
        leaving = [
            file
            for path, file in _files_of(targets).items()
            if path not in staying and mentions_gitmemo(path)
        ]
        return _changes(leaving, self._without_gitmemo)

    def uninstall(self, targets: Sequence[tuple[Host, Place]]) -> list[Change]:
        changes = self.plan_uninstall(targets)
        for change in changes:
            change.apply()
        self._notes.clear(change.path for change in changes)
        return changes

    def _without_gitmemo(self, file: File, text: str | None) -> str | None:
        stripped = _stripped(file, text)
        return text if stripped == text else self._notes.restored(file.path, stripped)


def _changes(files: Iterable[File], edit: Callable[[File, str | None], str | None]) -> list[Change]:
    texts = ((file, read(file.path)) for file in files)
    changes = (Change(file.path, text, edit(file, text)) for file, text in texts)
    return [change for change in changes if change.before != change.after]


def _stripped(file: File, text: str | None) -> str | None:
    return edited(file.path, text, file.remove)


def _files_of(pairs: Iterable[tuple[Host, Place]]) -> dict[Path, File]:
    return {file.path.resolve(): file for host, at in pairs for file in host.wiring(at).files}


def _is_wired(host: Host, place: Place) -> bool:
    main = host.wiring(place).files[0]
    if not mentions_gitmemo(main.path):
        return False
    try:
        text = read(main.path)
        return _stripped(main, text) != text
    except InvalidError:
        return True
