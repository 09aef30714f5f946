"""This module drafts, remembers and changes memories, and sets the team's settings.

Each operation makes one commit in every store that it touches.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from gitmemo.errors import (
    ChangedError,
    GitmemoError,
    InvalidError,
    NotFoundError,
    PinnedError,
    ReviewNeededError,
    SecretError,
)
from gitmemo.git.checkout import Checkout
from gitmemo.model import fields, memory_file, paths, secrets, timestamps
from gitmemo.model.anchors import is_anchored
from gitmemo.model.fields import string_list
from gitmemo.model.markup import is_partly_hidden
from gitmemo.model.memory import (
    MOVED,
    PROJECT_SCOPES,
    PROPOSED_SCOPE,
    TEAM_SCOPES,
    WIDE_SCOPES,
    Memory,
    new_id,
    type_of,
    union,
)
from gitmemo.model.proposals import without_changes
from gitmemo.model.text import plural
from gitmemo.state import UNSAVED
from gitmemo.store import seen, team_settings
from gitmemo.store.anchoring import anchored
from gitmemo.store.message import Message
from gitmemo.store.remote import has_team, remote_of
from gitmemo.store.store import Store
from gitmemo.store.transaction import Transaction
from gitmemo.store.withheld import within_reach
from gitmemo.store.workspace import Workspace

_NOT_ADDED_TO_A_TWIN = (
    "type",
    "title",
    "description",
    "category",
    "confidence",
    "importance",
    "expires",
)


class ListEdits(NamedTuple):
    """These tags, paths and commands are added to, or taken from, whatever a memory has."""

    add_tags: Sequence[str] = ()
    remove_tags: Sequence[str] = ()
    add_paths: Sequence[str] = ()
    remove_paths: Sequence[str] = ()
    add_commands: Sequence[str] = ()
    remove_commands: Sequence[str] = ()


def draft(workspace: Workspace, values: Mapping[str, Any]) -> Memory:
    """Return a checked draft, placed in this project, branch and session. Nothing is stored."""
    now = timestamps.now()
    blank = Memory(
        new_id(), "", author=workspace.author.email, source=workspace.source, created=now
    )
    memory = fields.build({name: v for name, v in values.items() if v is not None}, blank)
    if not any(name.lower() == "scope" and value for name, value in values.items()):
        scope = type_of(memory.type).scope or workspace.settings["default_scope"]
        memory = memory._replace(scope=scope)
    return _placed(workspace, memory._replace(updated=memory.updated or memory.created))


def remember(
    workspace: Workspace,
    values: Mapping[str, Any],
    supersedes: Sequence[str] = (),
    allow_secret: bool = False,
) -> Memory:
    workspace.follow_checkout()
    memory = draft(workspace, {"branch": workspace.branch, **with_named_files(workspace, values)})
    if not memory.commit and not is_anchored(memory):
        [memory] = anchored(workspace, [memory])
    memory = _screened(memory, allow_secret)
    store = workspace.store_for(memory.scope)
    if not store.exists:
        workspace.team_settings.check_type(memory.type)
    replaced = within_reach(workspace, list(map(workspace.find, supersedes)))
    with _keeping_text(workspace, memory.text), workspace.transaction(store) as writing:
        workspace.team_settings.check_type(memory.type)
        stored = writing.add(memory)
        writing.supersede(replaced, stored)
        writing.commit("pin" if memory.pinned else "remember", stored.text)
    writing.warn_if_expired(stored)
    _warn_of_unused(workspace, values, memory, stored)
    if is_partly_hidden(stored.text):
        workspace.warn("Agents are not told the comment in it. In backticks, they would be.")
    return writing.outcome(stored)


def edit(
    workspace: Workspace,
    reference: str,
    values: Mapping[str, Any],
    based_on: Memory | None = None,
    supersedes: Sequence[str] = (),
    allow_secret: bool = False,
    lists: ListEdits | None = None,
) -> Memory:
    """Set a memory's fields. If it has changed since `based_on`, the two edits are merged."""
    found = list(map(workspace.find, [reference, *supersedes]))
    memory, *replaced = within_reach(workspace, found)
    if based_on == found[0]:
        based_on = memory
    store = workspace.store_for(memory.scope)
    with _keeping_text(workspace, values.get("text")), workspace.transaction(store) as writing:
        current = writing.get(memory.id)
        base = based_on or current
        new = revised(workspace, base, values, lists)
        if base != current:
            new = _merged(workspace, base, new, current)
        if new.text != current.text and not {"commit", "anchors"} & values.keys():
            [new] = anchored(workspace, [new]) if workspace.belongs_here(new) else [new]
        if allow_secret:
            new = _screened(new, allow_secret=True)
        if current.is_proposal and values.get("scope"):
            new = _rescoped_proposal(workspace, current, new)
        if current.is_agents and new.text != current.text and new.scope in TEAM_SCOPES:
            new = new._replace(source=values.get("source") or workspace.source)
        if workspace.is_agents and has_team(store) and new == current:
            _withdraw(workspace, current, values)
        if workspace.store_for(new.scope) is store:
            new = writing.change(new)
            writing.supersede(replaced, new)
            writing.commit("edit", new.text)
            if current.is_proposal and not workspace.is_agents:  # The user knows of this change.
                seen.forget_listed(store, seen.REVIEW, [new.id])
            return writing.outcome(new)
        writing.check_pin(current, new)
    return _move(workspace, current, new, replaced)


def revised(
    workspace: Workspace, base: Memory, values: Mapping[str, Any], lists: ListEdits | None = None
) -> Memory:
    """Return `base` with these changes made and checked. Nothing is stored."""
    new = fields.build(values, base)
    cleared = {name for name, value in values.items() if value is None}
    new = new._replace(
        paths=tuple(
            dict.fromkeys(normalised_paths(workspace, new.scope, new.paths, kept=base.paths))
        ),
        extra={name: value for name, value in new.extra.items() if name not in cleared},
    )
    if new.is_rule and not base.is_rule and "paths" not in values and workspace.code_root:
        named = _named_files(workspace.checkout, base.text)  # These were added unasked.
        new = new._replace(paths=()) if set(named).issuperset(new.paths) else new
    if lists:
        new = _with_list_edits(workspace, new, lists)
    if new.scope != base.scope:
        if base.reach == "org" and new.scope in PROJECT_SCOPES:
            raise InvalidError(
                f"{base.id} is the organisation's, so its text stays out of a project's store.",
                "To make an exception here, save your own words under the same key.",
            )
        new = _rescoped(workspace, new, values)
    if new.type != base.type:
        workspace.team_settings.check_type(new.type)
    return new


def change_each(
    workspace: Workspace,
    operation: str,
    memories: Iterable[Memory],
    change: Callable[[Memory], Memory],
) -> list[Memory]:
    """Apply `change` to the current version of each memory. If one is refused, none changes."""
    by_store: dict[Store, dict[str, Memory]] = defaultdict(dict)
    for memory in within_reach(workspace, list(memories)):
        by_store[workspace.store_of(memory)][memory.id] = memory
    with workspace.transactions(by_store) as opened:
        changed = {
            writing: [writing.change(change(writing.get(id_))) for id_ in by_store[store]]
            for store, writing in opened.items()
        }
        for writing, results in changed.items():
            writing.commit(operation, summary_of(results))
    return [writing.outcome(memory) for writing, results in changed.items() for memory in results]


@contextmanager
def unchanged(workspace: Workspace, memory: Memory) -> Iterator[None]:
    is_same = workspace.find(memory.id) == memory
    [reached] = within_reach(workspace, [memory]) if is_same else [memory]
    store = workspace.store_of(reached)
    with store.writing():
        if not is_same or store.catalog.get(reached.id) != reached:
            raise ChangedError(f"{memory.id} changed meanwhile, so nothing was done.")
        yield


def summary_of(memories: Sequence[Memory]) -> str:
    """Return the summary of a commit that changes these memories."""
    return memories[0].text if len(memories) == 1 else plural(len(memories))


def settle_deletions(store: Store, forget: bool) -> int:
    """Write back the files of an unconfirmed deletion, as forgotten or as they were."""
    from gitmemo.model.merge import as_deleted
    from gitmemo.store.hand_edits import MISSING, HandEdits

    with store.writing():
        memories = HandEdits(store, store.head, store.dirty_paths).unconfirmed
        if memories:
            store.restore_files({memory.file: MISSING for memory in memories})
        if forget:
            writing = Transaction(store)
            for memory in memories:
                writing.put(as_deleted(memory))
            writing.commit("forget", f"{plural(len(memories))} deleted by hand")
        return len(memories)


def keep_unsaved(workspace: Workspace, text: str) -> str:
    """Put text that could not be saved where the user can get it back, and return that path."""
    name = new_id()
    content = f"{secrets.redact(text, shared=False)}\n".encode(errors="replace")
    workspace.state.write_bytes(UNSAVED, content, name)
    return workspace.state.path(UNSAVED, name)


def warn_of_departure(store: Store) -> None:
    if store.is_teams and remote_of(store):
        store.caller.warn(
            "What was already shared stays in the team's history. See `gitmemo purge`."
        )


def set_team_setting(store: Store, name: str, value: Any, operation: str = "config") -> None:
    secrets.refuse(str(value))
    if store.caller.is_agents and has_team(store):
        raise ReviewNeededError("An agent cannot change the team's settings.")
    with store.writing():
        old = settings_file(store)
        try:
            new = team_settings.with_setting(old, name, value)
        except InvalidError as error:
            raise InvalidError(f"Bad {name}: {error.message}", error.hint) from None
        if new != old:
            summary = f"{name} = {'default' if value is None else value}"
            store.commit_own_files({team_settings.FILE: new}, Message(operation, summary))


def settings_file(store: Store) -> bytes:
    """Return the team's settings file, or raise if it is broken. Call it while `writing`."""
    if problem := store.catalog.problems().get(team_settings.FILE):
        raise InvalidError(problem, "Fix that file first.")
    entry = store.worktree.read(team_settings.FILE)
    return entry.content if entry and entry.content else b""


def with_named_files(workspace: Workspace, values: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return a new memory's fields, with the files that its text names added to `paths`."""
    text = values.get("text")
    if not workspace.code_root or values.get("scope") in WIDE_SCOPES or not isinstance(text, str):
        return values
    given = normalised_paths(workspace, values.get("scope"), values.get("paths"))
    # A rule's paths confine it, so only its writer may give it the first.
    is_rule = type_of(str(values.get("type")).strip().lower()).standing
    files = [] if is_rule and not given else _named_files(workspace.checkout, text)
    named = [file for file in files if not paths.matching(given, [file])]
    return {**values, "paths": given + named} if given or named else values


def normalised_paths(
    workspace: Workspace, scope: str | None, typed: Any, kept: Collection[str] = ()
) -> list[str]:
    """Return paths as a memory stores them. Those in `kept` are stored already, and stay."""
    for path in set(string_list(typed)) - set(kept):
        paths.check_limits(path)
    if not workspace.code_root or scope in WIDE_SCOPES:
        return list(string_list(typed))
    checkout = workspace.checkout
    return [path if path in kept else _from_root(checkout, path) for path in string_list(typed)]


def _placed(workspace: Workspace, memory: Memory) -> Memory:
    """Return the memory with the project, branch or session that its scope ties it to."""
    workspace.store_for(memory.scope)  # This raises if the scope needs a project and there is none.
    is_tied = memory.scope in ("personal", "session")
    memory = memory._replace(
        project=workspace.project.key if is_tied and workspace.project else None,
        session=memory.session or (workspace.session if memory.scope == "session" else None),
    )
    if memory.scope == "org":  # Other projects' people read it, and have no use for our code.
        memory = memory._replace(branch=None, commit=None, anchors=())
    if memory.scope == "branch" and not (memory.branch or workspace.branch):
        raise GitmemoError("HEAD is detached, so there is no branch scope.", "Switch to a branch.")
    if memory.scope == "session" and not memory.session:
        raise GitmemoError("There is no agent session here.", "Set GITMEMO_SESSION to name one.")
    if memory.scope == "branch" and not memory.branch:
        memory = memory._replace(branch=workspace.branch)
    fields.check_complete(memory)
    return memory


def _screened(memory: Memory, allow_secret: bool) -> Memory:
    """Refuse a secret before a store is made for it, or mark it as a false alarm."""
    content = memory_file.render(memory).decode()
    if allow_secret:
        allowed = union(memory.allowed_secrets, secrets.fingerprints(content))
        return memory._replace(allowed_secrets=allowed)
    secrets.refuse(content, memory.allowed_secrets, shared=memory.is_for_team)
    return memory


@contextmanager
def _keeping_text(workspace: Workspace, text: Any) -> Iterator[None]:
    """Keep the text in a file if the store stops the write, since it may be from a pipe."""
    try:
        yield
    except (InvalidError, NotFoundError, PinnedError, SecretError):
        raise  # The request itself is at fault.
    except GitmemoError as error:
        with suppress(OSError):
            if isinstance(text, str):
                kept = keep_unsaved(workspace, text)
                error.hint = f"{error.hint} Your text is kept in {kept}".lstrip()
        raise


def _merged(workspace: Workspace, base: Memory, edited: Memory, current: Memory) -> Memory:
    from gitmemo.model.merge import merge_memory

    mine = edited.revising(base, workspace.author.email, timestamps.now())
    merged = merge_memory(base, mine, current)
    if len(merged.rivals) > len(current.rivals):
        workspace.warn(f"{merged.id} changed meanwhile. See `gitmemo conflicts`.")
    return merged


def _with_list_edits(workspace: Workspace, memory: Memory, lists: ListEdits) -> Memory:
    added_tags = fields.build({"tags": lists.add_tags}, memory).tags
    removed_tags = fields.build({"tags": lists.remove_tags}, memory).tags
    added_paths = tuple(normalised_paths(workspace, memory.scope, lists.add_paths))
    removed_paths = normalised_paths(workspace, memory.scope, lists.remove_paths, memory.paths)
    # A file that has been deleted can no longer show that it was named from this folder.
    removed_paths += [
        workspace.checkout.relative(p) for p in removed_paths if p not in memory.paths
    ]
    commands = union(memory.commands, string_list(lists.add_commands))
    return memory._replace(
        commands=tuple(each for each in commands if each not in string_list(lists.remove_commands)),
        tags=tuple(tag for tag in union(memory.tags, added_tags) if tag not in removed_tags),
        paths=tuple(path for path in union(memory.paths, added_paths) if path not in removed_paths),
    )


def _rescoped(workspace: Workspace, memory: Memory, values: Mapping[str, Any]) -> Memory:
    """Place a memory in its new scope, without the branch or session that it was written in."""
    if memory.scope == "branch" and not values.get("branch"):
        memory = memory._replace(branch=None)
    if memory.scope in (*TEAM_SCOPES, "session") and not values.get("session"):
        memory = memory._replace(session=None)
    return _placed(workspace, memory)


def _rescoped_proposal(workspace: Workspace, proposal: Memory, new: Memory) -> Memory:
    """Return a proposal that was given a scope. One of the user's own takes it out of the inbox."""
    if new.scope not in TEAM_SCOPES:
        return new.unmarked()
    if not workspace.is_agents and not proposal.amends:
        return new
    # Only `review` may carry it out, since it is an agent's wish or changes other memories.
    extra = {**new.extra, PROPOSED_SCOPE: new.scope}
    return new._replace(scope=proposal.scope, project=proposal.project, extra=extra)


def _withdraw(workspace: Workspace, memory: Memory, names: Collection[str]) -> None:
    """An agent has set these fields to what the team has, so it no longer proposes others."""
    with workspace.transaction(workspace.personal_store) as inbox:
        for proposal in workspace.for_the_team():
            if (
                proposal.is_proposal
                and proposal.proposed_changes
                and proposal.amends[0] == memory.id
            ):
                inbox.put_copy(without_changes(proposal, memory, names))
        inbox.commit("propose", memory.text)


def _warn_of_unused(
    workspace: Workspace, values: Mapping[str, Any], wanted: Memory, stored: Memory
) -> None:
    unused = [
        name
        for name in _NOT_ADDED_TO_A_TWIN
        if values.get(name) is not None and getattr(wanted, name) != getattr(stored, name)
    ]
    if unused:
        workspace.warn(
            f"{stored.id} already says that, and keeps its {', '.join(unused)}. "
            f"`gitmemo edit {stored.id}` changes it."
        )


def _move(workspace: Workspace, old: Memory, new: Memory, replaced: list[Memory]) -> Memory:
    """Move a memory to another store.

    The destination commits first and under the same id, so that a retry is safe.
    """
    source, destination = workspace.store_for(old.scope), workspace.store_for(new.scope)
    if workspace.is_agents and has_team(source):
        raise ReviewNeededError(f"An agent cannot take {old.id} away from the team.")
    new = new.unmarked()
    with workspace.transactions([source, destination]) as opened:
        arriving, leaving = opened[destination], opened[source]
        if not arriving.memories.get(new.id):
            new = new._replace(file="")  # Its old name may spell out text that was edited away.
        moved = arriving.add(new)
        arriving.supersede(replaced, moved)
        if arriving.needs_review:
            arriving.commit("move", moved.text)
            return arriving.outcome(moved)
        unpinned = leaving.put(leaving.get(old.id)._replace(pinned=False))
        leaving.put(unpinned.forgotten(f"{MOVED} the {destination.kind} store"))
        arriving.commit("move", moved.text)
        leaving.commit("move", old.text)
    warn_of_departure(source)
    return moved


def _from_root(checkout: Checkout, path: str) -> str:
    """Name a real file or folder from the checkout's root. A pattern stays as it is."""
    is_inside = os.path.isabs(path) and not checkout.relative(path).startswith("..")
    if path == "/" or not (is_inside or os.path.lexists(os.path.join(checkout.folder, path))):
        return path
    relative = checkout.relative(path)
    if relative.split("/")[0] in (".", ".."):
        return path
    return f"{relative}/" if path.endswith("/") else relative


def _named_files(checkout: Checkout, text: str) -> list[str]:
    found, partial = [], []
    for name in paths.file_names(text):
        relative = checkout.relative(name)
        if relative.split("/")[0] in ("..", ".", ".git"):
            continue
        on_disk = os.path.join(checkout.root or "", relative)
        if os.path.isfile(on_disk) or (name.endswith("/") and os.path.isdir(on_disk)):
            found.append(f"{relative}/" if name.endswith("/") else relative)
        elif not os.path.isabs(name):
            partial.append(name)
    return list(dict.fromkeys(found + _ending_in(checkout, partial)))


def _ending_in(checkout: Checkout, names: Collection[str]) -> list[str]:
    """Return, for each name, the tracked file that ends in it, if there is just one."""
    if not names:
        return []
    patterns = (f":(top)*/{name.replace('[', '?')}" for name in names)
    globbing = {"GIT_LITERAL_PATHSPECS": "0"}
    listing = checkout.git.start("ls-files", "-z", "--full-name", "--", *patterns, env=globbing)
    files = set(listing.communicate()[0].decode(errors="replace").split("\0"))
    candidates = ([file for file in files if file.endswith(f"/{name}")] for name in names)
    return [matches[0] for matches in candidates if len(matches) == 1]
