"""How many secrets are caught, and how many innocent texts raise a false alarm.

    python bench/secret_detection.py SET.jsonl [SET.jsonl ...] [--misses] [--library]

Each line has a `label` (secret, number or innocent), a `kind`, a `text` and, unless it is innocent,
the `value` to be found. A value counts as caught only if a finding overlaps it. The library is
detect-secrets, which is credited for any finding in the text and never asks a server.
"""

import argparse
from pathlib import Path

from harness import print_table, read_notes

from gitmemo.model import secrets

LABELS = {"secret": "Secrets caught", "number": "Numbers caught", "innocent": "False alarms"}


def gitmemo_flags(case):
    text, value = case["text"], case.get("value") or ""
    # Without a value to look for, a finding anywhere counts.
    if case["label"] == "innocent" or not value or value not in text:
        return bool(secrets.find(text))
    start = text.index(value)
    return any(hit.start < start + len(value) and start < hit.end for hit in secrets.find(text))


def library_flags(cases):
    from detect_secrets.core.scan import _process_line_based_plugins
    from detect_secrets.settings import default_settings

    with default_settings() as settings:
        settings.disable_filters(
            "detect_secrets.filters.common.is_ignored_due_to_verification_policies",
            "detect_secrets.filters.common.is_invalid_file",
        )
        # The public scan_line ignores the limits on entropy, so this scans as a file would be.
        numbered = (list(enumerate(case["text"].splitlines(), 1)) for case in cases)
        return [any(_process_line_based_plugins(lines, "note.yaml")) for lines in numbered]


def rates(cases, flags):
    for label in LABELS:
        hits = [flag for case, flag in zip(cases, flags, strict=True) if case["label"] == label]
        yield f"{sum(hits)}/{len(hits)} ({sum(hits) / len(hits):.2%})" if hits else ""


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--misses", action="store_true", help="list the misses and false alarms")
    parser.add_argument("--library", action="store_true", help="also detect-secrets, if installed")
    options = parser.parse_args()
    rows, mistakes = [], []
    for path in options.sets:
        cases = read_notes(path)
        ours = list(map(gitmemo_flags, cases))
        rows.append((path.stem, "gitmemo", *rates(cases, ours)))
        if options.library:
            theirs = library_flags(cases)
            rows.append((path.stem, "detect-secrets", *rates(cases, theirs)))
            rows.append((path.stem, "both", *rates(cases, list(map(max, ours, theirs)))))
        for case, is_flagged in zip(cases, ours, strict=True):
            if is_flagged == (case["label"] == "innocent"):
                mistakes.append((case["label"], case.get("kind", ""), repr(case["text"])))
    print_table(("Set", "Detector", *LABELS.values()), rows)
    if options.misses:
        print()
        print_table(("Label", "Kind", "Text"), mistakes)


if __name__ == "__main__":
    main()
