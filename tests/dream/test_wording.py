import json
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gitmemo.dream.claims import read_claim
from gitmemo.dream.compare import compare
from gitmemo.dream.duplicates import fingerprint, same_statement

# Model-written and model-labelled.
LINES = Path(__file__).with_name("developer_pairs.jsonl").read_text("utf-8").splitlines()
PAIRS = [json.loads(line) for line in LINES]


def kind(first, second):
    finding = compare(read_claim(first), read_claim(second))
    return finding and finding.kind


def test_only_certain_duplicates_are_the_same_statement():
    assert [p for p in PAIRS if same_statement(p["a"], p["b"]) != (p["label"] == "duplicate")] == []


def test_contradictions_are_flagged_and_little_else():
    totals = Counter(pair["label"] for pair in PAIRS)
    flagged = Counter(p["label"] for p in PAIRS if kind(p["a"], p["b"]) == "contradiction")
    assert flagged["contradiction"] >= 0.9 * totals["contradiction"]
    assert flagged["same"] + flagged["different"] + flagged["duplicate"] <= 1


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Use `a  b`", "Use `b a`"),
        ('Split on "a  b"', 'Split on "a b"'),
        ("```yaml\na:\n  b: 1\nc: 2\n```", "```yaml\na:\n  b: 1\n  c: 2\n```"),
        ("if ready:\n    start()\nstop()", "if ready:\n    start()\n    stop()"),
        ("```\ncd build\nrm out\n```", "```\ncd build rm out\n```"),
        ("Call `save!`", "Call `save`"),
        ("Call user.save!", "Call user.save"),
        ("Call __init__ first", "Call init first"),
        ("* matches any host", "- matches any host"),
        ("It needs a little memory", "It needs little memory"),
        ("Run `git add .`", "Run `git add`"),
        ("Run `ls a b`", "Run `ls b`"),
        ("Copy a to b", "Copy to b"),
        ("A depends on B", "Depends on B"),
        ("Deploy on Fridays", "Deploy on Fridays?"),
        ("Retry > 5 times", "Retry 5 times"),
        ("> 5 retries is a fault", "5 retries is a fault"),
        ("The offset is -1", "The offset is 1"),
        ("The limit is 1,000", "The limit is 1.000"),
        ("Match `**/*.py`", "Match `*.py`"),
        ("Compute a*b*c", "Compute abc"),
        ("Call _private", "Call private"),
        ("Edit README.md", "Edit readme.md"),
        ("It grows as n²", "It grows as n2"),
        ("Press g to jump", "Press G to jump"),
        ("No, cache it", "No cache it"),
        ("- [x] Migrate", "- [ ] Migrate"),
        ("🚀", "🎯"),
    ],
)
def test_a_small_difference_can_matter(first, second):
    assert not same_statement(first, second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Use the\nlinter", "Use  the linter"),
        ("Use the\n  linter", "Use  the linter"),
        ("Use the\u00a0linter ", "use a linter!"),
        ("Run:\n```sh\nmake test\n```", "Run: `make test`"),
        ("Caf\u00e9 is the theme", "Cafe\u0301 is the theme"),
        ("Use **`ruff`** here", "Use ruff here"),
        ("Use a `Session` here", "Use the `Session` here"),
        ("Run CI on **every** push", "run ci on every push"),
        ("提交前运行测试。", "提交前运行测试"),
    ],
)
def test_presentation_does_not_matter(first, second):
    assert same_statement(first, second)
    assert fingerprint(first) == fingerprint(second)


TEXTS = st.lists(
    st.sampled_from([*"`*_'\"().!,\n=<>-#1部", " ", " ", "a ", "A ", "not ", "use ", "X ", "```"])
).map("".join)


@settings(derandomize=True, max_examples=300, database=None, deadline=None)
@given(TEXTS, TEXTS)
def test_any_two_texts_compare_alike_in_either_order(first, second):
    assert same_statement(first, first)
    assert same_statement(first, second) == same_statement(second, first)
    assert kind(first, second) == kind(second, first)
    assert kind(first, first) != "contradiction"
