"""A store's history is a list of operations. Each says who did what, and by which means."""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from gitmemo.git import history, objects
from gitmemo.git.history import LoggedCommit
from gitmemo.model.memory import AGENT_CALLERS, Memory
from gitmemo.state import LAST_CHANGE
from gitmemo.store.message import AUTOMATIC, BACKGROUND_SOURCES, machine_of, trailers_of
from gitmemo.store.remote import KEPT_REF, remote_of
from gitmemo.store.store import Store
from gitmemo.store.workspace import Workspace

BY_AN_AGENT, PROPOSED, UNASKED = "by an agent", "proposed by an agent", "automatic"

_NOT_THE_USERS_DOING = (*AUTOMATIC, "purge", "undo", "git")


class Operation(NamedTuple):
    """An Operation is one commit of a store, with what its trailers say about it."""

    store: Store
    commit: LoggedCommit
    trailers: dict[str, str]
    is_undone: bool
    this_machine: str
    is_kept: bool  # A push replaced this commit, which stays here.

    @property
    def operation(self) -> str:
        return self.trailers.get("Operation", "git")

    @property
    def change(self) -> str:
        return self.trailers.get("Change", "")

    @property
    def subject(self) -> str:
        return self.commit.message.partition("\n")[0]

    @property
    def is_own(self) -> bool:
        """It was made on this machine, or under the address that the user has configured."""
        checkout, machine = self.store.caller.checkout, machine_of(self.change)
        if machine and machine == self.this_machine:
            return True
        # Many people share a made-up address, such as that of a container's user.
        is_telling = checkout.has_address or not (machine or remote_of(self.store))
        return is_telling and self.commit.author == checkout.author.email

    @property
    def origin(self) -> str:
        """This is empty if the commit's author made the change in person."""
        source = self.trailers.get("Source")
        if self.operation in ("accept", "adopt"):
            return PROPOSED
        if self.operation in AUTOMATIC or source == "hook":
            return UNASKED
        return BY_AN_AGENT if source in (*AGENT_CALLERS, "bridge") else ""

    @property
    def is_news(self) -> bool:
        """It is no mere upkeep, and the user neither did it themselves nor agreed to it."""
        is_upkeep = self.operation in ("init", "repair") and "Memory" not in self.trailers
        is_known = self.is_own and (not self.origin or self.operation == "accept")
        return not (is_upkeep or is_known)

    @property
    def order(self) -> str:
        """A later operation of one machine has a higher one, whatever its clock did."""
        return self.change or f"{self.commit.seconds * 10**9:016x}"

    @property
    def _is_from_here(self) -> bool:
        """An undo in one project leaves what you gave the organisation while in another."""
        project = self.store.caller.project
        if self.store.org is None or project is None:
            return True
        return self.trailers.get("Project") in (None, self.store.mark_of(project))

    @property
    def is_undoable(self) -> bool:
        is_background = self.trailers.get("Source") in BACKGROUND_SOURCES
        return (
            not self.is_undone
            and self.is_own
            and self._is_from_here
            and ("Memory" in self.trailers or self.operation == "config")
            and self.operation not in _NOT_THE_USERS_DOING
            and (self.operation == "dream" or not is_background)
        )


def operations_of(
    workspace: Workspace,
    memory: Memory | None = None,
    only_own: bool = False,
    spans: Mapping[Store, Sequence[str]] | None = None,
    since: float = 0,
) -> Iterator[Operation]:
    """Yield this project's commits in every store, or one memory's, the newest first.

    With `spans`, only those stores' branches are read, each as far back as its limits for git say.
    With `since`, older operations may be left out.
    """
    walks = []
    for store in workspace.refresh() if spans is None else spans:
        paths = files_of(store, memory)
        if store.head != objects.EMPTY_TREE and (paths or not memory):
            limits = None if spans is None else spans[store]
            walks += _walks(workspace, store, paths, limits, since)
    if only_own:  # Then no teammate's clock has a say in the order.
        walks = [(operation for operation in walk if operation.is_own) for walk in walks]
    undone = set()
    for operation in heapq.merge(*walks, key=lambda each: each.order, reverse=True):
        undone.add(operation.trailers.get("Undoes"))
        yield operation._replace(is_undone=operation.change in undone)


def operations_in(store: Store, *arguments: str) -> list[Operation]:
    """Return the operations that these arguments of git's choose, the newest first."""
    machine = _this_machine(store)
    return [
        _operation(store, each, machine) for each in history.read_commits(store.git, *arguments)
    ]


def files_of(store: Store, memory: Memory | None) -> list[str]:
    """Return the memory's file, and the names that it had in commits that were kept here."""
    if memory is None:
        return []
    kept = objects.blobs_in(store.git, KEPT_REF, [store.head]) if _has_kept(store) else {}
    earlier = {path for path in kept.values() if path.endswith(f"-{memory.id}.md")}
    return sorted(store.catalog.files_of([memory.id]) | earlier)


def _has_kept(store: Store) -> bool:
    return bool(store.is_teams and objects.resolve(store.git, KEPT_REF))


def _walks(
    workspace: Workspace, store: Store, paths: list[str], limits: Sequence[str] | None, since: float
) -> list[Iterator[Operation]]:
    """Return the store's operations. A commit that was kept here stands for the one sent for it."""
    here = workspace.project.key if workspace.project else None
    machine = _this_machine(store)

    def operations(commits: Iterator[LoggedCommit], is_kept: bool) -> Iterator[Operation]:
        for commit in commits:
            operation = _operation(store, commit, machine, is_kept)
            if paths or store.is_teams or operation.trailers.get("Project", here) == here:
                yield operation

    on_branch = operations(history.walk(store.git, paths, limits or (), since), is_kept=False)
    if limits is not None or not _has_kept(store):
        return [on_branch]
    # Where a commit was kept twice, the first is the fuller one.
    found = operations(history.beside_branch(store.git, KEPT_REF, paths), is_kept=True)
    kept = {each.order: each for each in found if each.operation not in ("keep", "init")}
    sent = (each for each in on_branch if each.order not in kept)
    return [sent, (kept[order] for order in sorted(kept, reverse=True))]


def _operation(
    store: Store, commit: LoggedCommit, machine: str, is_kept: bool = False
) -> Operation:
    return Operation(store, commit, trailers_of(commit.message), False, machine, is_kept)


def _this_machine(store: Store) -> str:
    return machine_of(store.state.read(LAST_CHANGE, ""))
