"""The time and memory that search and context take, beside the least that they could.

python bench/search_speed.py NOTES [--count 10000] [--keep FOLDER]
"""

import argparse
import random
import sys
from pathlib import Path

from harness import (
    BARE_PYTHON,
    medians,
    milliseconds,
    print_table,
    read_notes,
    scratch_project,
)

from gitmemo import Filter

# Loads the published model and embeds one query, with the libraries' defaults.
MODEL_ONLY = """
import os, sys
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import numpy, onnxruntime, tokenizers
tokenizer = tokenizers.Tokenizer.from_file(sys.argv[1])
tokenizer.padding = None
tokenizer = tokenizer.compile()
session = onnxruntime.InferenceSession(sys.argv[2], providers=["CPUExecutionProvider"])
def embed(text):
    ids = numpy.array([tokenizer.encode(text).ids])
    inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    return session.run(None, inputs)[0].mean(1)
embed(sys.argv[3])
if sys.argv[4:]:
    import statistics, timeit
    print(1000 * statistics.median(timeit.timeit(lambda: embed(q), number=1) for q in sys.argv[4:]))
"""
WARM_RUNS = 300


def model_only(memories):
    from huggingface_hub import hf_hub_download

    names = ("tokenizer.json", "onnx/model_quantized.onnx")
    files = [hf_hub_download(memories.recall.embeddings.model, name) for name in names]
    return [sys.executable, "-c", MODEL_ONLY, *files]


def warm(project, memories, queries):
    embedding = float(project.execute([*model_only(memories), *queries]))
    facts, rules = Filter(types=("fact",)), Filter(types=("rule",))
    actions = {
        "search": lambda run: memories.search(queries[run]),
        "search, filtered to most": lambda run: memories.search(queries[run], filter=facts),
        "search, filtered to none": lambda run: memories.search(queries[run], filter=rules),
        "context for a prompt": lambda run: memories.context(queries[run]),
        "context with no prompt": lambda run: memories.context(),
    }
    times = {name: medians({name: action}, WARM_RUNS)[name] for name, action in actions.items()}
    return {"one query embedding": embedding} | times


def cold(project, memories, queries):
    floor = model_only(memories)

    def by_keywords(run):
        project.settings["GITMEMO_SEARCH_MEANING"] = "0"
        project.run("search", queries[run])
        del project.settings["GITMEMO_SEARCH_MEANING"]

    return medians(
        {
            "loading the model and embedding": lambda run: project.execute([*floor, queries[run]]),
            "gitmemo search": lambda run: project.run("search", queries[run]),
            "gitmemo context --prompt": lambda run: project.run(
                "context", "--prompt", queries[run]
            ),
            "gitmemo search, by keywords": by_keywords,
            "gitmemo context": lambda run: project.run("context"),
            "python -c pass": lambda run: project.execute(BARE_PYTHON),
        }
    )


def print_times(title, times):
    floor = next(iter(times.values()))
    rows = [(name, f"{taken:.1f}", f"{taken / floor:.2f}") for name, taken in times.items()]
    print_table((title, "ms", "Times the first row"), rows)
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("notes", type=Path)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--keep", type=lambda path: Path(path).resolve(), help="reuse a store here")
    options = parser.parse_args()
    notes = read_notes(options.notes, options.count)
    chosen = random.Random(1).choices(read_notes(options.notes), k=WARM_RUNS + 1)
    queries = ["how to " + " ".join(note["text"].split(":")[0].split()[:8]) for note in chosen]
    with scratch_project() as project:
        if options.keep:
            project.settings["GITMEMO_HOME"] = str(options.keep)
            project.settings["GITMEMO_PROJECT"] = "example.com/bench/speed"
        print(f"import: {milliseconds(project.load, notes) / 1000:.1f} s")
        print(f"index: {milliseconds(project.run, 'index') / 1000:.1f} s\n", flush=True)
        memories = project.open()
        print_times("Warm", warm(project, memories, queries))
        print_times("Whole process", cold(project, memories, queries))
        print(f"Peak memory of a search: {project.peak_megabytes('search', queries[0]):.0f} MB")


if __name__ == "__main__":
    main()
