"""Two people share memories through a bare remote, with the real command in a temporary folder."""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path


class Person:
    """A clone of the code, on a machine of its own."""

    def __init__(self, name, root, programs):
        self.name = name
        self.folder = root / name / "app"
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("GIT_", "GITMEMO_"))}
        self.environment = inherited | {
            "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(root / name),
            "XDG_CONFIG_HOME": str(root / name / "config"),
            "GITMEMO_HOME": str(root / name / "memory"),
            # The demo syncs and dreams where you can see it, and downloads no model.
            "GITMEMO_SYNC_AUTO": "0",
            "GITMEMO_DREAM_AUTO": "0",
            "GITMEMO_SEARCH_MEANING": "0",
        }
        self.folder.mkdir(parents=True)

    def quietly(self, *command):
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
        )
        if done.returncode:
            sys.exit(f"{shlex.join(command)} failed:\n{done.stdout}{done.stderr}")
        return done

    def clone(self, remote):
        self.quietly("git", "clone", "--quiet", str(remote), ".")
        self.quietly("git", "config", "user.name", self.name)
        self.quietly("git", "config", "user.email", f"{self.name}@example.com")

    def run(self, *arguments):
        print(f"{self.name}$ gitmemo {shlex.join(arguments)}")
        done = self.quietly("gitmemo", *arguments)
        print(done.stderr + done.stdout, flush=True)
        return done.stdout

    def read(self, *arguments):
        return json.loads(self.quietly("gitmemo", *arguments, "--json").stdout)

    def id_of(self, text):
        return next(memory["id"] for memory in self.read("list") if memory["text"] == text)


def step(title):
    print(f"== {title}\n")


def expect(condition, what):
    if not condition:
        sys.exit(f"The demo went wrong: expected that {what}.")


def set_up(root, programs):
    remote = root / "server" / "acme" / "app.git"
    laptop, desktop = (Person(name, root, programs) for name in ("laptop", "desktop"))
    laptop.quietly("git", "init", "--quiet", "--bare", "--initial-branch=main", str(remote))
    laptop.clone(remote)
    laptop.quietly("git", "commit", "--quiet", "--allow-empty", "--message", "Start")
    laptop.quietly("git", "push", "--quiet", "origin", "HEAD:main")
    desktop.clone(remote)
    return laptop, desktop


def remember_and_share(laptop, desktop):
    step("Both remember, one pins, and they share through the code's remote")
    laptop.run("remember", "Staging listens on port 8080", "--tag", "deploy")
    laptop.run("share", "--yes")
    desktop.run("init")
    desktop.run("remember", "All times are stored in UTC", "--type", "decision")
    desktop.run("pin", desktop.id_of("All times are stored in UTC"))
    desktop.run("share", "--yes")


def dispute(laptop, desktop):
    step("Both edit the same line. Sync finishes, and keeps both versions")
    staging = laptop.id_of("Staging listens on port 8080")
    laptop.run("edit", staging, "--text", "Staging listens on port 8443")
    desktop.run("edit", staging, "--text", "Staging listens on port 9090")
    desktop.run("sync")
    shown = laptop.run("sync")
    expect("8443" in shown and "9090" in shown, "sync shows both versions")
    laptop.run("resolve", staging, "--text", "Staging listens on 8443, and its admin on 9090")
    laptop.run("sync")
    desktop.run("sync")
    expect(desktop.read("conflicts") == [], "the dispute is settled on both clones")


def dream(laptop):
    step("Dream prunes an old note, but not an equally old pinned one")
    old = {"type": "event", "created": "2020-03-01"}
    notes = [
        old | {"text": "The nightly build was red"},
        old | {"text": "Customer data moved to the EU region", "pinned": True},
    ]
    (laptop.folder / "old.jsonl").write_text("\n".join(map(json.dumps, notes)))
    laptop.run("import", "old.jsonl", "--yes")
    laptop.run("sync")
    laptop.run("config", "retention.event", "90")
    laptop.run("dream", "--yes")
    events = [memory["text"] for memory in laptop.read("list", "--type", "event")]
    expect(events == [notes[1]["text"]], "only the pinned event is left")
    laptop.run("sync")


def start_session(laptop, desktop):
    step("Before an agent starts, the hook pulls and prints the teammate's pins")
    context = desktop.run("hook", "pre-session")
    expect("Customer data moved to the EU region" in context, "the teammate's pin is printed")
    step("Every step was a commit")
    history = laptop.run("git", "log", "--format=%h %an: %s")
    for operation in ("remember", "pin", "edit", "sync", "resolve", "import", "dream"):
        expect(f": {operation}: " in history, f"the log has a commit for {operation}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", default=Path(sys.executable).parent, help="where gitmemo is")
    parser.add_argument("--notes", type=Path, help="JSON Lines to import first")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="gitmemo-demo-") as root:
        laptop, desktop = set_up(Path(root), Path(arguments.programs).absolute())
        laptop.run("init")
        if arguments.notes:
            laptop.run("import", str(arguments.notes.absolute()), "--yes")
        remember_and_share(laptop, desktop)
        dispute(laptop, desktop)
        dream(laptop)
        start_session(laptop, desktop)


if __name__ == "__main__":
    main()
