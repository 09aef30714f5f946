"""The background job: reads idle sessions past their watermarks, and saves what lasts."""

import re
import time
from collections.abc import Callable, Sequence
from typing import Any

from gitmemo.agents.capture import transcript
from gitmemo.agents.capture.lessons import Lesson, already_saved, ask_for_lessons, asked_for
from gitmemo.agents.failures import log, logged
from gitmemo.agents.review import AMENDS, PROPOSED_SCOPE
from gitmemo.agents.sessions import Sessions, State
from gitmemo.errors import BusyError, GitmemoError
from gitmemo.hosts import host_named
from gitmemo.hosts.host import Utterance
from gitmemo.llm import LanguageModel
from gitmemo.memories import Memories
from gitmemo.model.memory import TEAM_SCOPES, Memory
from gitmemo.store.bulk import add_many
from gitmemo.store.drafts import with_named_files
from gitmemo.store.edit import change_each
from gitmemo.store.local_state import LocalState
from gitmemo.store.lock import file_lock

# In characters. A small local model has room for about this much.
_PER_CALL = 24_000
_MAX_BACKLOG = 10 * _PER_CALL


def capture_waiting(memories: Memories) -> None:
    """One job runs at a time. It looks again when it is done, so a second need not wait."""
    sessions, done = Sessions(memories.workspace), set[tuple[str, int]]()
    while waiting := [turn for turn in _idle_turns(sessions) if turn not in done]:
        try:
            with sessions.locked("capture", wait=0.2):
                for session, _ in waiting:
                    with logged("capture"):
                        _Capture(memories, sessions, session).run()
        except BusyError:
            return
        done.update(waiting)


def _idle_turns(sessions: Sessions) -> list[tuple[str, int]]:
    """Longest waiting first."""
    heard = {session: sessions.read(session, "heard") for session in sessions.having("heard")}
    turns = [(session, part["changed"]) for session, part in heard.items() if part.get("is_idle")]
    return sorted(turns, key=lambda turn: turn[1])


class _Capture:
    def __init__(self, memories: Memories, sessions: Sessions, session: str) -> None:
        self._memories = memories
        self._workspace = memories.workspace
        self._sessions = sessions
        self._session = session
        self._heard = sessions.read(session, "heard")

    def run(self) -> None:
        if not self._heard.get("is_idle"):
            return
        model = LanguageModel.configured(self._workspace.settings)
        backlog = self._read_on(keeps_backlog=model is not None)
        while model and backlog and self._may_call():
            backlog = self._distil(model, backlog)
        with self._sessions.editing(self._session, "heard") as heard:
            if not backlog and heard.get("changed") == self._heard["changed"]:
                heard.clear()

    def _read_on(self, keeps_backlog: bool) -> list[Utterance]:
        """Save the user's plain requests. Returns all that the model has yet to see."""
        mark, path = self._sessions.read(self._session, "mark"), self._heard.get("transcript")
        noted = self._heard.get("messages", [])
        messages, offset = self._read_transcript(path, mark) if path else (_messages(noted), 0)
        self._save([Lesson({"text": text}) for text in asked_for(messages)], messages)
        backlog = self._change_backlog(
            lambda old: (
                _leading((old + messages)[::-1], _MAX_BACKLOG)[::-1] if keeps_backlog else []
            )
        )
        with self._sessions.editing(self._session, "mark") as mark:
            mark.update(path=path, offset=offset)
        with self._sessions.editing(self._session, "heard") as heard:
            if heard:  # A purge may have taken it.
                heard["messages"] = [m for m in heard.get("messages", []) if m not in noted]
        return backlog

    def _read_transcript(self, path: str, mark: State) -> tuple[list[Utterance], int]:
        host = host_named(self._heard["host"])
        start = mark.get("offset", 0) if mark.get("path") == path else 0
        messages, end = transcript.read(host, path, start)
        if start == 0 < end and not messages and self._heard.get("has_answered"):
            hint = f"{host.name} may have changed its format: try a newer gitmemo."
            log("capture", GitmemoError(f"No message could be read in {path}.", hint))
        return messages, end

    def _distil(self, model: LanguageModel, backlog: list[Utterance]) -> list[Utterance]:
        batch = _leading(backlog, _PER_CALL)
        self._save(ask_for_lessons(self._memories, model, batch), batch)
        return self._change_backlog(lambda old: old[len(batch) :])

    def _may_call(self) -> bool:
        """The limit covers all projects, and counts a call that fails."""
        state, pause = LocalState(self._workspace.home), self._workspace.settings["capture.minutes"]
        with file_lock(state.path("capture-called.lock"), wait=5):
            if abs(time.time() - state.read("capture-called", 0)) < 60 * pause:
                return False
            state.write("capture-called", time.time())
        return True

    def _save(self, lessons: Sequence[Lesson], messages: Sequence[Utterance]) -> None:
        saved = already_saved(messages)
        fresh = [p for p in lessons if not self._is_known(p.values["text"], saved)]
        if not fresh:
            return
        outcomes = add_many(self._workspace, "capture", map(self._record, fresh))
        successors = {
            old.id: outcome.memory.id
            for (_, old), outcome in zip(fresh, outcomes, strict=True)
            if old and _is_ours_to_retire(old) and outcome.memory and outcome.result == "added"
        }
        outdated = [self._memories.get(memory_id) for memory_id in successors]
        change_each(
            self._workspace,
            "capture",
            outdated,
            lambda m: m.superseded(successors[m.id]) if _is_ours_to_retire(m) else m,
        )

    def _record(self, lesson: Lesson) -> dict[str, Any]:
        values, old = lesson
        commit = self._workspace.checkout.commit
        record = dict(with_named_files(self._workspace, values)) | {
            "scope": "personal",
            PROPOSED_SCOPE: "project",
            "session": self._session,
            "branch": self._heard["branch"],
            "commit": commit and commit[:12],
        }
        if old and old.scope in TEAM_SCOPES and not old.pinned:
            record[AMENDS] = old.id
        return record | {"key": old.key} if old and not old.is_standing else record

    def _is_known(self, text: str, saved: Sequence[str]) -> bool:
        near = [hit.memory.text for hit in self._memories.recall.similar(text, by_meaning=False)]
        return _words(text) in map(_words, [*saved, *near])

    def _change_backlog(
        self, change: Callable[[list[Utterance]], list[Utterance]]
    ) -> list[Utterance]:
        """It is read afresh, so that what a purge took meanwhile is not written back."""
        with self._sessions.editing(self._session, "backlog") as part:
            backlog = change(_messages(part.get("messages", [])))
            part.clear()
            part.update({"messages": backlog} if backlog else {})
        return backlog


def _is_ours_to_retire(memory: Memory) -> bool:
    return memory.scope == "personal" and memory.is_active and not memory.is_standing


def _messages(rows: list[Any]) -> list[Utterance]:
    return [Utterance(*row) for row in rows]


def _leading(messages: list[Utterance], room: int) -> list[Utterance]:
    """As many as fit, and at least one."""
    for position, message in enumerate(messages):
        room -= 50 + len(message.text) + sum(len(text) for _, text in message.tools)
        if room < 0:
            return messages[: position or 1]
    return messages


def _words(text: str) -> list[str]:
    return re.findall(r"[\w+#]+", text.casefold())
