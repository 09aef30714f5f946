"""How often search finds the right memory, and how often context includes it or stays quiet.

    python bench/recall.py DATA [SET ...] [--keywords] [--keep FOLDER]
    python bench/recall.py locomo10.json [--keywords] [--keep FOLDER]

DATA holds recall/SET/, issues/ and inject/, each with memories.jsonl and queries.jsonl. A memory's
one tag is its label, and a query lists the labels that are relevant to it. locomo10.json is in the
folder data/ of snap-research/locomo. All of its sessions go into one store.
"""

import argparse
import json
import os
import random
import re
import statistics
from contextlib import contextmanager
from pathlib import Path

from harness import print_table, read_notes, scratch_project

# Model-written talk and traces to bury a question in. None is about what the memories are about.
REMARKS = """\
I've been working on this service since Monday and I think we are close to something we can ship.
The product manager asked for a demo on Thursday, so there is a bit of time pressure.
Yesterday I refactored a few modules and tidied up the naming, which took longer than expected.
Most of the team is out this week, so nobody can review anything until later.
Please keep the changes small and explain what you are doing as you go.
Don't touch anything unrelated, and ask me before you delete files.
I had a quick look at the documentation but it was not very clear to me.
We had a long meeting this morning about priorities for the next quarter.
My laptop has been slow lately, so commands may take a while to finish.
If there are several ways to do it, pick the simplest one and tell me the trade-offs.
The code base is about five years old and has been through many hands.
Some of it is tested well and some of it is not tested at all.
I would rather have a correct answer than a fast one.
When you are done, give me a short summary that I can paste into the ticket.
Our customers have been complaining about reliability, and management is watching closely.
Thanks a lot for your help earlier, that worked well.
I am fairly new to this project and still finding my way around.
Make sure that the tests still pass afterwards.
Let me know if anything is unclear or if you need more information.
There is no need to update the changelog for now.
""".splitlines()
ASKINGS = ("{}.", "How do I {}?", "Anyway, what I need right now is to {}.", "My question: {}.")
TRACES = (
    """Traceback (most recent call last):
  File "/srv/app/worker.py", line 88, in run
    result = handler(job.payload)
  File "/srv/app/handlers/report.py", line 41, in build
    total = sum(row["amount"] for row in rows)
KeyError: 'amount'""",
    """TypeError: Cannot read properties of undefined (reading 'map')
    at renderList (/srv/app/src/list.js:14:22)
    at processTicksAndRejections (node:internal/process/task_queues:95:5)""",
    """Exception in thread "main" java.lang.NullPointerException: value is null
\tat com.acme.billing.Invoice.total(Invoice.java:57)
\tat com.acme.Main.main(Main.java:12)""",
    """panic: runtime error: index out of range [3] with length 3

goroutine 1 [running]:
main.parse(0xc000010030, 0x3)
\t/srv/app/main.go:21 +0x1d
exit status 2""",
)
SEARCH_COLUMNS = ("Set", "Queries", "Recall@5")
CONTEXT_COLUMNS = (
    "Right one whole",
    "Whole or listed",
    "Whole ones that are right",
    "Off-topic prompts given any whole",
)


def in_long_prompt(query, chance):
    remarks = chance.sample(REMARKS, 14)
    remarks.insert(chance.randrange(len(remarks) + 1), chance.choice(ASKINGS).format(query))
    return " ".join(remarks)


def beside_trace(query, chance):
    return "\n\n".join(chance.sample([query, chance.choice(TRACES)], 2))


def read_set(folder):
    return read_notes(folder / "memories.jsonl"), read_notes(folder / "queries.jsonl")


def read_locomo(path):
    """Make a memory of each session, and a query of each question that names its evidence."""
    notes, queries = [], []
    for number, sample in enumerate(json.loads(path.read_text("utf-8"))):
        conversation = sample["conversation"]
        for name, turns in conversation.items():
            if session := re.fullmatch(r"session_(\d+)", name):
                lines = [f"Chat at {conversation[f'{name}_date_time']}"]
                lines += [f"{turn['speaker']}: {turn['text']}" for turn in turns]
                notes.append({"text": "\n".join(lines), "tags": [f"r{number}x{session[1]}"]})
        for question in sample["qa"]:
            # "D8:6" is turn 6 of session 8, and a few entries name several turns.
            if sessions := re.findall(r"D(\d+):", " ".join(question["evidence"])):
                relevant = [f"r{number}x{session}" for session in sessions]
                queries.append({"query": question["question"], "relevant": relevant})
    return notes, queries


@contextmanager
def loaded(source, keep):
    """With `keep`, the store and its vectors stay there for the next run."""
    notes, queries = read_set(source) if source.is_dir() else read_locomo(source)
    with scratch_project() as project:
        if keep:
            project.settings["GITMEMO_HOME"] = str(keep / source.name)
            project.settings["GITMEMO_PROJECT"] = "example.com/bench/recall"
        project.load(notes)
        memories = project.open()
        memories.recall.index()
        yield memories, queries


def recall_at_five(memories, queries):
    def share_found(query):
        found = {tag for hit in memories.search(query["query"], 5) for tag in hit.memory.tags}
        return len(found & set(query["relevant"])) / len(set(query["relevant"]))

    return statistics.mean(map(share_found, queries))


def injection(memories, queries, dress):
    """Return the shares for one row: see CONTEXT_COLUMNS."""
    chance, whole, reached, are_right, noisy = random.Random(1), [], [], [], []
    for query in queries:
        context = memories.context(dress(query["query"], chance))
        right = [bool(set(m.tags) & set(query["relevant"])) for m in context.recalled]
        are_right += right
        if query["relevant"]:
            whole.append(any(right))
            tags = {tag for memory in context.recalled + context.listed for tag in memory.tags}
            reached.append(not tags.isdisjoint(query["relevant"]))
        else:
            noisy.append(bool(context.recalled))
    return [f"{statistics.mean(shares):.1%}" for shares in (whole, reached, are_right, noisy)]


def measure_search(sources, keep):
    for source in sources:
        with loaded(source, keep) as (memories, queries):
            yield source.name, len(queries), f"{recall_at_five(memories, queries):.3f}"


def measure_context(folder, keep):
    forms = {"": lambda query, chance: query}
    if folder.name == "inject":
        forms |= {", in 200 words": in_long_prompt, ", beside a stack trace": beside_trace}
    with loaded(folder, keep) as (memories, queries):
        for name, dress in forms.items():
            yield folder.name + name, *injection(memories, queries, dress)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", help="only these, of recall/*, issues and inject")
    parser.add_argument("--keywords", action="store_true", help="without the model")
    parser.add_argument("--keep", type=lambda path: Path(path).resolve(), help="reuse stores here")
    options = parser.parse_args()
    os.environ["GITMEMO_SEARCH_MEANING"] = str(not options.keywords)
    if options.data.is_file():
        print_table(SEARCH_COLUMNS, list(measure_search([options.data], options.keep)))
        return
    folders = sorted((options.data / "recall").iterdir())
    folders = [folder for folder in folders if folder.name in (options.sets or [folder.name])]
    if folders:
        print_table(SEARCH_COLUMNS, list(measure_search(folders, options.keep)))
    names = [name for name in ("issues", "inject") if name in (options.sets or [name])]
    if rows := [row for n in names for row in measure_context(options.data / n, options.keep)]:
        print()
        print_table(("Prompts", *CONTEXT_COLUMNS), rows)


if __name__ == "__main__":
    main()
