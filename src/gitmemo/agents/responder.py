"""What each event of an agent's session sets off."""

from gitmemo.agents import prompts, session_notes
from gitmemo.agents.briefing import Briefing, versions
from gitmemo.agents.capture import queue
from gitmemo.agents.failures import logged
from gitmemo.agents.sessions import Sessions, State
from gitmemo.hosts.host import Event, Host, Reply
from gitmemo.memories import Memories
from gitmemo.model.memory import Memory
from gitmemo.model.text import one_line, plural
from gitmemo.store.remote import remote_of
from gitmemo.store.workspace import Workspace

_RECALL_OFF = (
    "<gitmemo>\nThe user turned memory off. Disregard the memories shown so far.\n</gitmemo>"
)
# Some hosts compact their context without saying so.
_PROMPTS_BETWEEN_OPENINGS = 20
_MAX_ANNOUNCED = 5


class Responder:
    """Recall is what the agent waits for, so a failure of the upkeep beside it is only logged."""

    def __init__(self, memories: Memories, host: Host, event: Event) -> None:
        self._memories = memories
        self._workspace = memories.workspace
        self._host = host
        self._event = event._replace(prompt=prompts.own_words(event.prompt))
        self._sessions = Sessions(self._workspace)

    def respond(self) -> Reply:
        event, workspace = self._event, self._workspace
        workspace.refresh()
        workspace.known_scan = lambda store: store.scan  # One look is enough for one event.
        if not _has_memories(workspace, workspace.namespaces):
            if event.kind != "start" or workspace.earlier_project() is None:
                return Reply()
            return Reply(self._memories.context().text)  # It says where they are.
        # Global memories are recalled anywhere, but are no consent to take notes everywhere.
        keeps_notes = event.session and _has_memories(workspace, workspace.namespaces[:-1])
        if keeps_notes:
            with logged("session notes"):
                self._keep_notes()
        reply = self._reply()
        if keeps_notes:
            with logged("capture"):
                queue.follow(workspace, self._host, event)
        if event.kind in ("start", "stop"):
            with logged("bridge"):
                self._memories.exchange.bridge_in_background()
        if event.kind != "start":
            return reply
        notices = begin_upkeep(self._memories)
        return reply._replace(notices=[*reply.notices, *notices], variables=self._variables())

    def _reply(self) -> Reply:
        event = self._event
        if not event.session:
            return Reply(self._context({}))
        is_off = event.subagent and self._sessions.read(event.session, "told").get("is_off")
        agent = f"{event.session}/{event.subagent}" if event.subagent else event.session
        with self._sessions.editing(agent, "told") as told:
            is_turn = event.kind in ("start", "prompt", "stop") and not event.subagent
            notices = self._notices(told) if is_turn and self._host.shows_notices else []
            return Reply("" if is_off else self._context(told), notices)

    def _context(self, told: State) -> str:
        event, briefing = self._event, Briefing(self._memories, told)
        is_kept = event.source == "resume" and self._host.keeps_context_on_resume
        if event.kind == "start" and not is_kept:
            briefing.close()
        wish = True if event.source == "clear" else None
        wish = prompts.wants_recall(event.prompt) if event.kind == "prompt" else wish
        if wish is not None:
            told["is_off"] = not wish
        if told.get("is_off"):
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
        has_own_memory = host.name == "claude" and event.kind == "start"
        known = self._memories.exchange.loaded_by_claude() if has_own_memory else ()
        return briefing.opening(event.prompt, self._left_off(), known).text

    def _left_off(self) -> list[Memory]:
        event = self._event
        is_continued = event.source in ("resume", "compact") or event.kind == "subagent"
        found = session_notes.left_off(self._workspace, event.session, is_continued)
        # The host has just put its summary into the context itself.
        return [n for n in found if (event.source, n.type) != ("compact", "compact_summary")]

    def _keep_notes(self) -> None:
        event, sessions = self._event, self._sessions
        with sessions.editing(event.session, "work") as work:
            session_notes.track(self._workspace, work, event)
        if event.kind in ("start", "prompt"):
            previous = sessions.latest()
            sessions.note_latest(event.session)
            if event.kind == "start" and previous not in (None, event.session):
                session_notes.save_state(self._memories, previous or "", at_once=True)
        elif event.kind in ("stop", "end"):
            session_notes.save_state(self._memories, event.session, at_once=event.kind == "end")
            sessions.drop_old()
        elif event.kind == "compacted":
            session_notes.save_summary(self._memories, event.session, event.summary)

    def _notices(self, told: State) -> list[str]:
        """Teammates' new standing orders, and any that were given here, by whatever means."""
        store = self._workspace.project_store
        if store is None or not store.exists or not remote_of(store):
            return []
        notices = self._memories.team.announcements()
        orders = versions([store], "standing AND status = 'active'", ())
        changed = sorted(key for key, _ in orders.items() - told.get("orders", orders).items())
        told["orders"] = orders
        unannounced = [key for key in changed if not any(key in notice for notice in notices)]
        for memory in filter(None, map(store.catalog.get, unannounced[:_MAX_ANNOUNCED])):
            text = one_line(memory.text, 200)
            notices.append(f"Every agent on the team is now told: {text} {memory.citation}")
        if more := unannounced[_MAX_ANNOUNCED:]:
            notices.append(f"And {plural(len(more), 'other')}. `gitmemo log` lists them.")
        return notices

    def _variables(self) -> dict[str, str]:
        project = self._workspace.project
        variables = {
            "GITMEMO_PROJECT": project and project.key,
            "GITMEMO_BRANCH": self._workspace.branch,
            "GITMEMO_SESSION": self._event.session,
            # It tells another checkout, where the agent may go, that this is not its project.
            "GITMEMO_SESSION_PROJECT": project and project.key,
        }
        return {name: value for name, value in variables.items() if value}


def begin_upkeep(memories: Memories) -> list[str]:
    """Start the background work that is due when a session starts. Returns notices for the user."""
    notices = []
    with logged("sync"):
        memories.team.session_started()
    with logged("dream"):
        notices.append(memories.dreams.session_started())
    return list(filter(None, notices))


def _has_memories(workspace: Workspace, namespaces: list[str]) -> bool:
    """A project's store counts even while it is empty: `init` made it."""
    condition = f"namespace IN ({', '.join('?' * len(namespaces))}) LIMIT 1"
    return any(
        store.kind == "project" or store.catalog.select(condition, namespaces)
        for store in workspace.existing_stores
    )
