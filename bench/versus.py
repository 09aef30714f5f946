"""Times gitmemo beside its peers, on the same notes and in one run. Linux only.

The peers are installed into throwaway environments, and then run with a scratch HOME and an
emptied environment in a network namespace that has only loopback.
"""

import argparse
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from harness import BARE_PYTHON, medians, milliseconds, print_table, read_notes
from mcp_client import McpClient
from peers import OWN_PROGRAMS, PEERS, Gitmemo

from gitmemo.recall import model_files
from gitmemo.recall.embedder import download
from gitmemo.settings import SETTINGS

QUIET = {
    "MEM0_TELEMETRY": "False",
    "BASIC_MEMORY_NO_PROMOS": "1",
    "BASIC_MEMORY_AUTO_UPDATE": "false",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "DO_NOT_TRACK": "1",
}


def install(names, root, python):
    uv = [sys.executable, "-m", "uv", "--quiet", "--system-certs"]
    for name in names:
        subprocess.run([*uv, "venv", "--python", python, root / name], check=True)
        options = ["--compile-bytecode", "--python", root / name]
        subprocess.run([*uv, "pip", "install", *options, *PEERS[name].requirements], check=True)


def run_isolated(root):
    name = SETTINGS["search.model"].default
    download(str(root), name)
    model = model_files.folder_of(str(root), name)
    environment = QUIET | {"PATH": "/usr/sbin:/usr/bin:/bin", "LANG": "C.UTF-8", "HOME": str(root)}
    namespace = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    with_loopback = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    command = [*namespace, *with_loopback, sys.executable, *sys.argv, "--installed", root]
    subprocess.run(command, env=environment | {"GITMEMO_SEARCH_MODEL": model}, check=True)


def load(names, root, texts):
    """The tools, and the milliseconds of each import that commits."""
    tools, imports = {}, {}
    for name in ["gitmemo", *names]:
        kind = PEERS.get(name, Gitmemo)
        programs = root / name / "bin" if name in PEERS else OWN_PROGRAMS
        times = []
        # One that takes many seconds is far from the fastest, and is timed once.
        while not times or (len(times) < 3 and 0 < times[0] < 10_000):
            tool = tools[name] = kind(tempfile.mkdtemp(dir=root), programs)
            tool.prepare(texts)
            os.sync()
            times.append(
                milliseconds(tool.import_committed) if can(tool, "import_committed") else 0
            )
        if times[0]:
            imports[name] = statistics.median(times)
    tools["gitmemo"].finish_loading()
    return tools, imports


def can(tool, action):
    return hasattr(tool, action)


def measure(tools, imports, queries, runs):
    def each(action, arguments):
        able = {name: getattr(tool, action) for name, tool in tools.items() if can(tool, action)}
        return medians({n: lambda run, f=f: f(*arguments(run)) for n, f in able.items()}, runs)

    def prompts(prefix):
        return each("prompt_hook", lambda run: (f"{prefix}{run}", f"How do I {queries[run]}?"))

    rows = {"session-start hook": each("session_start", lambda run: (f"start{run}",))}
    rows["prompt hook, no server"] = prompts("cold")
    rows["CLI search, no server"] = each("search", lambda run: (queries[run],))
    with ExitStack() as servers:
        searches = {}
        for name, tool in tools.items():
            if tool.server:
                (program, *arguments), search, options = tool.server
                client = McpClient(tool, [tool.programs / program, *arguments])
                servers.enter_context(client)
                searches[name] = lambda run, c=client, s=search, o=options: c.call(
                    s, query=queries[-1 - run], **o
                )
        rows["warm search over MCP"] = medians(searches, 5 * runs)
        rows["prompt hook, server running"] = prompts("warm")
        rows["CLI search, server running"] = each("search", lambda run: (queries[run],))
        rows["the same, with `--limit`"] = each("limited_search", lambda run: (queries[run],))
    rows["remember, with its commit"] = each(
        "remember_committed", lambda run: (f"new-{run}", f"Note {run}: we {queries[run]} weekly")
    )
    return rows | {"import, with its commit": imports}


def report(names, rows):
    table = []
    for row, times in rows.items():
        fastest = min((time for name, time in times.items() if name != "gitmemo"), default=None)
        cells = [f"{times[name]:.1f}" if name in times else "" for name in ["gitmemo", *names]]
        table.append([row, *cells, f"{times['gitmemo'] / fastest:.2f}" if fastest else ""])
    print_table(["median ms", "gitmemo", *names, "of the fastest peer"], table)
    bare = medians({"bare": lambda run: subprocess.run(BARE_PYTHON, check=True)})["bare"]
    print(f"\n`python -c pass` took {bare:.1f} ms.")


def main():
    quick = [name for name, peer in PEERS.items() if not peer.is_slow]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notes", help="JSON Lines with a `text` in each, plain or gzipped")
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=15)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=quick)
    parser.add_argument("--python", default=sys.executable, help="basic-memory needs 3.12")
    parser.add_argument("--installed", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.installed is None:
        with tempfile.TemporaryDirectory(prefix="gitmemo-bench-") as root:
            install(options.peers, Path(root), options.python)
            return run_isolated(Path(root))
    texts = [note["text"] for note in read_notes(options.notes, options.count)]
    sample = random.Random(0).choices(texts, k=6 * options.runs + 2)
    queries = [" ".join(re.findall(r"[a-z]+", text.lower())[:5]) for text in sample]
    tools, imports = load(options.peers, options.installed, texts)
    report(options.peers, measure(tools, imports, queries, options.runs))


if __name__ == "__main__":
    main()
