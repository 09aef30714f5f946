"""What the benchmarks share: a scratch project, notes to fill it with, and timing."""

import gzip
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from gitmemo import Memories

GITMEMO = str(Path(sys.executable).with_name("gitmemo"))
MODEL_CACHE = os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface"))
BARE_PYTHON = [sys.executable, "-c", "pass"]


def read_notes(path, count=None):
    """Records of a JSON Lines file, plain or gzipped. To reach `count`, pairs are joined."""
    with (gzip.open if str(path).endswith(".gz") else open)(path, "rt", encoding="utf-8") as lines:
        notes = [json.loads(line) for line in lines if line.strip()]
    joined = (
        {"text": f"{note['text']}\n{notes[(position + step * 97) % len(notes)]['text']}"}
        for step in itertools.count(1)
        for position, note in enumerate(notes)
    )
    return list(itertools.islice(itertools.chain(notes, joined), count or len(notes)))


def write_notes(path, notes):
    Path(path).write_text("".join(json.dumps(note) + "\n" for note in notes), encoding="utf-8")
    return str(path)


class Project:
    """A checkout with its own user folder and gitmemo home, and no background work."""

    def __init__(self, root):
        self.root = Path(root)
        self.folder = self.root / "app"
        self.home = self.root / "user"
        self.settings = {
            "HOME": str(self.home),
            "HF_HOME": MODEL_CACHE,
            "GITMEMO_HOME": str(self.root / "home"),
            "GITMEMO_SYNC_AUTO": "0",
            "GITMEMO_DREAM_AUTO": "0",
            "PYTHONDONTWRITEBYTECODE": "",  # An installed copy has its bytecode.
        }
        self.folder.mkdir(parents=True)
        self.home.mkdir()
        self.git("init", "--quiet", "--initial-branch=main")
        self.git("config", "user.name", "Bench")
        self.git("config", "user.email", "bench@example.com")
        self.git("commit", "--quiet", "--allow-empty", "--message", "Start")

    @property
    def environment(self):
        return {**os.environ, **self.settings}

    def git(self, *arguments):
        return self.execute(["git", *arguments])

    def run(self, *arguments, stdin=""):
        return self.execute([GITMEMO, *map(str, arguments)], stdin)

    def execute(self, command, stdin=""):
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
        )
        if done.returncode:
            raise RuntimeError(f"{command} failed: {done.stderr}")
        return done.stdout

    def load(self, notes):
        return self.run("import", write_notes(self.root / "notes.jsonl", notes), "--yes")

    def open(self, **options):
        os.environ.update(self.settings)
        return Memories.open(self.folder, **options)

    def peak_megabytes(self, *arguments):
        """Peak resident memory of one command, or of its largest child."""
        measure = (
            "import resource, subprocess, sys;"
            "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        peak = int(self.execute([sys.executable, "-c", measure, GITMEMO, *map(str, arguments)]))
        return peak / (1 << 20 if sys.platform == "darwin" else 1 << 10)


@contextmanager
def scratch_project():
    with tempfile.TemporaryDirectory(prefix="gitmemo-bench-") as root:
        yield Project(root)


def milliseconds(action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    return (time.perf_counter() - start) * 1000


def medians(actions, runs=21):
    """Median milliseconds of each named action, which is passed the run's number.

    The actions take turns, so that a busy moment slows them all alike. A first run warms up.
    """
    times = {name: [] for name in actions}
    for run in range(runs + 1):
        for name, action in actions.items():
            times[name].append(milliseconds(action, run))
    return {name: statistics.median(taken[1:]) for name, taken in times.items()}


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
