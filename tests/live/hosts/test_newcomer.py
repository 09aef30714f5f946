"""The README's quick start, with default settings, two clones and real agents."""

import re
import shlex
from pathlib import Path

import pytest
from live.harness.agent import Agent
from live.harness.hosts import CLAUDE, CODEX
from live.harness.sandbox import run_in_sandbox

README = Path(__file__).parents[3] / "README.md"
MODELS = Path.home() / ".cache/huggingface/hub"  # If the model is not there, keywords do.
SAVED = "Login attempts are limited to five a minute."


def newcomer(host, clone):
    agent = Agent(host, clone)
    agent.env = {
        name: value
        for name, value in agent.env.items()
        if name == "GITMEMO_HOME" or not name.startswith("GITMEMO_")
    }
    agent.env |= {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(MODELS)}
    return agent


def type_in(agent, line):
    """`--yes` stands for the answers that a terminal would ask for."""
    command = shlex.split(line, comments=True)
    command += ["--yes"] if command[1] in ("init", "share") else []
    run = run_in_sandbox(command, cwd=agent.clone.folder, env=agent.env)
    print(f"$ {line}\n{run.stdout}{run.stderr}")
    assert (run.code, run.survivors) == (0, [])
    return run.stdout


@pytest.mark.core
def test_the_quick_start_takes_memory_from_one_newcomers_agent_to_anothers(a, b):
    first, second = newcomer(CLAUDE, a), newcomer(CODEX, b)
    code = "".join(README.read_text(encoding="utf-8").split("```")[1::2])
    for line in re.findall(r"(?m)^gitmemo (?!ui).*", code):
        type_in(first, line)

    run = first.ask("Fix the auth login.", CLAUDE.mcp("memory_save", text=SAVED), "Fixed.")
    assert SAVED in type_in(first, "gitmemo review")
    type_in(first, "gitmemo review promote --all --yes")
    type_in(second, "gitmemo init")
    [request] = second.ask("Which database does auth use? How are login attempts limited?").requests

    for known in ("All times are stored in UTC", "Auth runs on PostgreSQL 16"):
        assert known in run.requests[0] and known in request
    assert SAVED in request
    assert "Fix the auth login" not in request
    assert "fail" not in type_in(second, "gitmemo status").split()


def test_an_agent_in_a_new_container_is_told_the_teams_memories_and_saves_a_file(host, a, world):
    a.memories.remember("All times are stored in UTC", pinned=True)
    a.share(), a.share(world.bare("acme/org.git"), org=True)
    a.memories.remember("Releases are signed", type="rule", scope="org")
    a.memories.sync(), a.push_code()
    container = newcomer(host, world.clone("container"))
    container.gitmemo("install", host.name)

    run = container.ask("Fix the login.", host.mcp("memory_save", text=SAVED), "Fixed.")

    assert "stored in UTC" in run.requests[0] and "Releases are signed" in run.requests[0]
    (file,) = container.clone.folder.glob(".gitmemo/proposed/*.md")
    assert SAVED in file.read_text()
