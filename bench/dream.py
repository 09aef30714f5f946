"""How often dream is right, and what planning costs.

python bench/dream.py DATA stores    dream's reviews and the reply to a save, on labelled stores
python bench/dream.py DATA pairs     PAWS and the model-labelled developer sentences
python bench/dream.py DATA speed     time and memory, at --notes notes

DATA holds stores/*.jsonl, pairs/paws.jsonl and scale/notes.jsonl.gz. A store has a memory in each
row, whose `repeats_or_corrects` lists the rows, from 0, that it repeats or contradicts.
A row may have a `checkout`: a git repository's path and the commit at which it is saved.
With GITMEMO_SEARCH_MEANING=0 it measures dream on words alone.
"""

import argparse
import itertools
import shutil
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from harness import milliseconds, print_table, read_notes, scratch_project

from gitmemo.model.filters import Filter

DEVELOPER_PAIRS = Path(__file__).parent.parent / "tests/dream/developer_pairs.jsonl"
SAVED_FIELDS = ("title", "description", "paths")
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


def pairs(data, _):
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


def check_out(project, repository, commit):
    project.git("fetch", "--quiet", repository, commit)
    project.git("checkout", "--quiet", "--detach", commit)


def save_rows(project, rows):
    """Return the rows as memories. Those with a `checkout` are saved there, and so get anchors."""
    ids = []
    for checkout, group in itertools.groupby(rows, lambda row: row.get("checkout")):
        if checkout:
            check_out(project, *checkout)
        memories = project.open()
        for row in group:
            fields = {name: row[name] for name in SAVED_FIELDS if name in row}
            ids.append(memories.remember(row["text"], allow_secret=True, **fields).id)
    project.run("index")
    return list(map(project.open().get, ids))


def measure_store(rows):
    """Count the labelled pairs that each way of asking finds, and all else that it shows."""
    with scratch_project() as project:
        stored = save_rows(project, rows)
        labelled = [
            (later, stored[number])
            for later, row in zip(stored, rows, strict=True)
            for number in row.get("repeats_or_corrects", ())
        ]
        counts = Counter(memories=len(rows), pairs=len(labelled))
        reviews = project.open().dreams.plan().reviews
        counts.update(review.kind for review in reviews)
        for later, earlier in labelled:
            kinds = {review.kind for review in reviews if {later.id, earlier.id} <= set(review.ids)}
            counts["in a review"] += bool(kinds)
            counts["in a likely one"] += bool(kinds - {"related"})
            counts["called a contradiction"] += "contradiction" in kinds
            for source in ("mcp", "cli"):
                shown = project.open(source=source).recall.related(later)
                counts[f"shown by {source}"] += earlier.id in [each.memory.id for each in shown]
    return counts


def stores(data, _):
    found = ("shown by mcp", "shown by cli", "in a review", "in a likely one")
    labels = ("called a contradiction", "contradiction", "similar", "related")
    columns = ("memories", "pairs", *found, *labels)
    counts = {path.stem: measure_store(read_notes(path)) for path in sorted(data.glob("stores/*"))}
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
    parser.add_argument("data", type=Path)
    measures = {"stores": stores, "pairs": pairs, "speed": speed}
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--notes", type=int, default=10_000)
    options = parser.parse_args()
    measures[options.measure](options.data, options.notes)
