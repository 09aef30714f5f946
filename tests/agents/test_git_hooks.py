import os
import subprocess
import sys
import time

import pytest
from world import Clone, git

from gitmemo.agents import git_hooks

SHELL_HOOK = '#!/bin/sh\nset -eu\ncat > "seen-$(basename "$0")"\nexit 3\n'
PYTHON_HOOK = (
    f"#!{sys.executable}\nimport os, sys\n"
    "open('seen-' + os.path.basename(sys.argv[0]), 'w').write(sys.stdin.read())\nsys.exit(3)"
)


def write_hook(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)
    path.chmod(0o755)


def state_of(folder):
    return {
        path: (path.lstat().st_mode, os.readlink(path) if path.is_symlink() else path.read_bytes())
        for path in folder.rglob("*")
        if not path.is_dir() and "hooks" in str(path.relative_to(folder))
    }


def push_is_stopped_by_own_hook(clone):
    clone.commit({"new.txt": "x"})
    clone.git("push", check=False)
    was_stopped = clone.git("rev-parse", "origin/main") != clone.git("rev-parse", "HEAD")
    return was_stopped and "refs/heads/main" in (clone.folder / "seen-pre-push").read_text()


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.1)
    return condition()


@pytest.mark.parametrize("kind", ["shell", "python", "link"])
def test_an_existing_hook_keeps_its_name_input_and_exit_code(a, kind):
    hook = a.folder / ".git/hooks/pre-push"
    if kind == "link":
        write_hook(a.folder / "scripts/check", SHELL_HOOK)
        hook.symlink_to("../../scripts/check")
    else:
        write_hook(hook, SHELL_HOOK if kind == "shell" else PYTHON_HOOK)
    before = state_of(a.folder)
    workspace = a.memories._workspace
    assert len(git_hooks.install(workspace, dry_run=True)) == 4
    assert state_of(a.folder) == before
    assert len(git_hooks.install(workspace)) == 4
    assert git_hooks.install(workspace) == []
    assert push_is_stopped_by_own_hook(a)
    git_hooks.uninstall(workspace)
    assert state_of(a.folder) == before


def test_huskys_generated_hooks_gain_ours_and_no_tracked_file_changes(a):
    write_hook(a.folder / ".husky/_/pre-push", '#!/usr/bin/env sh\n. "$(dirname "$0")/h"')
    (a.folder / ".husky/_/h").write_text(SHELL_HOOK)
    (a.folder / ".husky/_/.gitignore").write_text("*")
    a.git("config", "core.hooksPath", ".husky/_")
    a.run("init")
    assert a.git("status", "--porcelain") == ""
    assert "gitmemo hook pre-push" in (a.folder / ".husky/_/pre-push").read_text()
    assert push_is_stopped_by_own_hook(a)


@pytest.mark.parametrize("level", ["--local", "--global"])
def test_init_leaves_hooks_that_others_use_alone(a, scratch_home, level):
    folder = (a.folder if level == "--local" else scratch_home) / "hooks"
    write_hook(folder / "pre-push", SHELL_HOOK)
    a.git("config", level, "core.hooksPath", str(folder))
    assert "gitmemo install git" in a.run("init").stderr
    assert os.listdir(folder) == ["pre-push"] and (folder / "pre-push").read_text() == SHELL_HOOK


def test_a_hook_that_pre_commit_renamed_is_still_ours(a):
    workspace, hook = a.memories._workspace, a.folder / ".git/hooks/pre-push"
    git_hooks.install(workspace)
    hook.rename(hook.with_suffix(".legacy"))
    write_hook(hook, SHELL_HOOK)
    assert git_hooks.install(workspace) == []
    git_hooks.uninstall(workspace)
    assert hook.read_text() == SHELL_HOOK and not hook.with_suffix(".legacy").exists()


def test_a_worktree_installs_into_the_hooks_that_it_runs(a, tmp_path):
    a.git("worktree", "add", "-b", "side", str(tmp_path / "side"))
    Clone(tmp_path / "side", a.home).run("init")
    assert ("git hooks", "pass") in [(check.name, check.result) for check in a.memories.checks()]


def test_init_pulls_the_teams_pin_and_pre_session_prints_it(a, b, world, monkeypatch):
    a.memories.remember("Times are UTC", pinned=True)
    a.share()
    b.memories.remember("Not agreed to share")
    b.run("init")
    monkeypatch.setenv("GITMEMO_HOME", str(b.home))
    hook = [b.folder / ".git/hooks/pre-session"]
    assert "Times are UTC" in subprocess.check_output(hook, cwd=b.folder, encoding="utf-8")
    assert "Not agreed" not in git(world.remote, "log", "gitmemo")


def test_pushing_and_pulling_code_carries_memories_along(a, b, shared, world, monkeypatch):
    a.run("init"), b.run("init")
    a.memories.remember("Travels with the code")
    a.commit({"new.txt": "x"})
    with monkeypatch.context() as unattended:
        unattended.delenv("GITMEMO_SYNC_AUTO")
        a.git("push")
        assert eventually(lambda: "Travels" in git(world.remote, "log", "gitmemo"))
        unattended.setenv("GITMEMO_HOME", str(b.home))
        b.git("pull")
    assert eventually(lambda: b.texts() == ["Travels with the code"])


def test_init_offers_upstream_in_a_fork(a, world):
    a.git("remote", "add", "upstream", str(world.bare("origin/app.git")))
    assert a.json("init")["project"] == "acme/app"
    assert a.json("init", "--yes")["project"] == "origin/app"


@pytest.mark.parametrize("later", [".husky/_", os.devnull])
def test_hooks_are_removed_after_git_was_pointed_elsewhere(a, later):
    before = state_of(a.folder)
    a.run("install", "git")
    a.git("config", "core.hooksPath", later)
    assert "warn  git hooks" in a.run("status").stdout
    a.run("uninstall", "git")
    assert state_of(a.folder) == before
