"""How often the needed memory reaches a fresh session, through the hooks, and in how many bytes.

    python bench/sessions.py FOLDER ... [--keywords] [--save FOLDER]

Each FOLDER has either a Claude Code folder called memory or a memories.jsonl. The queries of a
folder called NAME are in bench/data/sessions/NAME/queries.jsonl. A query names the `file` of the
note that it needs, or lists the `relevant` tags. Folders joined by + are loaded as one project.
"""

import argparse
import json
import os
import statistics
from pathlib import Path

from harness import LABELS, load, needed_by, print_table, read_notes, scratch_project

from gitmemo import host_named

CLAUDE = host_named("claude")


def told(project, session, name, **fields):
    replies = []
    event = CLAUDE.read({"hook_event_name": name, "session_id": session, **fields}, project.folder)
    project.open(source="hook", session=session).agents.respond(CLAUDE, event, replies.append)
    return replies[0].context


def measure(folders, save):
    with scratch_project() as project:
        project.settings["GITMEMO_CAPTURE_AUTO"] = "0"
        for folder in folders:
            load(project, folder)
        project.run("index")
        memories, sessions = project.open().list(), []
        for folder in folders:
            for query in read_notes(LABELS / "sessions" / folder.name / "queries.jsonl"):
                # Each session is the first, so that no earlier use orders its index.
                Path(project.settings["GITMEMO_HOME"], "usage.db").unlink(missing_ok=True)
                session = str(len(sessions))
                text = told(project, session, "SessionStart", source="startup")
                text += "\n" + told(project, session, "UserPromptSubmit", prompt=query["query"])
                needed = [memory.id for memory in needed_by(query, folder, memories)]
                sessions.append({"query": query["query"], "text": text, "needed": needed})
    name = "+".join(folder.name for folder in folders)
    if save:
        (save / f"{name}.json").write_text(json.dumps(sessions), encoding="utf-8")
    reached = [any(f"- [memo:{id_}]" in s["text"] for id_ in s["needed"]) for s in sessions]
    size = statistics.mean(len(session["text"].encode()) for session in sessions)
    return name, len(memories), len(sessions), f"{statistics.mean(reached):.1%}", f"{size:,.0f}"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--keywords", action="store_true", help="without the model")
    parser.add_argument("--save", type=Path, help="keep what each session was told here")
    options = parser.parse_args()
    os.environ["GITMEMO_SEARCH_MEANING"] = str(not options.keywords)
    projects = [[Path(name).resolve() for name in each.split("+")] for each in options.folders]
    rows = (measure(folders, options.save) for folders in projects)
    print_table(("Project", "Memories", "Prompts", "Whole or listed", "Mean bytes"), rows)


if __name__ == "__main__":
    main()
