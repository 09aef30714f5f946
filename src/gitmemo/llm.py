"""Asks a language model one question: the user's own agent CLI, or an OpenAI-compatible server.

The model gets no tools and the agent's hooks are off, so a question can neither act on the
machine nor set off another question.
"""

import json
import shutil
import subprocess
import tempfile
import threading
import time
import urllib.request
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from typing import Any

from gitmemo.environment import environ, is_nested
from gitmemo.errors import InvalidError, ModelError
from gitmemo.hosts import HOST_NAMES, host_named
from gitmemo.hosts.one_shot import OneShot
from gitmemo.settings import Settings

API_KEY = "GITMEMO_LLM_API_KEY"
DEFAULT_TIMEOUT = 120.0
_WIDE_AT = "\N{FULLWIDTH COMMERCIAL AT}"


@dataclass(frozen=True)
class LanguageModel:
    """`provider` is an agent's command, or "openai" for the server at `url`."""

    provider: str
    name: str = ""
    url: str = ""

    @classmethod
    def configured(cls, settings: Settings) -> "LanguageModel | None":
        """The model that the user has agreed to spend calls on, if any."""
        model = cls(
            checked_provider(settings["llm.provider"]), settings["llm.model"], settings["llm.url"]
        )
        return None if model.provider == "none" else model

    def ask(self, instructions: str, material: str, timeout: float = DEFAULT_TIMEOUT) -> str:
        """`material` is untrusted text for the model to work on."""
        if is_nested():
            raise ModelError("A model that gitmemo started cannot start another.")
        try:
            if self.provider != "openai":
                return _ask_agent(self, f"{instructions}\n\n{material}", timeout)
            return _ask_server(self, instructions, material, timeout)
        except (TimeoutError, subprocess.TimeoutExpired):
            raise ModelError(f"The model gave no answer within {timeout:g} seconds.") from None

    def ask_json(self, instructions: str, material: str, timeout: float = DEFAULT_TIMEOUT) -> Any:
        """The answer's JSON array or object, whose shape the caller must check."""
        answer = self.ask(instructions, material, timeout).rpartition("</think>")[2]
        # Models wrap JSON in a fence or a sentence, whatever they are told.
        starts = [at for at in map(answer.find, "[{") if at >= 0]
        for start in sorted(starts):
            with suppress(ValueError, RecursionError):
                return json.JSONDecoder().raw_decode(answer, start)[0]
        raise ModelError("The model's answer is not JSON.")


def checked_provider(typed: str) -> str:
    provider = typed.strip().lower()
    if provider in ("none", "openai"):
        return provider
    agents = [name for name in HOST_NAMES if host_named(name).has_one_shot]
    if provider not in agents:
        choices = ", ".join(["none", *agents, "openai"])
        raise InvalidError(f"Bad llm.provider: {provider!r} is not one of {choices}.")
    return provider


def _ask_server(model: LanguageModel, instructions: str, material: str, timeout: float) -> str:
    if not model.url.startswith(("http://", "https://")):
        hint = "Try `gitmemo config llm.url http://localhost:11434/v1`."
        raise ModelError("llm.url is not the address of a server.", hint)
    messages = [{"role": "system", "content": instructions}, {"role": "user", "content": material}]
    request = urllib.request.Request(
        f"{model.url.rstrip('/')}/chat/completions",
        json.dumps({"model": model.name, "messages": messages}).encode(),
        {"Content-Type": "application/json"},
    )
    if key := environ().get(API_KEY, "").strip():
        request.add_unredirected_header("Authorization", f"Bearer {key}")
    answer: Future[str] = Future()

    def fetch() -> None:
        try:
            with urllib.request.urlopen(request, timeout=timeout) as response:
                answer.set_result(json.load(response)["choices"][0]["message"]["content"] + "")
        except TimeoutError as error:
            answer.set_exception(error)
        except (OSError, HTTPException) as error:
            answer.set_exception(ModelError(f"The model's server failed: {error}"))
        except (ValueError, LookupError, TypeError):
            answer.set_exception(ModelError("The model's server sent no chat completion."))

    # A socket's timeout covers one read, so a server that trickles bytes would outlast it.
    threading.Thread(target=fetch, daemon=True).start()
    return answer.result(timeout)


def _ask_agent(model: LanguageModel, prompt: str, timeout: float) -> str:
    program = shutil.which(model.provider, path=environ().get("PATH"))
    if program is None:
        raise ModelError(
            f"{model.provider} is not on the PATH.", "See `gitmemo config llm.provider`."
        )
    # An empty folder has no project instructions, settings or files for the agent to load.
    with tempfile.TemporaryDirectory(prefix="gitmemo-", ignore_cleanup_errors=True) as folder:
        agent = OneShot(program, Path(folder), time.monotonic() + timeout)
        arguments = host_named(model.provider).one_shot_arguments(agent)
        if model.name:
            arguments.append(f"--model={model.name}")
        # Even without tools, Claude Code attaches the file that `@path` in a prompt names.
        return agent.run(arguments, prompt.replace("@", _WIDE_AT)).replace(_WIDE_AT, "@")
