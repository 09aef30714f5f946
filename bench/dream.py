"""How often dream is right, and what planning costs.

python bench/dream.py stores FOLDER ...   whether a save and a dream find the note that is corrected
python bench/dream.py pairs DATA          PAWS and the model-labelled developer sentences
python bench/dream.py speed DATA          time and memory, at --notes notes

A FOLDER has notes, as for sessions.py. Later memories that correct or reword those of a folder
called NAME are in bench/data/corrections/NAME.jsonl. They are held out, so tune nothing on them.
DATA holds pairs/paws.jsonl and scale/notes.jsonl.gz.
With GITMEMO_SEARCH_MEANING=0 it measures dream on words alone.
"""

import argparse
import itertools
import shutil
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from harness import LABELS, load, milliseconds, needed_by, print_table, read_notes, scratch_project

from gitmemo.model.filters import Filter

DEVELOPER_PAIRS = Path(__file__).parent.parent / "tests/dream/developer_pairs.jsonl"
OUTCOMES = ("merged", "contradiction", "similar", "related", "not raised")


def indexed(project, notes):
    project.load(notes)
    project.run("index")
    return project.open()


def judge_pairs(pairs, apart):
    """What dream makes of each pair: all in one namespace, or each `apart` on its own branch."""
    places = [
        [(pair[side].strip(), f"pair-{number if apart else 0}") for side in "ab"]
        for number, pair in enumerate(pairs)
    ]
    unique = dict.fromkeys(itertools.chain(*places))
    with scratch_project() as project:
        notes = [{"text": text, "scope": "branch", "branch": branch} for text, branch in unique]
        memories = indexed(project, notes)
        heirs = {(m.text, m.branch): m.id for m in memories.list(Filter(everything=True))}
        plan = memories.dreams.plan()
    for merge in plan.merges:
        heirs.update(((twin.text, twin.branch), merge.memories[0].id) for twin in merge.retired)
    kinds = {
        ids: review.kind for review in plan.reviews for ids in itertools.permutations(review.ids, 2)
    }
    for first, second in (map(heirs.get, place) for place in places):
        yield "merged" if first == second else kinds.get((first, second), "not raised")


def pairs(data):
    rows = []
    for path in (data / "pairs/paws.jsonl", DEVELOPER_PAIRS):
        labelled = read_notes(path)
        counts = defaultdict(Counter)
        outcomes = judge_pairs(labelled, apart=path == DEVELOPER_PAIRS)
        for pair, outcome in zip(labelled, outcomes, strict=True):
            counts[pair["label"]][outcome] += 1
        for label, found in sorted(counts.items()):
            shares = (f"{found[outcome] / found.total():.1%}" for outcome in OUTCOMES)
            rows.append((path.stem, label, found.total(), *shares))
    print_table(("set", "label", "pairs", *OUTCOMES), rows)


def measure_store(folder):
    """Count a folder's own reviews, then the corrections that each way of asking finds."""
    rows = read_notes(LABELS / "corrections" / f"{folder.name}.jsonl")
    with scratch_project() as project:
        load(project, folder)
        project.run("index")
        notes, labelled = project.open().list(), []
        counts = Counter(memories=len(notes), pairs=len(rows))
        counts.update(f"{review.kind} before" for review in project.open().dreams.plan().reviews)
        for row in rows:
            earlier = {memory.id for memory in needed_by(row, folder, notes)}
            later = project.open().remember(row["text"])
            labelled.append((later.id, earlier))
            # The reply to a save comes before the new memory is indexed.
            for source, name in (("cli", "remember"), ("mcp", "memory_save")):
                shown = project.open(source=source).recall.related(later)
                counts[f"shown by {name}"] += any(each.memory.id in earlier for each in shown)
        project.run("index")
        reviews = project.open().dreams.plan().reviews
    for later, earlier in labelled:
        kinds = {each.kind for each in reviews if later in each.ids and earlier & set(each.ids)}
        counts["in a review"] += bool(kinds)
        counts.update(f"in a {kind} one" for kind in kinds)
    return counts


def stores(folders):
    shown = ("shown by memory_save", "shown by remember")
    raised = ("in a review", "in a similar one", "in a contradiction one")
    before = ("contradiction before", "similar before", "related before")
    columns = ("memories", "pairs", *shown, *raised, *before)
    counts = {folder.name: measure_store(folder) for folder in folders}
    counts["all"] = sum(counts.values(), Counter())
    rows = [(name, *(each[column] for column in columns)) for name, each in counts.items()]
    print_table(("store", *columns), rows)


def speed(data, count):
    with scratch_project() as project:
        memories = indexed(project, read_notes(data / "scale/notes.jsonl.gz", count))
        vectors = np.random.default_rng(0).random((10_000, 384), np.float32)
        other = vectors.copy()  # With itself, numpy would work out only half of the product.
        product = min(milliseconds(np.matmul, vectors, other.T) for _ in range(3))
        product *= (count / len(vectors)) ** 2
        peak = project.peak_megabytes("dream", "--dry-run", "--json")
        shutil.rmtree(project.root / "home/dreams")
        first = milliseconds(project.run, "dream", "--dry-run", "--json")
        for number in range(10):
            memories.remember(f"The queue of worker {number} is drained every night")
        project.run("index")
        later = milliseconds(project.run, "dream", "--dry-run", "--json")
    times = (f"{taken / 1000:.2f} s ({taken / product:.2f}×)" for taken in (product, first, later))
    header = ("notes", "all-pairs product", "first plan", "after 10 changes", "peak")
    print_table(header, [(count, *times, f"{peak:.0f} MB")])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=("stores", "pairs", "speed"))
    parser.add_argument("folders", nargs="+", type=Path, help="each FOLDER, or DATA")
    parser.add_argument("--notes", type=int, default=10_000)
    options = parser.parse_args()
    folders = [folder.resolve() for folder in options.folders]
    if options.measure == "stores":
        stores(folders)
    elif len(folders) > 1:
        parser.error(f"{options.measure} takes one folder, DATA")
    elif options.measure == "pairs":
        pairs(folders[0])
    else:
        speed(folders[0], options.notes)
