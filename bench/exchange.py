"""Whole-process times of import, export and the bridge: `python bench/exchange.py NOTES.jsonl`."""

import json
import sys

from harness import milliseconds, print_table, read_notes, scratch_project, write_notes

SIZES = (1_000, 10_000, 30_000)


def json_lines(folder, notes):
    return write_notes(folder / "notes.jsonl", notes)


def mem0(folder, notes):
    rows = [
        {"id": str(n), "memory": note["text"], "created_at": "2026-03-14T10:00:00-07:00"}
        for n, note in enumerate(notes)
    ]
    (folder / "mem0.json").write_text(json.dumps({"results": rows}, indent=2))
    return folder / "mem0.json"


def claude_folder(folder, notes):
    (folder / "memory").mkdir()
    for n, note in enumerate(notes):
        header = f"---\nname: note-{n}\ndescription: Note: {n}\nmetadata:\n  type: project\n---\n"
        (folder / f"memory/{n}.md").write_text(header + note["text"], encoding="utf-8")
    return folder / "memory"


def instructions(folder, notes):
    sections = (f"## Note {n}\n\n{' '.join(note['text'].split())}" for n, note in enumerate(notes))
    (folder / "AGENTS.md").write_text("\n\n".join(sections), encoding="utf-8")
    return folder / "AGENTS.md"


def import_time(write, notes):
    with scratch_project() as project:
        return round(milliseconds(project.run, "import", write(project.root, notes)))


def other_times(notes):
    with scratch_project() as project:
        project.settings["CLAUDE_CONFIG_DIR"] = str(project.root / "claude")
        project.load(notes)
        backup = project.root / "backup.jsonl"
        commands = {
            "export": ("export", "--output", backup),
            "import that export again": ("import", backup),
            "export a digest": ("export", "--format", "markdown"),
            "first bridge run": ("bridge", "claude"),
            "later bridge run": ("bridge", "claude"),
        }
        return {name: round(milliseconds(project.run, *words)) for name, words in commands.items()}


def main(path, *sizes):
    sets = [read_notes(path, int(size)) for size in sizes or SIZES]
    rows = [
        [f"import {write.__name__}", *(import_time(write, notes) for notes in sets)]
        for write in (json_lines, mem0, claude_folder, instructions)
    ]
    others = [other_times(notes) for notes in sets]
    rows += [[name, *(times[name] for times in others)] for name in others[0]]
    print_table(["Milliseconds", *(f"{len(notes):,}" for notes in sets)], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
