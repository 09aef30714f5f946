"""Asking the language model what a conversation taught. Nothing in its answer is trusted."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from gitmemo.agents.capture.requests import already_saved
from gitmemo.agents.capture.transcript import SAVED
from gitmemo.agents.hosts.host import Message, list_at, text_at
from gitmemo.llm import LanguageModel, ModelError
from gitmemo.memories import Memories
from gitmemo.model.memory import Memory
from gitmemo.model.secrets import redact
from gitmemo.model.text import one_line, printable
from gitmemo.model.types import SESSION_NOTE_TYPES
from gitmemo.shipped import shipped_text

_MAX_PROPOSALS = 5
_MAX_TEXT = 1500
_MAX_KNOWN = 30
_MAX_LIST = 8
# None of these is standing.
_TYPES = {
    name: name for name in ("decision", "convention", "preference", "reference", "task", "event")
}
_TYPES["rule"] = "convention"


class Proposal(NamedTuple):
    values: dict[str, Any]
    updates: Memory | None = None


def propose(
    memories: Memories, model: LanguageModel, messages: Sequence[Message]
) -> list[Proposal]:
    known = _known(memories, messages)
    store = memories.workspace.project_store
    material = {
        "team_guidance": store.settings.capture_guidance if store else "",
        "known": [{"id": m.id, "text": one_line(redact(m.text), 400)} for m in known.values()],
        "already_saved": already_saved(messages),
        "conversation": list(map(_shown, messages)),
    }
    instructions = shipped_text("templates/prompts/capture.md")
    answer = model.ask_json(instructions, json.dumps(material, ensure_ascii=False, indent=1))
    if isinstance(answer, dict):
        answer = [answer] if "text" in answer else answer.get("memories")
    if not isinstance(answer, list):
        raise ModelError("The model's answer is not a list of memories.")
    proposals = (_checked(item, known) for item in answer)
    return list(filter(None, proposals))[:_MAX_PROPOSALS]


def _known(memories: Memories, messages: Sequence[Message]) -> dict[str, Memory]:
    """The memories that the conversation may repeat or outdate."""
    texts = [message.text for message in messages if message.text][-_MAX_KNOWN:]
    found = [[hit.memory for hit in memories.recall.similar(text[:1000], 5)] for text in texts]
    by_rank = sorted((pair for near in found for pair in enumerate(near)), key=lambda pair: pair[0])
    distinct = {m.id: m for _, m in by_rank if m.type not in SESSION_NOTE_TYPES}
    return dict(list(distinct.items())[:_MAX_KNOWN])


def _shown(message: Message) -> dict[str, Any]:
    commands = [text for name, text in message.tools if name != SAVED]
    shown = {"role": message.role, "text": message.text, "ran": commands}
    return {name: value for name, value in shown.items() if value}


def _checked(item: Any, known: dict[str, Memory]) -> Proposal | None:
    """It has no say in scope, pin or key: those could displace what a person decided."""
    text = printable(text_at(item, "text")).strip()
    if not text or len(text) > _MAX_TEXT:
        return None
    values: dict[str, Any] = {"text": text, "type": _TYPES.get(text_at(item, "type"), "fact")}
    for name in ("tags", "paths"):
        values[name] = [value for value in list_at(item, name) if text_at(value)][:_MAX_LIST]
    # A pattern such as ** would have it recalled with every file.
    values["paths"] = [path for path in values["paths"] if "*" not in path.partition("/")[0]]
    return Proposal(values, known.get(text_at(item, "updates")))
