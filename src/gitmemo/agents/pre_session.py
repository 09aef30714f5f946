"""`gitmemo hook pre-session`: a session start for any agent, run on purpose."""

import json
import subprocess
import sys
from contextlib import suppress

from gitmemo import background
from gitmemo.agents import session_notes
from gitmemo.agents.responder import begin_upkeep
from gitmemo.errors import GitmemoError
from gitmemo.memories import Memories
from gitmemo.model.text import printable

_PULL_SECONDS = 2


def print_context(as_json: bool) -> None:
    memories = Memories.open(source="hook")
    workspace = memories.workspace
    notices = [] if _pull(memories) else ["The pull did not finish, so these may be out of date."]
    workspace.refresh()
    left_off = session_notes.left_off(workspace, workspace.session, is_continued=True)
    context = memories.context(include=left_off)  # No prompt hook follows, so it may guess.
    if as_json or context.text:
        print(json.dumps(context.to_json()) if as_json else context.text, flush=True)
    notices += memories.team.announcements() + begin_upkeep(memories) + memories.take_notices()
    for notice in notices:
        print(f"gitmemo: {printable(notice)}", file=sys.stderr)


def _pull(memories: Memories) -> bool:
    """A pull that makes progress goes on alone, or a large one would never end."""
    if not memories.team.shared_stores:
        return True
    folder = memories.workspace.checkout.folder
    try:
        background.start_child(folder, "hook", "pull").wait(_PULL_SECONDS)
    except subprocess.TimeoutExpired:
        return False
    return True


def pull() -> None:
    """Unlike `gitmemo pull`, it leaves the announcements for someone who will see them."""
    with suppress(GitmemoError):  # Sync has noted it for `status` and the context.
        Memories.open(source="hook").team.sync(push=False, idle_timeout=_PULL_SECONDS)
