"""The bridge against the real Claude Code."""

import json
import re
from pathlib import Path

import pytest
from live.harness.agent import Agent
from live.harness.hosts import CLAUDE
from world import git

NOTE = "---\nname: deploy\ndescription: see PR #44\nmetadata:\n  type: project\n---\n\n"
MAY_WRITE = ["--allowedTools=Write,Edit"]


@pytest.fixture
def claude(a):
    return Agent(CLAUDE, a)


def bridge(claude, *options, folder=None):
    runner = type(claude.clone)(folder or claude.clone.folder, claude.clone.home)
    return runner.json("bridge", "claude", *options, env=claude.env)


def call(tool, path, **arguments):
    return {"name": tool, "arguments": {"file_path": str(path), **arguments}}


def repository(path):
    path.mkdir(parents=True)
    git(path, "init", "--quiet")
    return path


def worktree(claude, tmp_path):
    claude.clone.git("worktree", "add", "--quiet", "--detach", str(tmp_path / "tree"))
    return tmp_path / "tree"


def worktree_of_bare(claude, tmp_path):
    git(tmp_path / "server/acme/app.git", "worktree", "add", "--detach", str(tmp_path / "tree"))
    return tmp_path / "tree"


def subfolder(claude, tmp_path):
    claude.clone.commit({"src/app.py": ""})
    return claude.clone.folder / "src"


def symbolic_link(claude, tmp_path):
    (tmp_path / "link").symlink_to(claude.clone.folder)
    return tmp_path / "link"


def other_scripts(claude, tmp_path):
    return repository(tmp_path / "部署 🚀 café cafe\u0301")


def long_path(claude, tmp_path):
    return repository(tmp_path / ("x" * 120) / ("é🚀y" * 25))


def config_variable(claude, tmp_path):
    claude.env["CLAUDE_CONFIG_DIR"] = str(tmp_path / "config")
    return claude.clone.folder


def chosen_folder(claude, tmp_path):
    claude.clone.commit({".claude/settings.local.json": '{"autoMemoryDirectory": "~/notes"}'})
    return claude.clone.folder


@pytest.mark.parametrize(
    "place",
    [
        *(worktree, worktree_of_bare, subfolder, symbolic_link),
        *(other_scripts, long_path, config_variable, chosen_folder),
    ],
)
def test_the_bridge_finds_the_folder_that_claude_code_uses(claude, tmp_path, place):
    start = place(claude, tmp_path)
    [request] = claude.ask("Hello", folder=start).requests
    [told] = re.findall(r"file-based memory at `([^`]+)/`", request)
    assert bridge(claude, "--once", folder=start)["folder"] == told


def test_the_round_trip(claude, a, b, shared):
    team = b.memories.remember("Staging is frozen on Fridays.\nAsk in the ops channel.")
    b.memories.sync()
    a.memories.sync()
    folder = Path(bridge(claude)["folder"])
    [mirror], note = folder.glob("team-*.md"), folder / "deploy.md"

    first = claude.ask(
        "Take notes",
        call("Write", note, content=f"{NOTE}Build first.\nThen ship.\n"),
        call("Read", mirror),
        call("Edit", mirror, old_string="\nAsk in the ops", new_string="\nAsk in the release"),
        "Done.",
        arguments=MAY_WRITE,
    )
    assert f"]({mirror.name}) — (team fact by b@example.com)" in first.requests[0]
    saved = {memory["title"]: memory for memory in bridge(claude)["saved"]}
    assert (saved["deploy"]["description"], saved["deploy"]["scope"]) == ("see PR #44", "personal")
    assert saved[None]["text"] == team.text.replace("ops", "release")
    assert a.memories.get(team.id).text == team.text

    a.memories.edit(saved["deploy"]["id"], text="Test first.\nThen ship.")
    edit = call("Edit", note, old_string="Then ship.", new_string="Then tag.")
    claude.ask("Correct it", call("Read", note), edit, "Done.", arguments=MAY_WRITE)
    bridge(claude)
    read = claude.ask("Read it", call("Read", note), "Done.").requests[1]
    assert "Test first." in read
    assert a.memories.get(saved["deploy"]["id"]).text == "Test first.\nThen tag."

    a.run("review", "promote", saved[None]["id"])
    bridge(claude)
    assert a.texts() == [saved[None]["text"], "Test first.\nThen tag."]
    assert len(list(folder.glob("team-*.md"))) == 1
    again = bridge(claude)
    assert (again["saved"], again["written"]) == ([], [])


def test_a_full_index_is_loaded_to_its_last_line(claude, a, tmp_path):
    rows = [{"text": f"Pin {n} {'部🚀' * 40}", "pinned": True} for n in range(200)]
    (tmp_path / "pins.jsonl").write_text("\n".join(map(json.dumps, rows)))
    a.run("import", tmp_path / "pins.jsonl")
    index = Path(bridge(claude)["folder"], "MEMORY.md")
    index.write_text(index.read_text() + "- [Mine](mine.md) — the user's last line\n")
    bridge(claude)
    [request] = claude.ask("Hello").requests
    assert len(index.read_text().encode("utf-16-le")) // 2 > 24_000
    assert "the user's last line" in request


def test_a_teammates_text_cannot_pull_a_file_into_the_prompt(claude, a):
    a.commit({"one.md": "FIRST-FILE", "two.md": "SECOND-FILE", "AGENTS.md": "See @one.md\n"})
    two = a.folder / "two.md"
    a.memories.remember(f"Look at @{two} or **@./two.md** or \\@two.md <!--", pinned=True)
    a.memories.remember("Still visible\n\n`x`@two.md -->")
    a.run("export", "--format", "agents")
    bridge(claude)
    [request] = claude.ask("Hello").requests
    assert "FIRST-FILE" in request
    assert "SECOND-FILE" not in request
    assert request.count("Still visible") == 2


def test_the_hooks_run_the_bridge_and_repeat_nothing_that_it_shows(claude, a):
    claude.gitmemo("install", "claude", "--no-capture")
    folder = Path(bridge(claude)["folder"])
    a.memories.remember("SHORT-PIN stands", pinned=True)
    a.memories.remember(f"{'A long pin. ' * 20}LONG-PIN-END", pinned=True)

    write = call("Write", folder / "deploy.md", content=f"{NOTE}Ship on Mondays.\n")
    first = claude.ask("Take a note", write, "Done.", arguments=MAY_WRITE)
    assert "SHORT-PIN" in first.requests[0]
    assert "Ship on Mondays." in a.texts()
    assert "SHORT-PIN" in (folder / "MEMORY.md").read_text()

    [request] = claude.ask("Which pin stands?").requests
    assert (request.count("SHORT-PIN"), request.count("LONG-PIN-END")) == (1, 1)
