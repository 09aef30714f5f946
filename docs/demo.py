"""Show what gitmemo is for, with the real commands and hooks, in a temporary folder."""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

WIDTH = 100
CODE = "def charge(card):\n    return gateway.send(card, attempts={})\n"
REFUNDS = "Refund webhooks can arrive twice, so deduplicate them by event id"
ATTEMPTS = "`charge` tries a declined card 3 times"
STAGING = "Staging listens on port {}"
OTHERS = [
    ATTEMPTS,
    STAGING.format(8080),
    "Emails are rendered with MJML",
    "Icons come from the design repository",
    "Logs are kept for thirty days",
    "The search index is rebuilt every night",
]
# These would lead to your own repositories, settings or agent.
NOT_INHERITED = ("GIT_", "GITMEMO_", "CLAUDE", "CODEX_", "GEMINI_", "COPILOT_", "CURSOR_", "DSH_")


class Machine:
    """A Machine has its own clone of the code and its own memories."""

    def __init__(self, name, root, programs):
        self.name = name
        self.folder = root / name / "app"
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(NOT_INHERITED)}
        self.environment = inherited | {
            "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(root / name),
            "XDG_CONFIG_HOME": str(root / name / "config"),
            "GITMEMO_HOME": str(root / name / "memory"),
            # The demo does nothing in the background, and downloads no model.
            "GITMEMO_SYNC_AUTO": "0",
            "GITMEMO_DREAM_AUTO": "0",
            "GITMEMO_CAPTURE_AUTO": "0",
            "GITMEMO_SEARCH_MEANING": "0",
        }
        self.folder.mkdir(parents=True)

    def quietly(self, *command, stdin=""):
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment,
            input=stdin,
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

    def push_code(self, message):
        self.quietly("git", "add", "--all")
        self.quietly("git", "commit", "--quiet", "--message", message)
        self.quietly("git", "push", "--quiet", "origin", "HEAD:main")

    def run(self, *arguments):
        print(f"{self.name}$ gitmemo {shlex.join(arguments)}")
        done = self.quietly("gitmemo", *arguments)
        show(done.stderr + done.stdout)
        return done.stdout

    def read(self, *arguments):
        return json.loads(self.quietly("gitmemo", *arguments, "--json").stdout)

    def ids(self):
        return {memory["text"]: memory["id"] for memory in self.read("list")}

    def hook(self, event, **fields):
        """Call the hook as Claude Code does, and return what it adds to the agent's context."""
        fields |= {"hook_event_name": event, "session_id": "demo", "cwd": str(self.folder)}
        printed = self.quietly("gitmemo", "hook", "claude", stdin=json.dumps(fields)).stdout
        reply = json.loads(printed or "{}")
        return reply.get("hookSpecificOutput", {}).get("additionalContext", "")

    def ask(self, prompt):
        print(f'{self.name}, to the agent: "{prompt}"')
        told = self.hook("UserPromptSubmit", prompt=prompt)
        show("The hook tells the agent:" if told else "The hook tells the agent nothing.")
        show(told, "    | ")
        return told


def show(text, margin="    "):
    for line in text.splitlines():
        print(textwrap.fill(line, WIDTH, initial_indent=margin, subsequent_indent=margin + "  "))


def say(text):
    print(f"\n{textwrap.fill(text, WIDTH)}", flush=True)


def expect(condition, what):
    if not condition:
        sys.exit(f"The demo went wrong: expected that {what}.")


def set_up(root, programs, notes):
    remote = root / "server" / "acme" / "app.git"
    laptop, desktop = (Machine(name, root, programs) for name in ("laptop", "desktop"))
    laptop.quietly("git", "init", "--quiet", "--bare", "--initial-branch=main", str(remote))
    laptop.clone(remote)
    (laptop.folder / "billing.py").write_text(CODE.format(3))
    laptop.push_code("Add billing")
    desktop.clone(remote)
    laptop.quietly("gitmemo", "init", "--no-hooks")
    if notes:
        laptop.run("import", str(notes.absolute()), "--yes")
    return laptop, desktop


def right_memory(laptop, desktop):
    say("== 1. The agent is given the right memory")
    say("On the laptop, you save what you have learnt:")
    for text in (REFUNDS, *OTHERS):
        laptop.quietly("gitmemo", "remember", text)
        print(f"laptop$ gitmemo remember {shlex.quote(text)}")
    for machine in (laptop, desktop):
        machine.quietly("gitmemo", "share", "--yes")
    say(
        "`gitmemo share` sends them to a branch of the code's own remote. On the desktop, a "
        "teammate's agent starts with an index of them, and then gets what each prompt needs:"
    )
    expect("Index of" in desktop.hook("SessionStart"), "the agent starts with an index")
    told = desktop.ask("Why are some refund webhooks handled twice?")
    expect(REFUNDS in told, "the agent is given the memory about refunds")
    expect(not any(text in told for text in OTHERS), "it is given none of the others")
    told = desktop.ask("Write a haiku about autumn")
    expect(not any(text in told for text in (REFUNDS, *OTHERS)), "a haiku recalls none of them")


def changed_code(laptop, desktop):
    say("== 2. A memory notices that the code changed")
    expect("possibly stale" not in desktop.hook("SessionStart"), "nothing is stale yet")
    (laptop.folder / "billing.py").write_text(CODE.format(5))
    laptop.push_code("Try cards five times")
    desktop.quietly("git", "pull", "--quiet", "origin", "main")
    say("A commit changes `charge` from attempts=3 to attempts=5. Nobody thinks of the memory.")
    evidence = '`charge` changed in 1 commit ("Try cards five times")'
    expect(evidence in desktop.run("verify"), "verify names the function and the commit")
    told = desktop.ask("How many times does charge try a declined card?")
    expect(ATTEMPTS in told and f"possibly stale: {evidence}" in told, "the agent is warned")


def conflict(laptop, desktop):
    say("== 3. A conflict blocks nobody")
    say("Both change the same line of one memory:")
    staging = laptop.ids()[STAGING.format(8080)]
    laptop.run("edit", staging, "--text", STAGING.format(8443))
    desktop.run("edit", staging, "--text", STAGING.format(9090))
    laptop.run("sync")
    shown = desktop.run("sync")
    expect("8443" in shown and "9090" in shown, "the sync finishes, and shows both versions")

    news = "Releases go out on Tuesdays"
    desktop.quietly("gitmemo", "remember", news)
    for machine in (desktop, laptop):
        machine.quietly("gitmemo", "sync")
    expect(news in laptop.ids() and laptop.read("conflicts"), "work goes on beside the dispute")
    say("The sync finished, and new memories go on syncing. Agents hear both sides:")
    told = desktop.ask("Which port does staging listen on?")
    expect("8443" in told and "9090" in told, "the agent is told both versions")

    say("Anyone can settle it, at any time:")
    settled = "Staging listens on 8443, and its admin page on 9090"
    laptop.run("resolve", staging, "--text", settled)
    for machine in (laptop, desktop):
        machine.quietly("gitmemo", "sync")
    expect(settled in desktop.ids() and not desktop.read("conflicts"), "both have it settled")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", default=Path(sys.executable).parent, help="where gitmemo is")
    parser.add_argument("--notes", type=Path, help="JSON Lines to import first")
    arguments = parser.parse_args()
    print("Two teammates work on one repository. The commands and hooks are real, and the demo")
    print("calls the hooks in place of an agent. It needs no network and no model.")
    with tempfile.TemporaryDirectory(prefix="gitmemo-demo-") as root:
        machines = set_up(Path(root), Path(arguments.programs).absolute(), arguments.notes)
        right_memory(*machines)
        changed_code(*machines)
        conflict(*machines)
    say("Every claim above was checked. To begin, run `gitmemo init` in a checkout of your code.")


if __name__ == "__main__":
    main()
