"""Every command, MCP tool and hook at several sizes of store, to show what grows with what.

Search is by keywords: search_speed.py and dream.py measure meaning. web.py times the pages of `ui`.
"""

import copy
import itertools
import json
import re
import statistics

from durability import add_history
from harness import (
    GITMEMO,
    medians,
    milliseconds,
    print_table,
    read_notes,
    scratch_project,
    sizes_parser,
    write_notes,
)
from mcp_client import McpClient

from gitmemo import HOST_NAMES, host_named
from gitmemo.model.memory import Rival

# `ID` stands for a memory, `STALE` for one whose code has changed, and `N` for the run's number.
READS = """
    search compress a folder; search --limit 5 --tag x folder; context; show ID; list --type rule
    context --prompt how-do-I-compress-a-folder
"""
COMMANDS = """
    stats; status; log; log ID; log --new; conflicts; review; projects; config; scope; path; index
    git status; init; install claude; uninstall claude; install git; uninstall git
    bridge claude --once; remember A new note N; pin ID; unpin ID; forget ID; restore ID
    edit ID --text Changed-N; undo; verify --confirm STALE; resolve DISPUTED --keep 1; sync
    hook pre-session; hook post-checkout; hook post-merge; hook pre-push
"""
WHOLE_STORE = """
    list; tour; export; stats --weekly; verify; verify --diff HEAD; status --deep; dream --dry-run
"""
TOOLS = {
    "memory_search": {"query": "compress a folder"},
    "memory_list": {},
    "memory_read": {"id": "ID"},
    "memory_status": {},
    "memory_save": {"text": "Saved by an agent N"},
    "memory_update": {"id": "ID", "text": "Updated by an agent N"},
    "memory_confirm": {"ids": ["STALE"]},
    "memory_forget": {"id": "ID"},
    "memory_pin": {"text": "Pinned by an agent N"},
    "memory_share": {"id": "PROPOSAL", "text": "DESCRIPTION"},
    "memory_resolve": {},
    "memory_sync": {},
}
SHELL = {"tool_name": "Bash", "tool_input": {"command": "tar -czf backup.tgz src"}}
HOOKS = {
    "SessionStart": {"source": "startup"},
    "SubagentStart": {"agent_id": "a N"},
    "UserPromptSubmit": {"prompt": "How do I compress a folder?"},
    "PreToolUse": SHELL,
    "PostToolUse": {"tool_name": "Read", "tool_input": {"file_path": "src/app.py"}},
    "PostToolUseFailure": SHELL | {"error": "Exit code 2\ntar: backup.tgz: Permission denied"},
    "PostCompact": {"compact_summary": "The folder was compressed N."},
    "Stop": {"last_assistant_message": "Done N."},
    "SessionEnd": {},
}
PROTECTION = """#!/bin/sh
[ "$1" != refs/heads/gitmemo ] || { echo "Changes must be made through a pull request."; exit 1; }
"""
MARKDOWN_NOTES = 100
LONG_MILLISECONDS = 2000  # What reads a whole store and takes longer than this is run only once.


class Bench:
    """A Bench times one shared project, and keeps each figure under the name of its row."""

    def __init__(self, project, runs):
        self.project, self.runs = project, runs
        self.teammate = copy.copy(project)
        self.teammate.settings = project.settings | {"GITMEMO_HOME": str(project.root / "teammate")}
        self.times, self.peaks = {}, {}
        self.placeholders = [{"N": str(run)} for run in range(runs + 1)]

    def once(self, name, project, *arguments):
        self.times[name], self.peaks[f"peak MB, {name}"] = project.time_and_peak(*arguments)

    def repeat(self, name, action, prepare):
        taken = []
        for run in range(self.runs + 1):
            prepare(run)
            taken.append(milliseconds(action, run))
        self.times[name] = statistics.median(taken[1:])

    def repeat_unless_long(self, name, action):
        first = milliseconds(action)
        repeats = [milliseconds(action) for _ in range(self.runs) if first < LONG_MILLISECONDS]
        self.times[name] = statistics.median(repeats or [first])

    def filled(self, template, run):
        values = self.placeholders[run]
        return re.sub(r"\b[A-Z]+\b", lambda word: values.get(word[0], word[0]), template)

    def commands(self, lines, suffix=""):
        def command(line):
            return lambda run: self.project.run(*self.filled(line, run).split())

        return {f"`{line}`{suffix}": command(line) for line in lines_of(lines)}

    def hooks(self, suffix=""):
        """Return each of Claude Code's hooks, and the prompt hook of every other host."""

        def hook(host, name, fields):
            session = {"session_id": f"{host} N{suffix}", "cwd": str(self.project.folder)}
            event = json.dumps({"hook_event_name": name} | session | fields)
            return lambda run: self.project.run("hook", host, stdin=self.filled(event, run))

        found = {f"hook {name}{suffix}": hook("claude", name, HOOKS[name]) for name in HOOKS}
        for host in (host for host in HOST_NAMES if host != "claude"):
            [name] = (name for name, kind in host_named(host).kinds.items() if kind == "prompt")
            found[f"first prompt, {host}{suffix}"] = hook(host, name, HOOKS["UserPromptSubmit"])
        return found

    def choose_memories(self, memories):
        """Give each run a memory to change, one in dispute, and one about the code."""
        for memory, values in zip(
            memories.list(limit=self.runs + 1), self.placeholders, strict=True
        ):
            number = values["N"]
            rivals = [Rival(f"Stage {number} listens on port 81", "other@example.com")]
            disputed = memories.remember(f"Stage {number} listens on port 80", rivals=rivals)
            stale = memories.remember(f"`pack_folder` packs at level 1, as in case {number}")
            values |= {"ID": memory.id, "DISPUTED": disputed.id, "STALE": stale.id}

    def time_whole_store(self):
        for line in lines_of(WHOLE_STORE):
            name, words = f"`{line}`", line.split()
            self.once(name, self.project, *words)
            if self.times[name] < LONG_MILLISECONDS:
                taken = [milliseconds(self.project.run, *words) for _ in range(self.runs)]
                self.times[name] = statistics.median(taken)

    def time_exchange(self, notes):
        project = self.project

        def write(run):
            project.run("remember", f"To be sent {run}")

        def send(run):
            project.run("remember", f"To be fetched {run}")
            project.run("push")

        def write_markdown(run):
            (project.folder / f"notes-{run}").mkdir()
            for number, note in enumerate(notes[:MARKDOWN_NOTES]):
                text = f"# Note {number} of folder {run}\n\n{note['text']}\n\nFrom folder {run}.\n"
                (project.folder / f"notes-{run}/{number}.md").write_text(text, encoding="utf-8")

        def import_markdown(run):
            project.run("import", f"notes-{run}", "--yes")

        self.repeat("`push` of one memory", lambda run: project.run("push"), write)
        self.repeat("`pull` of one memory", lambda run: self.teammate.run("pull"), send)
        self.repeat(f"import of {MARKDOWN_NOTES} Markdown files", import_markdown, write_markdown)

    def time_withdrawal(self):
        """Protect the memory branch as a git host would, so that changes wait for review."""
        project, hook = self.project, self.project.root / "acme/app.git/hooks/update"
        hook.write_text(PROTECTION, encoding="utf-8")
        hook.chmod(0o755)

        def propose(run):
            project.run("remember", f"To be withdrawn {run}")
            project.run("sync")

        self.repeat("`withdraw`", lambda run: project.run("withdraw", "--yes"), propose)

    def time_server(self, memories):
        for values in self.placeholders:
            saved = self.project.open(source="mcp").remember(f"Proposed {values['N']}")
            description = json.dumps(memories.inbox.get(saved.id).description)[1:-1]
            values |= {"PROPOSAL": saved.id, "DESCRIPTION": description}
        with McpClient(self.project, [GITMEMO, "mcp"]) as client:

            def tool(name):
                given = json.dumps(TOOLS[name])
                return lambda run: client.call(name, **json.loads(self.filled(given, run)))

            served = self.commands(READS, ", with a server") | self.hooks(", with a server")
            client.call("memory_status")  # The server is listening once it has answered.
            self.times |= medians(served, self.runs)
            self.times |= medians({name: tool(name) for name in TOOLS}, self.runs)
            self.repeat_unless_long("memory_dream", lambda: client.call("memory_dream"))
        accept = ("review", "promote", "--all", "--yes")
        self.times["accept what the tools wrote"] = milliseconds(self.project.run, *accept)


def lines_of(text):
    return list(filter(None, map(str.strip, re.split("[;\n]", text))))


def write_code(project, level):
    (project.folder / "src").mkdir(exist_ok=True)
    code = f"def pack_folder(folder):\n    return archive(folder, level={level})\n"
    (project.folder / "src/app.py").write_text(code, encoding="utf-8")


def set_up(project):
    project.settings |= {"GITMEMO_SEARCH_MEANING": "0", "GITMEMO_CAPTURE_AUTO": "0"}
    write_code(project, level=1)
    project.git("add", "src")
    project.git("commit", "--quiet", "--message", "Pack folders")
    remote = project.root / "acme/app.git"
    project.git("init", "--quiet", "--bare", str(remote))
    project.git("remote", "add", "origin", str(remote))
    project.git("push", "--quiet", "origin", "main")


def measure(notes, with_history, runs):
    with scratch_project() as project:
        set_up(project)
        bench = Bench(project, runs)
        file = write_notes(project.root / "notes.jsonl", notes)
        bench.once("import", project, "import", file, "--yes")
        memories = project.open()
        if with_history:
            add_history(memories._workspace.project_store)
            project.run("git", "gc", "--quiet")
        bench.once("first share", project, "share", "--yes")
        bench.once("first `init` of a teammate", bench.teammate, "init", "--yes", "--no-hooks")
        bench.once("their first search", bench.teammate, "search", "folder")
        bench.choose_memories(memories)
        write_code(project, level=2)
        bench.time_whole_store()
        bench.times |= medians(bench.commands(READS + COMMANDS) | bench.hooks(), runs)
        for words in (["search", "folder"], ["remember", "One more"]):
            bench.peaks[f"peak MB, `{words[0]}`"] = project.peak_megabytes(*words)
        bench.time_exchange(notes)
        write_code(project, level=3)
        bench.time_server(memories)
        bench.once("`purge ID`", project, "purge", bench.placeholders[0]["DISPUTED"], "--yes")
        bench.once("a teammate's next `pull`", bench.teammate, "pull", "--yes")
        bench.time_withdrawal()
        return bench.times | bench.peaks


def main():
    parser = sizes_parser(__doc__)
    parser.add_argument(
        "--history", type=int, nargs="*", default=[1000], help="with 20,000 commits"
    )
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    cases = [*zip(options.sizes, itertools.repeat(False)), *((n, True) for n in options.history)]
    results = [
        measure(read_notes(options.notes, count, options.bytes), long, options.runs)
        for count, long in cases
    ]
    header = [f"{size:,}{', 20,000 commits' * long}" for size, long in cases]
    rows = [[name, *(f"{result[name]:,.0f}" for result in results)] for name in results[0]]
    print_table(["Median ms", *header], rows)


if __name__ == "__main__":
    main()
