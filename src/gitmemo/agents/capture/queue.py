"""The hooks' part of capture: noting what there is to read, and starting the job that reads it.

A session with anything unread has a `heard` part. Its `mark` part is the watermark, and its
`backlog` what was read but has not been shown to the model.
"""

import time

from gitmemo import background
from gitmemo.agents.sessions import Sessions, State
from gitmemo.hosts.host import Event, Host, Utterance
from gitmemo.store.workspace import Workspace


def follow(workspace: Workspace, host: Host, event: Event) -> None:
    if event.subagent or not workspace.settings["capture.auto"]:
        return
    sessions = Sessions(workspace)
    if event.kind in ("prompt", "stop", "end"):
        with sessions.editing(event.session, "heard") as heard:
            _note(sessions, heard, host, event)
            heard.update(branch=workspace.branch, is_idle=event.kind != "prompt")
    # A session that was killed sent no event, so the next one to start catches up for it.
    unread = sessions.having("heard") if event.kind == "start" else []
    for session in unread:
        with sessions.editing(session, "heard") as heard:
            heard.update({"is_idle": True} if heard else {})
    if unread or event.kind in ("stop", "end"):
        background.start(workspace.checkout.folder, "hook", "capture")


def _note(sessions: Sessions, heard: State, host: Host, event: Event) -> None:
    heard.update(host=host.name, changed=time.time_ns())
    if event.kind == "stop":
        heard["has_answered"] = True
    if event.transcript:
        heard["transcript"] = event.transcript
    if "transcript" in heard:
        return
    from gitmemo.agents.capture.transcript import cleaned

    if event.messages:
        messages = _unseen(sessions, host, event)
        # The turn's prompts were noted in case it never ended.
        heard["messages"] = [message for message in heard.get("messages", []) if message[0]]
    else:
        is_prompt = event.kind == "prompt"
        messages = [
            Utterance("", "user" if is_prompt else "assistant", event.prompt or event.reply)
        ]
    heard["messages"] = heard.get("messages", []) + cleaned(messages)


def _unseen(sessions: Sessions, host: Host, event: Event) -> list[Utterance]:
    """After a compaction the last one seen is gone, and all are new."""
    messages = [
        m for row in event.messages if isinstance(row, dict) and (m := host.message_in(row))
    ]
    ids = [message.id for message in messages]
    with sessions.editing(event.session, "mark") as mark:
        last, mark["last_id"] = mark.get("last_id"), ids[-1] if ids else None
    return messages[ids.index(last) + 1 :] if last and last in ids else messages
