"""What the benchmarks share: a scratch project, notes to fill it with, and timing."""

import argparse
import gzip
import itertools
import json
import os
import random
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
LABELS = Path(__file__).parent / "data"
BARE_PYTHON = [sys.executable, "-c", "pass"]
# Such variables would lead `install` and `bridge` out of the scratch folder, to real settings.
HOSTS_OWN = (
    "CLAUDE",
    "CODEX_",
    "COPILOT_",
    "CURSOR_",
    "DSH_",
    "GEMINI_",
    "OPENCODE_",
    "XDG_CONFIG",
)


def sizes_parser(description):
    """The options of a benchmark that fills stores of several sizes. `read_notes` takes them."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("notes", help="JSON Lines, plain or gzipped")
    parser.add_argument("--sizes", type=int, nargs="*", default=[100, 10_000, 100_000])
    parser.add_argument("--bytes", type=int, help="lengthen the notes to about this size")
    return parser


def read_notes(path, count=None, size=None):
    """Records of a JSON Lines file, plain or gzipped. To reach `count`, pairs are joined.

    With a `size`, each is lengthened with others, to about that many bytes on average.
    """
    with (gzip.open if str(path).endswith(".gz") else open)(path, "rt", encoding="utf-8") as lines:
        notes = [json.loads(line) for line in lines if line.strip()]
    joined = (
        {"text": f"{note['text']}\n{notes[(position + step * 97) % len(notes)]['text']}"}
        for step in itertools.count(1)
        for position, note in enumerate(notes)
    )
    chosen = list(itertools.islice(itertools.chain(notes, joined), count or len(notes)))
    if size is None:
        return chosen
    texts, chance = [note["text"] for note in notes], random.Random(0)
    return [note | {"text": lengthened(note["text"], size, texts, chance)} for note in chosen]


def lengthened(text, size, others, chance):
    """Add some of the `others` to a text, for as long as that brings it nearer to `size` bytes."""
    while True:
        addition = f"\n\n{chance.choice(others)}"
        if len(text.encode()) + len(addition.encode()) / 2 > size:
            return text
        text += addition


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
        inherited = {n: value for n, value in os.environ.items() if not n.startswith(HOSTS_OWN)}
        return inherited | self.settings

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

    def time_and_peak(self, *arguments):
        """Milliseconds of one command, and the peak resident MB of it or of its largest child."""
        # A child of this process would count our own memory as its peak.
        measure = (
            "import resource, subprocess, sys, time;"
            "start = time.perf_counter();"
            "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
            "seconds = time.perf_counter() - start;"
            "print(seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        output = self.execute([sys.executable, "-c", measure, GITMEMO, *map(str, arguments)])
        seconds, peak = map(float, output.split())
        return seconds * 1000, peak / (1 << 20 if sys.platform == "darwin" else 1 << 10)

    def peak_megabytes(self, *arguments):
        return self.time_and_peak(*arguments)[1]


@contextmanager
def scratch_project():
    with tempfile.TemporaryDirectory(prefix="gitmemo-bench-") as root:
        yield Project(root)


def load(project, folder):
    """Import a folder's notes: a Claude Code folder called memory, or else memories.jsonl."""
    if (folder / "memory").is_dir():
        project.run("import", folder / "memory", "--scope", "project", "--yes")
    else:
        project.load(read_notes(folder / "memories.jsonl"))


def needed_by(row, folder, memories):
    """The memories that a labelled row points to, by its note's `file` or its `relevant` tags."""
    if "file" in row:
        note = " ".join((folder / "memory" / row["file"]).read_text(encoding="utf-8").split())
        found = [memory for memory in memories if " ".join(memory.text.split())[:100] in note][:1]
    else:
        found = [memory for memory in memories if set(memory.tags) & set(row["relevant"])]
    if not found:
        raise LookupError(f"No memory from {folder} is the note of {row}")
    return found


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
