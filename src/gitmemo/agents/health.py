"""What `status` says of hooks, capture and the review inbox."""

import time

from gitmemo.agents import failures, review
from gitmemo.checks import Check
from gitmemo.errors import GitmemoError
from gitmemo.memories import Memories
from gitmemo.model import timestamps
from gitmemo.model.text import plural

_RECENT_SECONDS = 86400


def checks(memories: Memories, deep: bool = False) -> list[Check]:
    found = [*_failures(), _capture(memories, deep)]
    if waiting := review.pending(memories):
        found.append(
            Check("review", "pass", f"{plural(len(waiting))} waiting.", "Run `gitmemo review`.")
        )
    return found


def _failures() -> list[Check]:
    since = timestamps.from_seconds(time.time() - _RECENT_SECONDS)
    recent = [failure for failure in failures.recent() if failure["time"] >= since]
    if not recent:
        return []
    last = recent[-1]
    detail = (
        f"{plural(len(recent), 'error')} in the last day. Latest, in {last['in']}: {last['error']}"
    )
    return [Check("hook errors", "warn", detail, f"The log is {failures.log_path()}")]


def _capture(memories: Memories, deep: bool) -> Check:
    from gitmemo.llm import LanguageModel

    settings = memories.workspace.settings
    model = LanguageModel.configured(settings)
    if not settings["capture.auto"]:
        return Check("capture", "pass", "off")
    if model is None:
        return Check("capture", "pass", "only what you ask an agent to remember: no model is set.")
    try:
        if deep:
            model.ask("Answer with the one word: ready", "Are you ready?", timeout=30)
    except GitmemoError as error:
        return Check("capture", "fail", error.message, error.hint or "See `gitmemo config`.")
    pace = plural(settings["capture.minutes"], "minute")
    return Check("capture", "pass", f"by {model.provider}, at most one call in {pace}.")
