import json
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gitmemo.dream.compare import contradiction, skeleton
from gitmemo.dream.duplicates import same_statement, words_of
from gitmemo.model.memory import Memory

# Model-written and model-labelled.
LINES = Path(__file__).with_name("developer_pairs.jsonl").read_text("utf-8").splitlines()
PAIRS = [json.loads(line) for line in LINES]


def contradict(first, second):
    return contradiction(Memory("a", first), Memory("b", second)) is not None


def test_only_certain_duplicates_are_the_same_statement():
    assert [p for p in PAIRS if same_statement(p["a"], p["b"]) != (p["label"] == "duplicate")] == []


def test_only_contradictions_are_called_so():
    called = Counter(pair["label"] for pair in PAIRS if contradict(pair["a"], pair["b"]))
    assert list(called) == ["contradiction"]


@pytest.mark.parametrize(
    ("first", "second", "is_certain"),
    [
        ("The timeout is 30s", "The timeout is 60s", True),
        ("Set `strict` to true", "Set `strict` to false", True),
        ("Run it with WORKERS=2", "Run it with WORKERS=4", True),
        ("Mock the database", "Don't mock the database", True),
        ("Always squash", "Never squash", True),
        ("Never squash", "Do not squash", False),
        ("It is not on port 80", "It is not on port 81", False),
        ("We run PostgreSQL 16", "We run PostgreSQL 16.2", False),
        ("The timeout is 60s", "The timeout is 1m", False),
        ("Archives open with 7z", "Archives open with 7zr", False),
        ("Worker 1 is slow", "Worker 2 is slow", False),
        ("Caching came in phase 1", "Caching came in phase 2", False),
        ("It was down on 2027-01-02", "It was down on 2027-01-03", False),
        ("The rest is in `billing.md`", "The rest is in `mailer.md`", False),
    ],
)
def test_a_contradiction_is_one_value_or_one_negation(first, second, is_certain):
    assert contradict(first, second) == is_certain
    assert not is_certain or skeleton(words_of(first)) == skeleton(words_of(second))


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
        ("Pass strict True", "pass strict true"),
        ("It gives None on a miss", "It gives none on a miss"),
        ("Set the level to DEBUG", "set the level to debug"),
        ("The profile is Release", "The profile is release"),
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
    assert words_of(first) == words_of(second)


TEXTS = st.lists(
    st.sampled_from([*"`*_'\"().!,\n=<>-#1部", " ", " ", "a ", "A ", "not ", "use ", "X ", "```"])
).map("".join)


@settings(derandomize=True, max_examples=300, database=None, deadline=None)
@given(TEXTS, TEXTS)
def test_any_two_texts_compare_alike_in_either_order(first, second):
    assert same_statement(first, first)
    assert same_statement(first, second) == same_statement(second, first)
    assert contradict(first, second) == contradict(second, first)
    assert not contradict(first, first)
