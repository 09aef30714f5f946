"""A session note says where the work stands, so that the branch's next session can pick it up."""

import time
from contextlib import nullcontext
from typing import Any

from gitmemo.agents.sessions import Sessions, State
from gitmemo.hosts.host import Event
from gitmemo.model.memory import Memory
from gitmemo.model.secrets import redact
from gitmemo.model.text import encodable, one_line
from gitmemo.store.workspace import Workspace

_SECONDS_BETWEEN_COMMITS = 600
_LOCK_SECONDS = 1.0  # A hook gives up before a long write ends.
_MAX_FILES = 15
_MAX_SUMMARY = 12_000  # This many characters stay below a memory's limit in any script.
_LINES = {"goal": "Asked", "request": "Last asked", "files": "Edited", "reply": "Last answer"}


def track(workspace: Workspace, summary: State, event: Event) -> None:
    """Keep what the event says of the session's work."""
    before = dict(summary)
    if event.prompt:
        request = _excerpt(event.prompt, 300)
        summary["request" if "goal" in summary else "goal"] = request
        summary.pop("reply", None)
    # If a purge took the request, the answer may well quote what was purged.
    if event.reply and "goal" in summary:
        summary["reply"] = _excerpt(event.reply, 700)
    if event.is_edit:
        edited = [*summary.get("files", ()), *map(workspace.checkout.relative, event.paths)]
        summary["files"] = list(dict.fromkeys(edited))[-_MAX_FILES:]
    if summary != before:
        summary.update(is_saved=False, branch=workspace.branch)
    summary["ended"] = event.kind == "end"


def save_state(workspace: Workspace, session: str, at_once: bool = False) -> None:
    """Bring the session's one note up to date: at most every ten minutes, unless `at_once`."""
    with Sessions(workspace).editing(session, "summary") as summary:
        is_due = at_once or abs(time.time() - summary.get("saved", 0)) >= _SECONDS_BETWEEN_COMMITS
        # A request that was given up before anything came of it is nothing to pick up.
        is_empty = at_once and summary.keys().isdisjoint(("reply", "files", "saved"))
        if not is_due or is_empty or summary.get("is_saved", True):
            return
        values = summary | {"files": ", ".join(summary.get("files", ()))}
        text = "\n".join(f"{label}: {values[n]}" for n, label in _LINES.items() if values.get(n))
        _save(workspace, "session_state", session, text, summary["branch"])
        summary.update(is_saved=True, saved=time.time())


def save_summary(workspace: Workspace, session: str, summary: str) -> None:
    # Claude Code's summary may still have the model's scratch work in front.
    text = summary.rpartition("<summary>")[2].replace("</summary>", "").strip()
    if text:
        _save(workspace, "compact_summary", session, text, workspace.branch)


def left_off(workspace: Workspace, session: str | None, is_continued: bool) -> list[Memory]:
    """Return this session's notes if it goes on, or else those of the branch's latest other one."""
    if not workspace.personal_store.exists:
        return []
    notes = workspace.recalled_in(workspace.personal_store).session_notes(workspace.branch, 20)
    own = [note for note in notes if note.session == session]
    others = [note for note in notes if note not in own or not session]
    candidates = own if own and is_continued else others
    return [note for note in candidates if note.session == candidates[0].session][:2]


def _save(workspace: Workspace, kind: str, session: str, text: str, branch: str | None) -> None:
    from gitmemo.store.bulk import add_many
    from gitmemo.store.edit import edit

    store = workspace.personal_store
    values: dict[str, Any] = {"text": _storable(redact(text))[:_MAX_SUMMARY], "branch": branch}
    with store.locked(_LOCK_SECONDS) if store.exists else nullcontext():
        earlier = _note_of(workspace, kind, session)
        if earlier is None:
            add_many(workspace, "note", [values | {"type": kind, "session": session}])
        # The user may have forgotten or pinned it since, and another session may say the same.
        elif earlier.is_active and not (earlier.pinned or store.catalog.with_text(values["text"])):
            edit(workspace, earlier.id, values)


def _note_of(workspace: Workspace, kind: str, session: str) -> Memory | None:
    if workspace.personal_store not in workspace.refresh():
        return None
    of_session = workspace.personal_store.catalog.with_field("session", session)
    notes = [note for note in of_session if note.type == kind and workspace.belongs_here(note)]
    return notes[-1] if notes else None


def _excerpt(text: str, width: int) -> str:
    # The text is redacted before it is cut, since half a secret would not be recognised.
    return one_line(redact(text[: width + 4000]), width)


def _storable(text: str) -> str:
    return encodable(text.replace("\0", ""))
