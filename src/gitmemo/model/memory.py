"""This module defines a memory as a value, and the types that it can have."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from gitmemo.model.paths import is_sweeping, narrow_down

SCOPES = ("session", "personal", "branch", "project", "org", "global")  # The narrowest comes first.
PROJECT_SCOPES = ("project", "branch")
TEAM_SCOPES = (*PROJECT_SCOPES, "org")
WIDE_SCOPES = ("org", "global")  # Their memories are about no one checkout.
STATUSES = ("active", "superseded", "forgotten")
# These extra fields mark a personal memory that is meant for the team. See docs/format.md.
PROPOSED_SCOPE, AMENDS, PROPOSED_CHANGES = "proposed_scope", "amends", "proposed_changes"
WITHHELD = "withheld"
MARKS = (PROPOSED_SCOPE, AMENDS, PROPOSED_CHANGES, WITHHELD)
# An import keeps track of its sources in these fields.
IMPORTED_FROM, ALSO_IMPORTED_FROM, IMPORTED_AS = IMPORT_MARKS = (
    "imported_from",
    "also_imported_from",
    "imported_as",
)
AGENT_CALLERS = ("mcp", "shell", "capture")
# A memory's source may also be a tool whose notes an agent wrote.
_AGENT_SOURCES = (*AGENT_CALLERS, "claude-code", "mem0", "dsh-mnemo")
WORDING = ("text", "title", "description")
MOVED = "moved to"  # A memory that went to another store is forgotten with this reason.
CITATION = r"\[memo:([a-z0-9_-]{4,64})\]"
_BASE32 = b"abcdefghijklmnopqrstuvwxyz234567" * 8


class MemoryType(NamedTuple):
    importance: float = 0.6
    standing: bool = False
    half_life_days: int | None = None
    retention_days: int | None = None
    scope: str | None = None


TYPES = {
    "rule": MemoryType(0.9, standing=True),
    "pitfall": MemoryType(0.85, standing=True),
    "decision": MemoryType(0.8),
    "convention": MemoryType(0.75),
    "preference": MemoryType(0.75, scope="personal"),
    "reference": MemoryType(),
    "fact": MemoryType(half_life_days=365),
    "task": MemoryType(half_life_days=120),
    "event": MemoryType(0.5, half_life_days=60),
    "session_state": MemoryType(0.4, half_life_days=14, retention_days=90, scope="personal"),
    "compact_summary": MemoryType(0.4, half_life_days=14, retention_days=90, scope="personal"),
}
SESSION_NOTE_TYPES = ("session_state", "compact_summary")
_TEAM_DEFINED = MemoryType()


def type_of(name: str) -> MemoryType:
    return TYPES.get(name, _TEAM_DEFINED)


class _NoFields(dict[str, Any]):
    """All memories without extra fields share one of these, so it refuses to change."""

    def _refuse(self, *_: Any, **__: Any) -> Any:
        raise TypeError("A memory cannot be changed.")

    __setitem__ = __ior__ = setdefault = update = _refuse


class Rival(NamedTuple):
    """A Rival is a version of the text that a merge could not combine with the body."""

    text: str
    author: str | None


# Memory is no dataclass, because importing that module costs a hook as much as starting Python.
class Memory(NamedTuple):
    id: str
    text: str
    file: str = ""
    type: str = "fact"
    scope: str = "project"
    title: str | None = None
    description: str | None = None
    category: str | None = None
    key: str | None = None
    pinned: bool = False
    tags: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    confidence: float = 1.0
    importance: float = type_of("fact").importance
    author: str | None = None
    edited_by: str | None = None
    source: str | None = None
    project: str | None = None
    session: str | None = None
    branch: str | None = None
    commit: str | None = None
    anchors: tuple[str, ...] = ()
    created: str | None = None
    updated: str | None = None
    expires: str | None = None
    status: str = "active"
    superseded_by: str | None = None
    reason: str | None = None
    rivals: tuple[Rival, ...] = ()
    resolved: tuple[str, ...] = ()
    distinct_from: tuple[str, ...] = ()
    allowed_secrets: tuple[str, ...] = ()
    extra: Mapping[str, Any] = _NoFields()

    @property
    def is_active(self) -> bool:
        return self.status == "active"

    @property
    def is_rule(self) -> bool:
        """It is a rule or a pitfall, which an agent must have whole wherever it applies."""
        return type_of(self.type).standing

    @property
    def is_standing(self) -> bool:
        """A standing memory belongs in every context. A rule for only some files does not."""
        return self.pinned or (self.is_rule and not narrow_down(self.paths))

    @property
    def steers(self) -> bool:
        """An agent gets it unasked: as a pin or rule, before a command, or with every file."""
        is_ordered = self.pinned or self.is_rule or bool(self.commands)
        return is_ordered or any(map(is_sweeping, self.paths))

    @property
    def is_agents(self) -> bool:
        """An agent wrote it, or reworded it."""
        return self.source in _AGENT_SOURCES

    @property
    def is_of_project(self) -> bool:
        """Some memories are about no one checkout, and a session's note is about a moment."""
        return self.reach not in WIDE_SCOPES and self.type not in SESSION_NOTE_TYPES

    @property
    def reach(self) -> str:
        """This is the scope that it has, or the team's that it is meant for."""
        return self.proposed_scope or self.scope

    @property
    def proposed_scope(self) -> str | None:
        """This is the team's scope that a personal memory is meant for, if it is meant for one."""
        wanted = self.extra.get(PROPOSED_SCOPE)
        if not wanted or self.scope in TEAM_SCOPES:
            return None
        return str(wanted) if wanted in TEAM_SCOPES else "project"

    @property
    def is_for_team(self) -> bool:
        return self.scope in TEAM_SCOPES or self.proposed_scope is not None

    @property
    def is_proposal(self) -> bool:
        """A proposal waits in the inbox for a person to give it to the team."""
        return bool(self.proposed_scope) and self.is_active and not self.is_withheld

    @property
    def proposes_forget(self) -> bool:
        return "status" in self.proposed_changes

    @property
    def proposes_confirmation(self) -> bool:
        """It would only say that a memory is still true of the code."""
        changes = set(self.proposed_changes)
        return bool(changes & {"anchors", "commit"}) and changes <= {"anchors", "commit", "paths"}

    @property
    def is_withheld(self) -> bool:
        """It would be the team's, but it was retired before it left, or its branch is unpushed."""
        return bool(self.extra.get(WITHHELD) and self.proposed_scope) and not self.has_moved

    @property
    def has_moved(self) -> bool:
        """This is the copy that was left behind when the memory went to another store."""
        return not self.is_active and (self.reason or "").startswith(MOVED)

    @property
    def imported_from(self) -> tuple[str, str]:
        """This is the fingerprint of the text as it was imported, and the name of its file."""
        fingerprint, _, name = str(self.extra.get(IMPORTED_FROM, "")).partition(" ")
        return fingerprint, name

    @property
    def amends(self) -> list[str]:
        """These are the ids of the team's memories that it would change or supersede."""
        return self._listed(AMENDS)

    @property
    def proposed_changes(self) -> list[str]:
        """These fields of the first memory that it amends would change. A new memory has none."""
        return self._listed(PROPOSED_CHANGES) if self.amends else []

    def _listed(self, mark: str) -> list[str]:
        named = self.extra.get(mark) or []
        return list(map(str, named if isinstance(named, list) else [named]))

    @property
    def key_slot(self) -> tuple[str, str] | None:
        """Two active memories with the same slot are in dispute."""
        return (self.namespace, self.key.casefold()) if self.key else None

    @property
    def writer(self) -> str | None:
        """The writer is whoever wrote the text as it stands."""
        return self.edited_by or self.author

    @property
    def citation(self) -> str:
        return f"[memo:{self.id}]"

    @property
    def namespace(self) -> str:
        """A memory's key and its text count as unique within its namespace."""
        # What is meant for the team stays apart, so that it never absorbs or replaces one's own.
        if self.extra and self.scope == "personal" and self.proposed_scope:
            if self.proposed_scope != "branch" or not self.branch:
                return proposals_namespace(self.project, store_kind(self.proposed_scope))
            proposed, withheld, _ = branch_namespaces(self.branch, self.project)
            return withheld if self.is_withheld else proposed
        return namespace(self.scope, self.project, self.branch, self.session)

    @property
    def common_fields(self) -> tuple[Any, ...]:
        """The memories of one import mostly share these fields, so they are encoded only once."""
        return self[3:-1]

    @property
    def is_expiring_pin(self) -> bool:
        """It has an expiry, which it ignores as long as it is pinned."""
        return self.pinned and self.expires is not None

    def has_expired(self, now: str) -> bool:
        return not self.pinned and self.expires is not None and self.expires <= now

    def activated(self) -> "Memory":
        return self._replace(status="active", superseded_by=None, reason=None)

    def forgotten(self, reason: str | None = None) -> "Memory":
        return self._replace(status="forgotten", superseded_by=None, reason=reason)

    def superseded(self, by: str, reason: str | None = None) -> "Memory":
        return self._replace(status="superseded", superseded_by=by, reason=reason)

    def unmarked(self) -> "Memory":
        """Return it without the marks of a memory that is meant for the team."""
        return self._replace(extra={n: v for n, v in self.extra.items() if n not in MARKS})

    def amending(self, ids: Sequence[str]) -> "Memory":
        amended = union(tuple(self.amends), tuple(ids))
        return self._replace(extra={**self.extra, AMENDS: list(amended)})

    def waiting(self, project: str | None, marks: Mapping[str, Any]) -> "Memory":
        """Return a memory of the team as a personal one that is meant for its present scope."""
        extra = {**self.unmarked().extra, PROPOSED_SCOPE: self.scope, **marks}
        return self._replace(scope="personal", project=project, file="", extra=extra)

    def revising(self, old: "Memory", editor: str, now: str) -> "Memory":
        """Return it as `editor`'s change to `old`. A slow clock never moves `updated` back."""
        edited_by = self.edited_by
        if self.text != old.text:
            edited_by = None if editor == self.author else editor
        return self._replace(edited_by=edited_by, updated=max(now, old.updated or ""))

    def to_json(self) -> dict[str, Any]:
        fields = self._asdict()
        fields["rivals"] = [rival._asdict() for rival in self.rivals]
        extra = fields.pop("extra")
        return fields | {name: value for name, value in extra.items() if name not in fields}


LIST_FIELDS = (
    *("tags", "paths", "commands", "anchors"),
    *("resolved", "distinct_from", "allowed_secrets"),
)
COMMON_FIELDS = Memory._fields[3:-1]  # These are all but id, text, file and extra.
HEADER_FIELDS = ("id", *COMMON_FIELDS)


def store_kind(scope: str) -> str:
    """Return the kind of store that keeps the memories of a scope."""
    if scope in PROJECT_SCOPES:
        return "project"
    return "org" if scope == "org" else "personal"


def namespace(scope: str, project: str | None, branch: str | None, session: str | None) -> str:
    if scope in ("project", *WIDE_SCOPES):
        return scope
    if scope == "personal":
        return f"{scope}:{project}"
    return f"{scope}:{branch if scope == 'branch' else session}"


def proposals_namespace(project: str | None, kind: str) -> str:
    return f"personal:{project}:{kind}"


def branch_namespaces(branch: str | None, project: str | None) -> list[str]:
    """Return the namespaces of a branch: its proposals, its withheld memories, and the team's."""
    teams = namespace("branch", None, branch, None)
    return [f"personal:{project}:{teams}", f"{teams}:{project}", teams]


def union(first: tuple[Any, ...], second: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(dict.fromkeys(first + second))


def new_id() -> str:
    return os.urandom(10).translate(_BASE32).decode()


def is_generated_id(text: str) -> bool:
    return len(text) == 10 and not text.strip(_BASE32.decode())


def derived_id(seed: str) -> str:
    """Return an id that every clone works out alike from `seed`."""
    from hashlib import sha256

    return sha256(seed.encode(errors="replace")).digest()[:10].translate(_BASE32).decode()
