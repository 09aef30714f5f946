"""`gitmemo hook NAME`. It always exits 0: any other status can block or discard an agent's turn."""

import json
import os
import sys

from gitmemo import hosts
from gitmemo.agents import is_nested
from gitmemo.agents.client import sockets_of, use_server
from gitmemo.agents.failures import logged
from gitmemo.errors import InvalidError
from gitmemo.hosts.host import Event
from gitmemo.memories import Memories
from gitmemo.model.text import one_line

_GIT_HOOKS = ("post-checkout", "post-merge", "pre-push")


def run_hook(arguments: list[str]) -> int:
    name = arguments[0]
    if is_nested():
        return 0
    with logged(f"hook {one_line(name, 20)}"):
        if name in hosts.NAMES:
            _answer(name)
        elif name in _GIT_HOOKS:
            from gitmemo.agents.git_hooks import run

            run(name)
        elif name == "pre-session":
            from gitmemo.agents.pre_session import print_context

            print_context(as_json="--json" in arguments)
        elif name == "pull":  # This and the next are the hooks' own background jobs.
            from gitmemo.agents.pre_session import pull

            pull()
        elif name == "capture":
            from gitmemo.agents.capture.job import capture_waiting

            capture_waiting(use_server(Memories.open(source="capture")))
        else:
            known = ", ".join((*hosts.NAMES, "pre-session", *_GIT_HOOKS))
            print(f"Error: There is no hook '{one_line(name)}'. Try {known}.", file=sys.stderr)
    return 0


def _answer(name: str) -> None:
    if sys.stdin is None or sys.stdin.isatty():
        print(f"This reads an event of {name}, as JSON, from standard input.", file=sys.stderr)
        return
    payload = _parsed(sys.stdin.buffer.read())
    host = hosts.host_named("cursor" if "cursor_version" in payload else name)
    event = host.read(payload)
    if not event.kind or (event.kind == "tool" and not (event.paths or event.failure)):
        return
    memories = Memories.open(event.folder, source="hook", session=event.session)
    if not memories.workspace.existing_stores and not memories.workspace.earlier_project():
        return
    _prepare(memories, event)
    from gitmemo.agents.responder import Responder

    if answer := host.answer(event, Responder(memories, host, event).respond()):
        print(json.dumps(answer), flush=True)


def _prepare(memories: Memories, event: Event) -> None:
    """Have git look for hand edits, where it must, while the rest loads."""
    workspace = use_server(memories).workspace
    # A session that goes on may do so with no prompt, and so with no second look.
    if event.kind == "start" and event.source not in ("compact", "resume"):
        from gitmemo.agents.glance import glance

        ask_server = workspace.known_scan
        workspace.known_scan = lambda store: ask_server(store) or glance(store)
    workspace.begin_refresh()
    has_project_memories = workspace.project_store in workspace.existing_stores
    if event.kind == "prompt" and has_project_memories and not sockets_of(workspace):
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin, and slow git.
        memories.recall.embeddings.embedder()


def _parsed(content: bytes) -> dict[str, object]:
    try:
        payload = json.loads(content) if content.strip() else {}
    except ValueError as error:
        raise InvalidError(f"The event is not JSON: {error}.") from None
    if not isinstance(payload, dict):
        raise InvalidError("The event is not a JSON object.")
    return payload
