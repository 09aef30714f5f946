import io

import pytest
from world import FAKE_TOKEN

from gitmemo.cli.app import App
from gitmemo.cli.main import run_command
from gitmemo.cli.terminal import Terminal

OLD, NEW = "The proxy listens on port 80", "The proxy listens on port 8080"


@pytest.mark.parametrize(
    ("typed", "left"),
    [
        (["A", "y"], [NEW]),
        (["b", "y"], [OLD]),
        (["both", "y"], [OLD, NEW]),
        (
            ["merge", f"Use {FAKE_TOKEN}", "merge", "It listens on both", "y"],
            ["It listens on both"],
        ),
        (["what?", ""], [OLD, NEW]),
        (["a", "n"], [OLD, NEW]),
        (["quit"], [OLD, NEW]),
    ],
)
def test_answers(a, monkeypatch, typed, left):
    a.memories.remember(OLD), a.memories.remember(NEW)
    monkeypatch.chdir(a.folder)
    monkeypatch.setattr(App, "is_interactive", True)
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(typed) + "\n"))
    assert run_command(App(Terminal()), ["dream"]) == ("n" in typed)
    assert a.texts() == left


@pytest.mark.parametrize(("typed", "reviews_left"), [("skip", 0), ("quit", 1)])
def test_a_skip_is_remembered_and_quitting_is_not(a, monkeypatch, typed, reviews_left):
    a.memories.remember(OLD), a.memories.remember(NEW)
    monkeypatch.chdir(a.folder)
    monkeypatch.setattr(App, "is_interactive", True)
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{typed}\n"))
    run_command(App(Terminal()), ["dream"])
    assert len(a.memories.dreams.plan().reviews) == reviews_left
