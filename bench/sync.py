"""Times `gitmemo sync` against plain `git pull --no-rebase && git push` of the same change.

python bench/sync.py NOTES.jsonl [--sizes 1000 10000] [--runs 11]
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from harness import Project, milliseconds, print_table, read_notes

CHANGES = 10


class Race:
    """Two teammates, and a plain git clone with its own remote that is given the same commits."""

    def __init__(self, root, notes):
        self.ours, self.theirs = Project(root / "ours"), Project(root / "theirs")
        self.remote, self.plain_remote = str(root / "remote.git"), str(root / "plain.git")
        self.plain = str(root / "plain")
        git = self.ours.git
        git("init", "--quiet", "--bare", self.remote)
        for project in (self.ours, self.theirs):
            project.git("remote", "add", "origin", self.remote)
            project.git("push", "--quiet", "--force", "origin", "main")
        self.ours.load(notes)
        for project in (self.ours, self.theirs):
            project.run("share", "--yes")
        git("clone", "--quiet", "--bare", self.remote, self.plain_remote)
        identity = ("-c", "user.name=Bench", "-c", "user.email=bench@example.com")
        git("clone", "--quiet", "--branch=gitmemo", *identity, self.plain_remote, self.plain)
        self.store = self.ours.run("path").strip()
        self.untouched = self.ours.open().list()

    def diverge(self):
        self.theirs.run("sync")
        for project in (self.ours, self.theirs):
            memories = project.open()
            for memory in (self.untouched.pop() for _ in range(CHANGES)):
                memories.edit(memory.id, text=f"{memory.text}\nChecked again.")
        self.theirs.run("sync")
        git = self.ours.git
        git("-C", self.remote, "push", "--quiet", "--force", self.plain_remote, "gitmemo")
        git("-C", self.plain, "fetch", "--quiet", self.store, "gitmemo")
        git("-C", self.plain, "reset", "--quiet", "--hard", "FETCH_HEAD")

    def sync_with_git(self):
        self.ours.git("-C", self.plain, "pull", "--quiet", "--no-rebase", "--no-edit")
        self.ours.git("-C", self.plain, "push", "--quiet")

    def time_once(self):
        self.diverge()
        return (
            milliseconds(self.sync_with_git),
            milliseconds(self.ours.run, "sync"),
            milliseconds(self.ours.run, "--version"),
            milliseconds(self.ours.run, "sync"),
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notes", help="JSON Lines, plain or gzipped")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10000])
    parser.add_argument("--runs", type=int, default=11)
    options = parser.parse_args()
    rows = []
    for size in options.sizes:
        with tempfile.TemporaryDirectory(prefix="gitmemo-bench-") as root:
            race = Race(Path(root), read_notes(options.notes, size))
            runs = [race.time_once() for _ in range(options.runs + 1)][1:]
        git, sync, start, idle = map(statistics.median, zip(*runs, strict=True))
        times = (f"{taken:.0f} ms" for taken in (git, sync, start, idle))
        rows.append([f"{size:,}", *times, f"{(sync - start) / git:.2f}×"])
    header = ["Memories", "git", "sync", "Start-up", "Idle sync", "(sync − start-up) / git"]
    print_table(header, rows)


if __name__ == "__main__":
    main()
