"""This module does what each event of an agent's session calls for: recall, notes and upkeep."""

from collections.abc import Callable
from contextlib import ExitStack

from gitmemo.agents import prompts, session_notes
from gitmemo.agents.briefing import Briefing
from gitmemo.agents.capture import queue
from gitmemo.agents.sessions import Sessions, State
from gitmemo.dream.dreams import Dreams
from gitmemo.exchange import Exchange
from gitmemo.failures import logged
from gitmemo.hosts.host import Event, Host, Reply
from gitmemo.model.memory import Memory
from gitmemo.recall.recall import Recall
from gitmemo.store.remote import remote_of
from gitmemo.store.workspace import Workspace
from gitmemo.sync.announcements import Announcement, changes_since, telling_news
from gitmemo.sync.team import Team

_RECALL_OFF = (
    "<gitmemo>\nThe user turned memory off. Disregard the memories shown so far.\n</gitmemo>"
)
# Some hosts compact their context without saying so.
_PROMPTS_BETWEEN_OPENINGS = 20
_NOTICE_LENGTH = 9000  # Claude Code cuts what a hook says at 10,000 characters.


class Responder:
    """A Responder answers one event. The agent needs recall, so failed upkeep is only logged."""

    def __init__(self, workspace: Workspace, recall: Recall, host: Host, event: Event) -> None:
        self._workspace = workspace
        self._recall = recall
        self._host = host
        self._event = event._replace(prompt=prompts.own_words(event.prompt))
        self._sessions = Sessions(workspace)

    def respond(self, deliver: Callable[[Reply], None]) -> None:
        event, workspace = self._event, self._workspace
        if not workspace.has_memories():
            if event.kind == "start" and workspace.earlier_project():
                where_they_are = Team(workspace).warnings()
                deliver(Reply(self._recall.context(warnings=where_they_are).text))
            return
        # Global memories are recalled anywhere, but are no consent to take notes everywhere.
        keeps_notes = event.session and workspace.has_memories(counting_global=False)
        if keeps_notes:
            _upkeep(workspace, "session notes", self._keep_notes)
        workspace.repairing(lambda: self._reply(deliver))
        if keeps_notes:
            _upkeep(workspace, "capture", lambda: queue.follow(workspace, self._host, event))
        if event.kind in ("start", "stop"):
            _upkeep(workspace, "bridge", Exchange(workspace).bridge_in_background)
        if event.kind == "start":
            start_upkeep(workspace, self._recall)

    def _reply(self, deliver: Callable[[Reply], None]) -> None:
        """Deliver the reply. Memories and news count as told only once that has succeeded."""
        event = self._event
        variables = self._variables() if event.kind == "start" else {}
        if not event.session:
            deliver(Reply(self._context({}), (), variables))
            return
        is_off = event.subagent and self._sessions.read(event.session, "shown").get("is_off")
        agent = f"{event.session}/{event.subagent}" if event.subagent else event.session
        is_turn = event.kind in ("start", "prompt", "stop") and not event.subagent
        with self._sessions.editing(agent, "shown") as shown, ExitStack() as telling:
            notices = []
            if is_turn and self._host.shows_notices:
                own = self._changed_in_session(shown)
                news = telling_news(self._workspace, room=_NOTICE_LENGTH, also=own)
                notices = [*telling.enter_context(news), *self._reminder()]
            deliver(Reply("" if is_off else self._context(shown), notices, variables))

    def _context(self, shown: State) -> str:
        event, briefing = self._event, Briefing(self._workspace, self._recall, shown)
        is_kept = event.source == "resume" and self._host.keeps_context_on_resume
        if event.kind == "start" and not is_kept:
            briefing.close()
        if event.kind == "prompt":
            if (wants_recall := prompts.wants_recall(event.prompt)) is not None:
                shown["is_off"] = not wants_recall
        elif event.source == "clear":
            shown["is_off"] = False
        if shown.get("is_off"):
            return _RECALL_OFF if briefing.close() else ""
        if event.paths:
            return briefing.on_files(event.paths)
        if event.failure:
            return briefing.on_failure(event.failure)
        return self._brief(briefing) if event.kind in ("start", "subagent", "prompt") else ""

    def _brief(self, briefing: Briefing) -> str:
        event, host = self._event, self._host
        may_be_lost = not host.reports_compaction and briefing.prompts >= _PROMPTS_BETWEEN_OPENINGS
        if briefing.has_opened and not may_be_lost and event.kind != "subagent":
            return briefing.news(event.prompt)
        has_own_memory = host.has_own_memory and event.kind == "start"
        known = Exchange(self._workspace).loaded_by_claude() if has_own_memory else ()
        return briefing.opening(event.prompt, self._left_off(), known).text

    def _left_off(self) -> list[Memory]:
        event = self._event
        is_continued = event.source in ("resume", "compact") or event.kind == "subagent"
        found = session_notes.left_off(self._workspace, event.session, is_continued)
        if event.source == "compact":  # The host has just put its summary into the context itself.
            return [note for note in found if note.type != "compact_summary"]
        return found

    def _keep_notes(self) -> None:
        event, sessions = self._event, self._sessions
        with sessions.editing(event.session, "summary") as summary:
            session_notes.track(self._workspace, summary, event)
        if event.kind in ("start", "prompt"):
            previous = sessions.latest()
            sessions.note_latest(event.session)
            if event.kind == "start" and previous not in (None, event.session):
                session_notes.save_state(self._workspace, previous or "", at_once=True)
        elif event.kind in ("stop", "end"):
            session_notes.save_state(self._workspace, event.session, at_once=event.kind == "end")
            sessions.drop_old()
        elif event.kind == "compacted":
            session_notes.save_summary(self._workspace, event.session, event.summary)

    def _changed_in_session(self, shown: State) -> list[Announcement]:
        """Return what changed since the last event. A command may be the agent's or the user's."""
        store = self._workspace.project_store
        if store is None or not remote_of(store):
            return []
        before, shown["steering"] = shown.get("steering"), store.catalog.steering()
        return [] if before is None else changes_since(self._workspace, store, before)

    def _reminder(self) -> list[str]:
        if self._event.kind != "stop" or not self._workspace.for_the_team():
            return []
        from gitmemo.store.inbox import Inbox

        return list(filter(None, [Inbox(self._workspace).reminder()]))

    def _variables(self) -> dict[str, str]:
        project = self._workspace.project
        project_key = project.key if project else None
        variables = {
            "GITMEMO_PROJECT": project_key,
            "GITMEMO_BRANCH": self._workspace.branch,
            "GITMEMO_SESSION": self._event.session,
            # It tells another checkout, where the agent may go, that this is not its project.
            "GITMEMO_SESSION_PROJECT": project_key,
        }
        return {name: value for name, value in variables.items() if value}


def start_upkeep(workspace: Workspace, recall: Recall) -> None:
    """Start the background work that is due when a session starts."""
    _upkeep(workspace, "sync", Team(workspace).session_started)
    _upkeep(workspace, "dream", Dreams(workspace, recall).session_started)


def _upkeep(workspace: Workspace, activity: str, action: Callable[[], None]) -> None:
    with logged(activity):
        workspace.repairing(action)
