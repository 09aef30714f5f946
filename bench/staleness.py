"""Measure how many outdated memories are marked, and how many true ones, on a real history.

    python bench/staleness.py CLONE OLD LATER MEMORIES.jsonl [--label late] [--count 1000]

Each line has a `text` that was true at the commit OLD, perhaps `paths`, and a field that says
"true" or "outdated" of the commit LATER. `--count` repeats the lines, to time a larger store.
"""

import argparse
import itertools
import os
from collections import Counter

from harness import milliseconds, read_notes, scratch_project


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=os.path.abspath)
    for name in ("old", "later", "memories"):
        parser.add_argument(name)
    parser.add_argument("--label", default="late")
    parser.add_argument("--count", type=int)
    parser.add_argument("--show", action="store_true", help="Print each mark.")
    options = parser.parse_args()
    rows = read_notes(options.memories)
    rows = list(itertools.islice(itertools.cycle(rows), options.count or len(rows)))
    with scratch_project() as project:
        # Only a whole id can be fetched.
        old, later = project.git(
            "-C", options.clone, "rev-parse", options.old, options.later
        ).split()
        project.git("fetch", "--quiet", options.clone, old, later)
        project.git("reset", "--quiet", "--hard", old)
        notes = [
            {"text": f"{row['text']} ({number})", "paths": row.get("paths"), "row": number}
            for number, row in enumerate(rows)
        ]
        print(f"import: {milliseconds(project.load, notes):,.0f} ms")
        project.git("reset", "--quiet", "--hard", later)
        for command in (["verify"], ["verify"], ["verify", "--diff", old]):
            print(f"{' '.join(command[:2])}: {milliseconds(project.run, *command):,.0f} ms")
        marked = {int(s.memory.extra["row"]): s.reason for s in project.open().recall.stale()}
    totals = Counter(row[options.label] for row in rows)
    counts = Counter(rows[number][options.label] for number in marked)
    for label, total in sorted(totals.items()):
        print(f"{label}: {counts[label]} of {total} marked ({counts[label] / total:.0%})")
    for number, reason in sorted(marked.items()) if options.show else ():
        print(f"{rows[number][options.label]:8} {rows[number]['text'][:80]}\n         {reason}")


if __name__ == "__main__":
    main()
