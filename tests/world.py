"""Real repositories and real gitmemo processes, in a scratch HOME."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from gitmemo import Memories
from gitmemo.store import edit

# Assembled here, so that no scanner takes this file for a leak.
FAKE_TOKEN = "ghp" + "_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


@contextmanager
def python_process(folder, arguments, env, **streams):
    """Yield a running Python, with pipes unless `streams` says otherwise, and end it afterwards."""
    with subprocess.Popen(
        [sys.executable, *arguments],
        cwd=folder,
        env={**os.environ, **env},
        encoding="utf-8",
        **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def git(folder, *arguments, check=True):
    done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, encoding="utf-8")
    assert not check or done.returncode == 0, done.stderr
    return done.stdout.strip()


def remember_as(memories, memory_id, text, **fields):
    """Save a memory under a chosen id, which the public API does not allow."""
    return edit.remember(memories._workspace, {**fields, "text": text, "id": memory_id})


class Clone:
    """One person's checkout, on a machine of their own."""

    def __init__(self, folder, home):
        self.folder = Path(folder)
        self.home = Path(home)

    def open(self, **options):
        os.environ["GITMEMO_HOME"] = str(self.home)
        return Memories.open(self.folder, **options)

    @property
    def memories(self):
        return self.open()

    @property
    def store(self):
        return Path(self.memories.store_folder())

    def git(self, *arguments, check=True):
        return git(self.folder, *arguments, check=check)

    def commit(self, files, message="Change files"):
        for name, content in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(content, encoding="utf-8")
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)

    def run(self, *arguments, stdin="", env=None, status=0):
        """Run the real command, and check its exit status. `status=None` accepts any."""
        done = subprocess.run(
            [sys.executable, "-m", "gitmemo", *map(str, arguments)],
            cwd=self.folder,
            env={**os.environ, "GITMEMO_HOME": str(self.home), **(env or {})},
            input=stdin,
            capture_output=True,
            encoding="utf-8",
        )
        assert not re.search("Traceback|met an unexpected", done.stderr), done.stderr
        assert status in (None, done.returncode), done.stdout + done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def share(self, url=None, personal=False, org=False):
        team = self.memories.team
        return team.share(team.plan_share(url and str(url), personal, org=org))

    def push_code(self, files=()):
        self.commit(dict(files))
        self.git("push", "--quiet", "origin", "HEAD")

    def texts(self):
        return sorted(memory.text for memory in self.memories.list())

    def subjects(self):
        """The project store's commits, newest first."""
        return git(self.store, "log", "--format=%s").split("\n")


class World:
    """A bare remote for the project acme/app, and its clones."""

    def __init__(self, folder):
        self.folder = folder
        self.remote = self.bare("acme/app.git")

    def bare(self, name):
        path = self.folder / "server" / name
        path.mkdir(parents=True)
        git(path, "init", "--quiet", "--bare", "--initial-branch=main")
        return path

    def clone(self, name, remote=None, home=None):
        """Clone acme/app or another `remote`, on a new machine or on the one that has `home`."""
        remote = remote or self.remote
        settings = (f"user.name={name}", f"user.email={name}@example.com", "maintenance.auto=false")
        options = [f"--config={setting}" for setting in settings]
        git(self.folder, "clone", "--quiet", *options, str(remote), name)
        clone = Clone(self.folder / name, home or self.folder / f"{name}-home")
        if not git(remote, "branch", "--list", "main"):
            clone.git("symbolic-ref", "HEAD", "refs/heads/main")
            clone.commit({"README.md": "An app.\n"})
            clone.git("push", "--quiet", "--set-upstream", "origin", "main")
        return clone


def refuse_pushes(repository, pattern, reason):
    """Have a bare repository refuse the refs that match a shell pattern, as a host's rule does."""
    hook = repository / "hooks/update"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f'#!/bin/sh\ncase "$1" in {pattern}) echo "{reason}"; exit 1;; esac\n')
    hook.chmod(0o755)
    return hook


def branches(repository):
    return git(repository, "for-each-ref", "--format=%(refname:short)", "refs/heads").split()
