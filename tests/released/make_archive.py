"""Have version 0.1.0 make `made_by_0.1.0.tar.xz`: a remote, and one user's checkout and home.

    python tests/released/make_archive.py

The archive is checked in, because a copy of the source may lack the commit that made it.
"""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import time
from pathlib import Path

RELEASE = "28853df"
HERE = Path(__file__).parent
# Some files record their folder and their Python, so these say nothing of the machine.
ROOT = Path("/tmp/made-by-0.1.0")
PYTHON = ROOT / "python/bin/python"
HOST = "https://example.com/"
# This is what the old server's `memory_update` and `memory_save` ran.
AGENT = """
import sys
from gitmemo import Memories
from gitmemo.agents import standing_orders

memories = Memories.open(".", source="mcp")
standing_orders.update(memories, sys.argv[1], {"text": "Never deploy on a Friday or a weekend"})
standing_orders.save(memories, {"text": "The sandbox drops idle sockets", "type": "pitfall"})
"""


class Person:
    def __init__(self, name):
        self.folder = ROOT / name
        self.environment = {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": str(ROOT / "release/src"),
            "HOME": str(ROOT),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GITMEMO_HOME": str(ROOT / f"{name}-home"),
            "GITMEMO_SYNC_AUTO": "0",
            "GITMEMO_DREAM_AUTO": "0",
            "GITMEMO_SEARCH_MEANING": "0",
        }
        self.folder.mkdir()
        self.run("git", "init", "--quiet", "--initial-branch=main")
        self.run("git", "remote", "add", "origin", f"{HOST}acme/app.git")
        self.run("git", "config", "user.name", name)
        self.run("git", "config", "user.email", f"{name}@example.com")

    def run(self, *command, stdin=""):
        options = {"cwd": self.folder, "env": self.environment, "input": stdin, "text": True}
        return subprocess.check_output(command, **options)

    def memo(self, *arguments):
        return json.loads(self.run(PYTHON, "-m", "gitmemo", *arguments, "--json"))

    def remember(self, text, *options):
        return self.memo("remember", text, *options)["id"]


def capture(person, prompt):
    """Play one turn of Claude Code, and wait for the background job that reads it."""
    transcript = ROOT / "transcript.jsonl"
    turn = [{"type": "user", "message": {"content": prompt}}]
    turn += [{"type": "assistant", "message": {"content": [{"type": "text", "text": "Done."}]}}]
    transcript.write_text("".join(json.dumps(line) + "\n" for line in turn))
    fields = {"session_id": "s1", "transcript_path": str(transcript), "prompt": prompt}
    for event in ("SessionStart", "UserPromptSubmit", "Stop"):
        payload = json.dumps(fields | {"hook_event_name": event, "cwd": str(person.folder)})
        person.run(PYTHON, "-m", "gitmemo", "hook", "claude", stdin=payload)
    for _ in range(30):
        time.sleep(1)
        if len(person.memo("review")) == 2:
            return
    sys.exit("Nothing was captured.")


def work(a, b):
    (a.folder / "client.py").write_text("MAX_RETRIES = 3\n")
    a.run("git", "add", "client.py")
    a.run("git", "commit", "--quiet", "--message", "Start")
    a.run("git", "push", "--quiet", "--set-upstream", "origin", "main")
    b.run("git", "pull", "--quiet", "origin", "main")

    a.memo("init", "--no-hooks")
    a.memo("config", "types", "runbook")
    a.memo("config", "retention.event", "180")
    a.memo("config", "dream.hours", "48")
    a.remember("`MAX_RETRIES` in client.py is 3", "--tag", "http", "--title", "Retries")
    a.remember("Restart the queue with make requeue", "--type", "runbook")
    a.remember("All times are stored in UTC", "--pin")
    a.remember("I like short answers", "--scope", "personal")
    a.remember("My editor is Helix", "--scope", "global")
    a.remember("Auth runs on PostgreSQL 15", "--key", "auth.database")
    a.remember("Auth runs on PostgreSQL 16", "--key", "auth.database")
    a.memo("forget", a.remember("The wiki is on Trac"), "--reason", "It moved")
    rule = a.remember("Never deploy on a Friday", "--type", "rule")
    staging = a.remember("Staging listens on port 8080")
    backups = a.remember("Backups run nightly")
    purged = a.remember("The unhappy customer is Zanzibar Holdings")
    a.run("git", "switch", "--quiet", "--create", "search")
    a.run("git", "commit", "--quiet", "--allow-empty", "--message", "Begin search")
    a.run("git", "push", "--quiet", "origin", "search")
    a.remember("The new index is behind a flag", "--scope", "branch")
    a.run("git", "switch", "--quiet", "main")
    a.memo("share", "--yes")
    b.memo("share", "--yes")
    a.memo("purge", purged, "--yes")
    b.memo("sync")

    for person, port, cache in ((b, 9090, "Redis"), (a, 8443, "Memcached")):
        person.memo("edit", staging, "--text", f"Staging listens on port {port}")
        person.remember(f"The cache is {cache}", "--key", "cache.engine")
        person.memo("sync")
        time.sleep(1)  # Times are in seconds, and the later version of a dispute leads.

    capture(a, "Remember:\n- invoices are numbered per country\n- fixtures live in testdata")
    a.run(PYTHON, "-c", AGENT, rule)
    b.remember("Logs are kept for thirty days")
    b.memo("sync")
    a.remember("Releases are tagged by hand")
    a.remember("Lunch is at noon")
    a.memo("search", "staging")
    store = Path(a.run(PYTHON, "-m", "gitmemo", "path").strip())
    (file,) = store.glob(f"memories/*/*{backups}.md")
    file.write_text(file.read_text().replace("Backups run nightly", "Backups run hourly"))


def anonymised(member):
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    # A store's reflog names the machine. The checkout's names only its user.
    is_stores_reflog = member.name.startswith("a-home") and member.name.endswith(".git/logs")
    return None if is_stores_reflog or member.name.endswith(".sample") else member


def main():
    ROOT.mkdir()
    try:
        source = subprocess.check_output(["git", "archive", RELEASE], cwd=HERE.parents[1])
        with tarfile.open(fileobj=io.BytesIO(source)) as files:
            files.extractall(ROOT / "release", filter="data")
        (ROOT / "python").symlink_to(sys.prefix)
        (ROOT / ".gitconfig").write_text(f'[url "{ROOT}/server/"]\ninsteadOf = {HOST}\n')
        a, b = Person("a"), Person("b")
        a.run("git", "init", "-q", "--bare", "--initial-branch=main", ROOT / "server/acme/app.git")
        work(a, b)
        with tarfile.open(HERE / "made_by_0.1.0.tar.xz", "w:xz") as archive:
            for name in ("server", "a", "a-home"):
                archive.add(ROOT / name, name, filter=anonymised)
    finally:
        shutil.rmtree(ROOT)


if __name__ == "__main__":
    main()
