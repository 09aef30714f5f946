"""This module decides which project a checkout is, and notices when that changes.

The remote's URL decides. The checked-in file can keep a checkout with the store that it has used,
or give it the team's id, but it never leads to a store that another checkout made.
"""

import os
from functools import cached_property

from gitmemo.git.checkout import Checkout, project_override, remote_url, without_alias
from gitmemo.git.urls import (
    Project,
    in_usual_form,
    is_same_id,
    other_spellings,
    port_of,
    project_as_spelled,
    project_of_url,
    short_hash,
)
from gitmemo.state import SERVER_PORTS, LocalState
from gitmemo.store import checked_in
from gitmemo.store.remote import remote_of
from gitmemo.store.repository import Caller, Repository, project_folder

NO_REMOTE_HOST = "local"
_NOTED_PROJECT = "gitmemo.project"
_NOTED_FOLDER = "gitmemo.folder"


class Identity:
    """An Identity is the project of one checkout, as its remote and its files are now."""

    def __init__(self, caller: Caller, checkout: Checkout) -> None:
        self._caller, self._checkout, self._home = caller, checkout, caller.home
        self._ports_to_note: dict[str, str] = {}
        self._override = project_override(checkout)

    @cached_property
    def project(self) -> Project | None:
        if self._override:
            return Project.from_key(self._override)
        if self._checkout.root is None:
            return None
        own, noted = self._by_remote(), self._noted
        if noted == own:
            return own
        if noted and self._holds(noted, own):
            return noted
        if self._has_store(own):
            return own
        # Version 0.1.0 took each form of a URL for a project of its own, and named its store so.
        for spelled in (*self._as_spelled, *other_spellings(own)):
            if self._has_store(spelled):
                return spelled
        named = self._named
        if named is None or is_same_id(named.id, own.id):
            return own
        # The mark keeps this store apart from that of the project which it claims to be.
        return Project(f"{named.host}~{short_hash(own.key)}", named.id)

    @property
    def uses_memories(self) -> bool:
        if _NOTED_PROJECT in self._checkout.config:
            return True
        return self.project is not None and self._has_store(self.project)

    def earlier(self) -> Project | None:
        """Return the project that this checkout last used memories in, if that was another."""
        if self._override or self._noted in (None, self.project):
            return None
        return None if self._is_copy else self._noted

    def note(self) -> None:
        if self.project is None or self._override:
            return
        if self._ports_to_note:
            LocalState(self._home, self.project.key).write(SERVER_PORTS, self._ports_to_note)
            self._ports_to_note = {}
        self._checkout.note(_NOTED_PROJECT, self.project.key)
        self._checkout.note(_NOTED_FOLDER, self._checkout.main_root)

    def drop_note(self) -> None:
        """Take the note out of git's config, unless the store could not be found without it."""
        if self._noted == self._by_remote():
            self._checkout.drop_note(_NOTED_PROJECT)
            self._checkout.drop_note(_NOTED_FOLDER)

    @property
    def _is_copy(self) -> bool:
        folder, root = self._checkout.config.get(_NOTED_FOLDER, ""), self._checkout.main_root
        # A link that was left at the old name leads here, and so is no second checkout.
        is_elsewhere = os.path.realpath(folder) != os.path.realpath(root)
        return bool(folder) and is_elsewhere and os.path.exists(f"{folder}/.git")

    @property
    def _noted(self) -> Project | None:
        key = self._checkout.config.get(_NOTED_PROJECT) if self._checkout.root else None
        return Project.from_key(key) if key else None

    @cached_property
    def _url(self) -> str | None:
        url = remote_url(self._checkout)
        return without_alias(url, self._checkout) if url else None

    @property
    def _as_spelled(self) -> list[Project]:
        spelled = project_as_spelled(self._url) if self._url else None
        return [spelled] if spelled and spelled != project_of_url(self._url or "") else []

    @cached_property
    def _named(self) -> Project | None:
        file = checked_in.read(self._checkout, self._home)
        return file.project if file else None

    def _by_remote(self) -> Project:
        """Return the remote's project. A second server on one host gets its port in the key."""
        if self._url is None:
            root = self._checkout.main_root
            return Project(NO_REMOTE_HOST, f"{os.path.basename(root).lower()}-{short_hash(root)}")
        project, address = project_of_url(self._url), port_of(self._url)
        if address is None:
            return project
        protocol, port = address
        ports = LocalState(self._home, project.key).read(SERVER_PORTS, {})
        if protocol not in ports:
            remote = remote_of(Repository(self._caller, project))
            shared = (
                port_of(remote.url) if remote and project_of_url(remote.url) == project else None
            )
            ports = dict(filter(None, [address, shared])) | ports
            self._ports_to_note = ports if ports[protocol] == port else {}
        is_first = ports[protocol] == port
        return project if is_first else project._replace(host=f"{project.host}:{port}")

    def _holds(self, noted: Project, own: Project) -> bool:
        """Return whether the checkout is still `noted`, though its remote says `own`."""
        usual = in_usual_form(noted)
        if usual.host == own.host and is_same_id(usual.id, own.id):
            return not self._has_store(own)  # If there are two, `projects move` joins them.
        if self._is_copy:  # A copy that got a new remote is the start of another project.
            return False
        if self._named and is_same_id(self._named.id, usual.id):
            return True
        # An old branch lacks the file, and someone's pull request may have changed it.
        reviewed = checked_in.on_default_branch(self._checkout, self._home)
        return reviewed is not None and reviewed.is_for(usual)

    def _has_store(self, project: Project) -> bool:
        return os.path.isdir(os.path.join(project_folder(self._home, project), ".git"))
