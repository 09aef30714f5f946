"""Every command, MCP tool and hook at several sizes of store, to show what grows with what.

Search is by keywords: search_speed.py and dream.py measure meaning.
"""

import argparse
import itertools
import json
import re
import shutil

from durability import add_history
from harness import GITMEMO, medians, milliseconds, print_table, read_notes, scratch_project
from mcp_client import McpClient

# `ID` stands for a memory, and `N` for the run's number.
COMMANDS = """
    search compress a folder; search --limit 5 --tag x folder; context; show ID; list --type rule
    context --prompt how-do-I-compress-a-folder; list; tour; stats; status; status --deep; log
    log ID; conflicts; review; verify; projects; config; index; export; remember A new note N
    pin ID; unpin ID; forget ID; restore ID; edit ID --text Changed-N; undo; sync
"""
TOOLS = {
    "memory_search": {"query": "compress a folder"},
    "memory_list": {},
    "memory_read": {"id": "ID"},
    "memory_status": {},
    "memory_save": {"text": "Saved by an agent N"},
    "memory_update": {"id": "ID", "text": "Updated by an agent N"},
    "memory_forget": {"id": "ID"},
    "memory_pin": {"text": "Pinned by an agent N"},
    "memory_resolve": {},
    "memory_sync": {},
}
HOOKS = {
    "SessionStart": {"source": "startup"},
    "UserPromptSubmit": {"prompt": "How do I compress a folder?"},
    "PostToolUse": {"tool_name": "Read", "tool_input": {"file_path": "src/app.py"}},
    "Stop": {"last_assistant_message": "Done N."},
}


def time_all(project, ids, runs):
    def filled(template, run):
        return re.sub(r"\bN\b", str(run), template).replace("ID", ids[run])

    def command(line):
        return lambda run: project.run(*filled(line, run).split())

    def hook(name, fields):
        event = {"hook_event_name": name, "session_id": "s N", "cwd": str(project.folder)} | fields
        return lambda run: project.run("hook", "claude", stdin=filled(json.dumps(event), run))

    lines = filter(None, map(str.strip, re.split("[;\n]", COMMANDS)))
    actions = {f"`{line}`": command(line) for line in lines}
    actions |= {f"hook {name}": hook(name, fields) for name, fields in HOOKS.items()}
    times = medians(actions, runs)
    with McpClient(project, [GITMEMO, "mcp"]) as client:

        def tool(name):
            return lambda run: client.call(name, **json.loads(filled(json.dumps(TOOLS[name]), run)))

        times |= medians({name: tool(name) for name in TOOLS}, runs)
    accept = ("review", "promote", "--all", "--yes")
    return times | {"accept what the tools wrote": milliseconds(project.run, *accept)}


def measure(notes, with_history, runs):
    with scratch_project() as project:
        project.settings |= {"GITMEMO_SEARCH_MEANING": "0", "GITMEMO_CAPTURE_AUTO": "0"}
        remote = project.root / "acme/app.git"
        project.git("init", "--quiet", "--bare", str(remote))
        project.git("remote", "add", "origin", str(remote))
        project.git("push", "--quiet", "origin", "main")
        times = {"import": milliseconds(project.load, notes)}
        memories = project.open()
        if with_history:
            add_history(memories._workspace.project_store)
            project.execute([GITMEMO, "git", "gc", "--quiet"])
        times["first share"] = milliseconds(project.run, "share", "--yes")
        ids = [memory.id for memory in memories.list(limit=runs + 1)]
        times |= time_all(project, ids, runs)
        peaks = {
            f"peak MB, {words[0]}": project.peak_megabytes(*words)
            for words in (["search", "folder"], ["remember", "One more"], ["list"])
        }
        shutil.rmtree(project.root / "home")
        joining = ("share", "--pull-only", "--yes")
        times["first pull of a teammate"] = milliseconds(project.run, *joining)
        times["their first search"] = milliseconds(project.run, "search", "folder")
        shutil.rmtree(project.root / "home")
        peaks["peak MB, import"] = project.peak_megabytes("import", project.root / "notes.jsonl")
        return times | peaks


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notes", help="JSON Lines, plain or gzipped")
    parser.add_argument("--sizes", type=int, nargs="*", default=[100, 10_000, 100_000])
    parser.add_argument(
        "--history", type=int, nargs="*", default=[1000], help="with 20,000 commits"
    )
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    cases = [*zip(options.sizes, itertools.repeat(False)), *((n, True) for n in options.history)]
    results = [measure(read_notes(options.notes, n), long, options.runs) for n, long in cases]
    header = [f"{size:,}{', 20,000 commits' * long}" for size, long in cases]
    rows = [[name, *(f"{result[name]:,.0f}" for result in results)] for name in results[0]]
    print_table(["Median ms", *header], rows)


if __name__ == "__main__":
    main()
