"""Session notes: where the work stands, so that the next session on the branch can pick it up."""

import time
from contextlib import nullcontext
from typing import Any

from gitmemo.agents.sessions import Sessions, State
from gitmemo.hosts.host import Event
from gitmemo.memories import Memories
from gitmemo.model.memory import Memory
from gitmemo.model.text import one_line
from gitmemo.store.workspace import Workspace

_SECONDS_BETWEEN_COMMITS = 600
_LOCK_SECONDS = 1.0  # A hook gives up before a long write ends.
_MAX_FILES = 15
_MAX_SUMMARY = 12_000  # Characters, which stays below a memory's limit in any script.
_LINES = {"goal": "Asked", "request": "Last asked", "files": "Edited", "reply": "Last answer"}


def track(workspace: Workspace, work: State, event: Event) -> None:
    """Keep what the event says of the session's work."""
    before = dict(work)
    if event.prompt:
        request = _excerpt(event.prompt, 300)
        work["request" if "goal" in work else "goal"] = request
        work.pop("reply", None)
    # If a purge took the request, the answer may well quote what was purged.
    if event.reply and "goal" in work:
        work["reply"] = _excerpt(event.reply, 700)
    if event.is_edit:
        edited = [*work.get("files", ()), *map(workspace.checkout.relative, event.paths)]
        work["files"] = list(dict.fromkeys(edited))[-_MAX_FILES:]
    if work != before:
        work.update(is_saved=False, branch=workspace.branch)
    work["ended"] = event.kind == "end"


def save_state(memories: Memories, session: str, at_once: bool = False) -> None:
    """Bring the session's one note up to date: at most every ten minutes, unless `at_once`."""
    with Sessions(memories.workspace).editing(session, "work") as work:
        is_due = at_once or abs(time.time() - work.get("saved", 0)) >= _SECONDS_BETWEEN_COMMITS
        # A request that was given up before anything came of it is nothing to pick up.
        is_empty = at_once and work.keys().isdisjoint(("reply", "files", "saved"))
        if not is_due or is_empty or work.get("is_saved", True):
            return
        values = work | {"files": ", ".join(work.get("files", ()))}
        text = "\n".join(f"{label}: {values[n]}" for n, label in _LINES.items() if values.get(n))
        _save(memories, "session_state", session, text, work["branch"])
        work.update(is_saved=True, saved=time.time())


def save_summary(memories: Memories, session: str, summary: str) -> None:
    # Claude Code's summary may still have the model's scratch work in front.
    text = summary.rpartition("<summary>")[2].replace("</summary>", "").strip()
    if text:
        _save(memories, "compact_summary", session, text, memories.workspace.branch)


def left_off(workspace: Workspace, session: str | None, is_continued: bool) -> list[Memory]:
    """The notes of this session if it goes on, or else of the branch's latest other one."""
    if not workspace.personal_store.exists:
        return []
    recalled, parameters = workspace.recalled_condition()
    notes = workspace.personal_store.catalog.select(
        f"{recalled} AND type IN ('session_state', 'compact_summary') "
        "AND json_extract(fields, '$.branch') IS ? ORDER BY updated DESC, row DESC LIMIT 20",
        [*parameters, workspace.branch],
    )
    own = [note for note in notes if note.session == session]
    candidates = (
        own if own and is_continued else [note for note in notes if note not in own or not session]
    )
    return [note for note in candidates if note.session == candidates[0].session][:2]


def _save(memories: Memories, kind: str, session: str, text: str, branch: str | None) -> None:
    from gitmemo.model.secrets import redact
    from gitmemo.store.bulk import add_many

    store = memories.workspace.personal_store
    values: dict[str, Any] = {"text": _storable(redact(text))[:_MAX_SUMMARY], "branch": branch}
    with store.locked(_LOCK_SECONDS) if store.exists else nullcontext():
        earlier = _note_of(memories.workspace, kind, session)
        if earlier is None:
            add_many(memories.workspace, "note", [values | {"type": kind, "session": session}])
        # The user may have forgotten or pinned it since, and another session may say the same.
        elif earlier.is_active and not (earlier.pinned or store.catalog.with_text(values["text"])):
            memories.edit(earlier.id, **values)


def _note_of(workspace: Workspace, kind: str, session: str) -> Memory | None:
    if workspace.personal_store not in workspace.refresh():
        return None
    condition = "type = ? AND json_extract(fields, '$.session') = ? ORDER BY row DESC"
    found = workspace.personal_store.catalog.select(condition, (kind, session))
    return next(filter(workspace.belongs_here, found), None)


def _excerpt(text: str, width: int) -> str:
    from gitmemo.model.secrets import redact

    # Redacted before it is cut: half a secret would not be recognised.
    return one_line(redact(text[: width + 4000]), width)


def _storable(text: str) -> str:
    return text.replace("\0", "").encode(errors="replace").decode()
