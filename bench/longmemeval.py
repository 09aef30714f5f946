"""How often search puts a right session in the top five, on LongMemEval.

    python bench/longmemeval.py longmemeval_s.json [--first N] [--keywords]

The file is published with xiaowu0162/LongMemEval. Each question gets a store of its own, with one
memory for each session of its haystack, made of the user's turns.
"""

import argparse
import functools
import json
import os
import sys
from collections import defaultdict
from pathlib import Path

from harness import print_table, scratch_project, write_notes


def embed_each_passage_once():
    """Haystacks share sessions, but a store's vectors are its own."""
    from gitmemo.recall.embedder import Embedder

    embed = Embedder.embed
    remembered = functools.cache(embed)

    def embed_once(embedder, text, weigh=None):
        return embed(embedder, text, weigh) if weigh else remembered(embedder, text)

    Embedder.embed = embed_once


def labelled_notes(question):
    """Return the notes and the right ones' labels. A session's own id would give those away."""
    notes, right = [], set()
    sessions = zip(question["haystack_session_ids"], question["haystack_sessions"], strict=True)
    for position, (session_id, turns) in enumerate(sessions):
        text = "\n".join(turn["content"] for turn in turns if turn["role"] == "user")
        label = f"r0x{position}"
        if text.strip():
            notes.append({"text": text, "tags": [label]})
        if session_id in question["answer_session_ids"]:
            right.add(label)
    return notes, right


def attempt(project, question):
    """Return whether a right session was found, and how many sessions the import refused."""
    notes, right = labelled_notes(question)
    project.settings["GITMEMO_PROJECT"] = f"example.com/bench/{question['question_id']}"
    memories = project.open()
    report = memories.exchange.import_path(write_notes(project.root / "notes.jsonl", notes))
    memories.recall.index()
    found = {tag for hit in memories.search(question["question"], 5) for tag in hit.memory.tags}
    return not right.isdisjoint(found), len(report.skipped)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--first", type=int, help="only this many questions")
    parser.add_argument("--keywords", action="store_true", help="without the model")
    options = parser.parse_args()
    os.environ["GITMEMO_SEARCH_MEANING"] = str(not options.keywords)
    if not options.keywords:
        embed_each_passage_once()
    questions = json.loads(options.data.read_text("utf-8"))[: options.first]
    by_type, hits, refused = defaultdict(list), [], 0
    with scratch_project() as project:
        for question in questions:
            is_hit, skipped = attempt(project, question)
            by_type[question["question_type"]].append(is_hit)
            hits.append(is_hit)
            refused += skipped
            print(f"\r{sum(hits)} hits in {len(hits)} of {len(questions)}", end="", file=sys.stderr)
    print(file=sys.stderr)
    rows = [(name, len(each), sum(each)) for name, each in [*by_type.items(), ("all", hits)]]
    print_table(("Type", "Questions", "A right session in the top five"), rows)
    print(f"\nSessions that the import refused, as for a secret or their size: {refused}")


if __name__ == "__main__":
    main()
