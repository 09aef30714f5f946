import json
import os
import shutil
import subprocess

import pytest


def provider(clone):
    return clone.memories._workspace.settings["llm.provider"]


def test_a_dry_run_shows_the_diff_but_no_neighbouring_key(a, scratch_home):
    state = scratch_home / ".claude.json"
    state.write_text('{\n  "apiKey": "hush",\n  "theme": "dark"\n}\n')

    shown = a.run("install", "claude", "--dry-run", "--yes").stdout

    assert '+  "mcpServers": {' in shown
    assert "hush" not in shown
    assert list(scratch_home.iterdir()) == [state]
    assert "gitmemo" not in state.read_text()
    assert provider(a) == "none"


def test_install_says_what_is_left_to_approve_and_spends_nothing_unasked(a):
    done = a.run("install", "codex", "--project")

    assert "/hooks" in done.stdout
    assert "Trust this project" in done.stdout
    assert "spends your model calls" in done.stderr
    assert provider(a) == "none"
    assert (a.folder / ".codex/hooks.json").exists()


@pytest.mark.parametrize("consent", ["--yes", "--capture"])
def test_capture_uses_the_agent_from_consent_until_uninstall(consent, a):
    assert a.json("install", "gemini", consent)["level"] == "user"
    assert provider(a) == "gemini"

    assert {change["action"] for change in a.json("uninstall")["changes"]} == {"delete"}
    assert provider(a) == "none"


def test_a_model_that_is_already_chosen_stays(a):
    a.memories.configure("llm.provider", "openai")
    a.run("install", "claude", "--yes")
    a.run("uninstall")
    assert provider(a) == "openai"


def test_project_level_needs_a_checkout(a, tmp_path):
    a.folder = tmp_path
    assert "not a code checkout" in a.run("install", "claude", "--project", status=1).stderr


@pytest.fixture
def found_agents(programs, scratch_home):
    """Codex has a command, Cursor only its folder, and Gemini CLI broken settings."""
    (programs / "codex").touch(0o755)
    for name in (".cursor", ".gemini"):
        (scratch_home / name).mkdir()
    (scratch_home / ".gemini/settings.json").write_text("{")


def test_init_without_a_terminal_only_names_the_agents(found_agents, a, scratch_home):
    said = a.run("init").stderr

    assert "gitmemo install codex" in said and "gitmemo install cursor" in said
    assert "gitmemo install claude" not in said
    assert not (scratch_home / ".codex").exists()


def test_init_yes_wires_the_agents_that_it_can_and_spends_nothing(found_agents, a):
    done = a.run("init", "--yes", "--json")

    assert json.loads(done.stdout)["agents"] == ["codex", "cursor"]
    assert "settings.json is broken" in done.stderr
    assert provider(a) == "none"
    assert a.json("init", "--yes")["agents"] == []


@pytest.mark.posix
def test_init_on_a_terminal_asks_about_each_agent_and_about_model_calls(
    found_agents, a, scratch_home
):
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"y\nn\nn\ny\nn\n")
    env = {**os.environ, "GITMEMO_HOME": str(a.home)}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    subprocess.run(["gitmemo", "init"], cwd=a.folder, env=env, timeout=60, check=True, **streams)
    os.close(keyboard)
    os.close(terminal)

    assert (scratch_home / ".codex/hooks.json").exists()
    assert not (scratch_home / ".cursor/hooks.json").exists()
    assert provider(a) == "codex"


def test_uninstall_asks_before_it_changes_tracked_files(a, scratch_home):
    a.run("install", "codex")
    a.run("install", "claude", "--project")
    a.git("add", ".mcp.json", ".claude/skills")

    refused = a.run("uninstall", status=1).stderr
    assert ".claude/skills, .mcp.json" in refused and "Change 11 tracked files?" in refused
    assert (a.folder / ".mcp.json").exists() and (scratch_home / ".codex").exists()

    assert a.json("uninstall", "--dry-run")["changes"]
    a.run("uninstall", "--user")
    assert (a.folder / ".mcp.json").exists() and not (scratch_home / ".codex").exists()
    a.run("uninstall", "--yes")
    assert not (a.folder / ".mcp.json").exists()


def test_uninstall_asks_before_it_changes_tracked_git_hooks(a):
    a.git("config", "core.hooksPath", "team-hooks")
    a.run("install", "git")
    a.git("add", "team-hooks/pre-push")

    assert "team-hooks/pre-push" in a.run("uninstall", "git", status=1).stderr
    assert (a.folder / "team-hooks/post-merge").exists()


def test_uninstall_names_the_other_checkouts_that_still_have_hooks(a, b, world):
    c, gone = world.clone("c"), world.clone("gone")
    b.home = c.home = gone.home = a.home
    for clone in (a, b, gone):
        clone.run("install", "git")
    c.run("install", "claude", "--project")
    shutil.rmtree(gone.folder)

    assert a.json("uninstall", "git")["other_checkouts"] == [str(b.folder)]
    assert a.json("uninstall", "codex")["other_checkouts"] == []
    assert f"  {b.folder}\n  {c.folder}\n" in a.run("uninstall").stderr
    b.run("uninstall")
    assert c.json("uninstall")["other_checkouts"] == []


def test_a_worktree_that_shares_the_git_hooks_is_not_named(a, tmp_path):
    a.run("install", "git")
    a.git("worktree", "add", "--quiet", tmp_path / "second")
    a.folder = tmp_path / "second"
    assert a.json("uninstall", "--dry-run")["other_checkouts"] == []


def test_leaving_restores_gits_config_unless_it_leads_to_the_memories(a):
    config = a.folder / ".git/config"
    before = config.read_text()
    a.run("init")
    a.run("uninstall")
    assert config.read_text() == before

    a.memories.remember("Releases ship on Tuesday")
    a.git("remote", "set-url", "origin", "https://example.com/acme/renamed.git")
    a.run("uninstall")
    assert a.git("config", "gitmemo.project").endswith("acme/app")
