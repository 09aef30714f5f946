"""The long durability runs, and the cost of a write as history grows.

python bench/durability.py growth
python bench/durability.py histories | real-histories | purges | kills | full-disks
"""

import os
import random
import subprocess
import sys
from pathlib import Path

from harness import medians, milliseconds, print_table, scratch_project

from gitmemo.store import packing

PROOFS = {
    "histories": ("test_pure_histories", {"HISTORIES": "10000"}),
    "real-histories": ("test_histories_on_real_git", {"HISTORIES": "200"}),
    "purges": ("test_purged_text_is_never_active", {"HISTORIES": "100"}),
    "kills": ("test_a_killed_command", {"KILLS": "500"}),
    "full-disks": ("test_a_full_disk", {"FULL_DISKS": "100"}),
}
MEMORIES = 1000
COMMITS = 20_000


def prove(name):
    test, sizes = PROOFS[name]
    tests = Path(__file__).parents[1] / "tests"
    os.nice(15)
    command = [sys.executable, "-m", "pytest", "--quiet", "--capture=no", "-k", test, tests]
    return subprocess.run(command, env=os.environ | sizes).returncode


def add_history(store):
    """Commits that each rewrite one file and then put it back, so that only history grows."""
    chance, stream = random.Random(1), []
    memories = store.catalog.select()
    for number in range(COMMITS):
        if number % 2 == 0:
            path = chance.choice(memories).file
        content = store.worktree.read(path).content + (b"" if number % 2 else b"%d\n" % number)
        message = b"edit: a note\n\nOperation: edit\n"
        stream += [
            b"commit refs/heads/gitmemo\ncommitter B <b@example.com> now\n",
            b"data %d\n%b\n" % (len(message), message),
            b"" if number else b"from %b\n" % store.head.encode(),
            b"M 100644 inline %b\ndata %d\n%b\n" % (path.encode(), len(content), content),
        ]
    store.git.run("fast-import", "--quiet", "--date-format=now", stdin=b"".join(stream))


def actions(project, remote):
    memories = project.open()
    notes = memories.list()
    memories.team.share(memories.team.plan_share(str(remote)))
    folder = Path(memories.store_folder())

    def hand_edit(run):
        with open(folder / notes[run].file, "a", encoding="utf-8") as file:
            file.write("More.\n")
        memories.remember(f"After hand edit {run}")

    return {
        "remember": lambda run: memories.remember(f"New note {run}"),
        "pin": lambda run: memories.pin(notes[run].id),
        "hand edit, then remember": hand_edit,
        "undo": lambda run: memories.undo(),
        "sync": lambda run: memories.sync(),
    }


def growth():
    with scratch_project() as young, scratch_project() as old:
        timed = {}
        for age, project in (("young", young), ("old", old)):
            project.load([{"text": f"Note number {number}"} for number in range(MEMORIES)])
            store = project.open()._workspace.project_store
            if age == "old":
                add_history(store)
            project.git("init", "--bare", project.root / "remote.git")
            for name, action in actions(project, project.root / "remote.git").items():
                timed[name, age] = action
        repack = milliseconds(packing.pack, store.folder)
        times = medians(dict(sorted(timed.items())))
        rows = (
            (name, *(f"{times[name, age]:.0f}" for age in ("young", "old")))
            for name in dict.fromkeys(name for name, _ in timed)
        )
        print_table((f"ms at {MEMORIES:,} memories", "2 commits", f"{COMMITS:,} commits"), rows)
        print(f"One background repack: {repack:.0f} ms")


if __name__ == "__main__":
    if sys.argv[1:] == ["growth"]:
        growth()
    else:
        sys.exit(prove(sys.argv[1]) if sys.argv[1:] and sys.argv[1] in PROOFS else __doc__)
