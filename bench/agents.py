"""Hooks and the MCP server on a large store, as whole processes, with search by meaning on.

Usage: python bench/agents.py NOTES.jsonl[.gz] [--count 10000] [--runs 21]
"""

import argparse
import json
import sys
import time

from harness import BARE_PYTHON, GITMEMO, medians, print_table, read_notes, scratch_project
from mcp_client import McpClient

BARE_SERVER = """
from mcp.server import MCPServer
server = MCPServer("bare")
@server.tool()
def echo(text: str) -> str: return text
server.run()
"""
PROMPTS = (
    "How do I undo my last commit but keep the changes in the working tree?",
    "The container can't reach the database on localhost, can you look into it?",
    "Find the largest files under the build folder and compress them",
    "Set up an ssh tunnel so that I can open the staging dashboard",
    "Convert these screen recordings to mp4 and make them smaller",
    "Which process is listening on port 8080?",
    "Rename the helper and update its callers",
)


def prepare(project, notes):
    project.load(notes)
    memories = project.open()
    for number in range(10):
        memories.remember(f"Standing decision number {number}", pinned=True)
    memories.remember("Tokens expire after 15 minutes", paths=["src/auth/**"])
    memories.remember("Answer briefly", type="preference")
    project.run("index")


def hook(project, name, session, **fields):
    event = {"hook_event_name": name, "session_id": session, "cwd": str(project.folder)}
    return project.run("hook", "claude", stdin=json.dumps(event | fields))


def time_hooks(project, series, runs):
    """Each run is a new session, so nothing is skipped as already shown."""
    read = {"tool_name": "Read", "tool_input": {"file_path": "src/auth/login.py"}}
    return medians(
        {
            "python -c pass": lambda run: project.execute(BARE_PYTHON),
            "session start": lambda run: hook(project, "SessionStart", f"{series}{run}"),
            "prompt": lambda run: hook(
                project, "UserPromptSubmit", f"{series}{run}", prompt=PROMPTS[run % len(PROMPTS)]
            ),
            "file read": lambda run: hook(project, "PostToolUse", f"{series}{run}", **read),
            "end of turn": lambda run: hook(
                project, "Stop", f"{series}{run}", last_assistant_message=f"Done {series}{run}."
            ),
            "CLI search": lambda run: project.run("search", PROMPTS[run % len(PROMPTS)]),
        },
        runs,
    )


def until_tools_listed(project, command):
    start = time.perf_counter()
    with McpClient(project, command) as client:
        client.request("tools/list")
        return (time.perf_counter() - start) * 1000


def report(project, runs):
    # Capture is a background job: left on, it would slow whichever run came next.
    project.settings["GITMEMO_CAPTURE_AUTO"] = "0"
    alone = time_hooks(project, "alone", runs)
    with McpClient(project, [GITMEMO, "mcp"]) as client:
        client.request("tools/list")
        client.call("memory_search", query="warm")
        served = time_hooks(project, "served", runs)
        search = lambda run: client.call("memory_search", query=PROMPTS[run % len(PROMPTS)])  # noqa: E731
        warm = medians({"search": search}, 5 * runs)["search"]
    rows = [
        [
            name,
            *(f"{t[name]:.0f} ms, {t[name] / t['python -c pass']:.1f}×" for t in (served, alone)),
        ]
        for name in alone
    ]
    print_table(["Whole process", "MCP server running", "No server"], rows)
    commands = ([GITMEMO, "mcp"], [sys.executable, "-c", BARE_SERVER])
    starts = [[until_tools_listed(project, command) for command in commands] for _ in range(7)]
    ours, bare = map(min, zip(*starts, strict=True))
    print(f"\nTools listed after {ours:.0f} ms; a bare SDK server, {bare:.0f} ms (best of 7).")
    print(f"Warm memory_search: {warm:.1f} ms.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notes")
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=21)
    options = parser.parse_args()
    with scratch_project() as project:
        prepare(project, read_notes(options.notes, options.count))
        report(project, options.runs)


if __name__ == "__main__":
    main()
