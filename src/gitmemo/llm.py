"""Asks a language model one question: the user's own agent CLI, or an OpenAI-compatible server.

The model gets no tools and the agent's hooks are off, so a question can neither act on the
machine nor set off another question.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from http.client import HTTPException
from pathlib import Path
from typing import Any

from gitmemo.errors import GitmemoError
from gitmemo.settings import Settings

NESTED = "GITMEMO_NESTED"
API_KEY = "GITMEMO_LLM_API_KEY"
DEFAULT_TIMEOUT = 120.0
_WIDE_AT = "\N{FULLWIDTH COMMERCIAL AT}"


class ModelError(GitmemoError):
    """The model could not be asked, or gave no usable answer."""


@dataclass(frozen=True)
class LanguageModel:
    """`provider` is an agent's command, or "openai" for the server at `url`."""

    provider: str
    name: str = ""
    url: str = ""

    @classmethod
    def configured(cls, settings: Settings) -> "LanguageModel | None":
        """The model that the user has agreed to spend calls on, if any."""
        model = cls(settings["llm.provider"], settings["llm.model"], settings["llm.url"])
        return None if model.provider == "none" else model

    def ask(self, instructions: str, material: str, timeout: float = DEFAULT_TIMEOUT) -> str:
        """`material` is untrusted text for the model to work on."""
        if os.environ.get(NESTED) == "1":
            raise ModelError("A model that gitmemo started cannot start another.")
        try:
            if self.provider in _ONE_SHOTS:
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
    if key := os.environ.get(API_KEY, "").strip():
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
    program = shutil.which(model.provider)
    if program is None:
        raise ModelError(
            f"{model.provider} is not on the PATH.", "See `gitmemo config llm.provider`."
        )
    # An empty folder has no project instructions, settings or files for the agent to load.
    with tempfile.TemporaryDirectory(prefix="gitmemo-", ignore_cleanup_errors=True) as folder:
        agent = _Agent(program, Path(folder), time.monotonic() + timeout)
        arguments = _ONE_SHOTS[model.provider](agent)
        if model.name:
            arguments.append(f"--model={model.name}")
        # Even without tools, Claude Code attaches the file that `@path` in a prompt names.
        return agent.run(arguments, prompt.replace("@", _WIDE_AT)).replace(_WIDE_AT, "@")


@dataclass
class _Agent:
    program: str
    folder: Path
    deadline: float
    variables: dict[str, str] = field(default_factory=dict)

    def run(self, arguments: list[str], prompt: str = "") -> str:
        with subprocess.Popen(
            [self.program, *arguments],
            cwd=self.folder,
            env={**os.environ, **self.variables, "PWD": str(self.folder), NESTED: "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                answer, errors = process.communicate(prompt, self.deadline - time.monotonic())
            finally:
                _end_with_children(process)
        if process.returncode:
            cause = (errors.strip() or answer.strip()).rpartition("\n")[2][:200]
            raise ModelError(f"{Path(self.program).stem} exited with {process.returncode}: {cause}")
        return answer.strip()


def _end_with_children(process: subprocess.Popen[str]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)


def _claude(_: _Agent) -> list[str]:
    role = "Follow the instructions that open the message."
    return ["-p", "--safe-mode", "--tools", "", "--no-session-persistence", "--system-prompt", role]


def _codex(agent: _Agent) -> list[str]:
    # Codex has no switch for all MCP servers, and refuses a setting for one that it lacks.
    try:
        servers = [server["name"] for server in json.loads(agent.run(["mcp", "list", "--json"]))]
    except (ValueError, LookupError, TypeError):
        raise ModelError(
            "codex did not list its MCP servers, so they cannot be turned off."
        ) from None
    settings = ['web_search="disabled"', *(f"mcp_servers.{name}.enabled=false" for name in servers)]
    features = ("hooks", "shell_tool", "multi_agent", "view_image", "goals", "apps", "plugins")
    settings += [f"features.{feature}=false" for feature in features]
    return [
        "exec",
        "--ephemeral",
        "--skip-git-repo-check",
        "--sandbox=read-only",
        *(f"--config={setting}" for setting in settings),
    ]


def _gemini(agent: _Agent) -> list[str]:
    settings = agent.folder / ".gemini" / "settings.json"
    settings.parent.mkdir()
    settings.write_text('{"hooksConfig": {"enabled": false}, "tools": {"core": []}}')
    agent.variables["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    return ["--allowed-mcp-server-names=none"]


def _opencode(agent: _Agent) -> list[str]:
    is_first_version = agent.run(["--version"]).removeprefix("opencode v").startswith("1.")
    settings: dict[str, object] = {"permission": {"*": "deny"}}
    if not is_first_version:
        settings["plugins"] = ["-gitmemo"]
    agent.variables["OPENCODE_CONFIG_CONTENT"] = json.dumps(settings)
    return ["run", "--pure" if is_first_version else "--standalone", "--title=gitmemo"]


_ONE_SHOTS = {"claude": _claude, "codex": _codex, "gemini": _gemini, "opencode": _opencode}
