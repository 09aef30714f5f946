"""A pull that would add too much is refused, and one below the limits takes bounded memory."""

import subprocess
import tracemalloc

import pytest
from world import git

from gitmemo.cli.app import App
from gitmemo.cli.main import run_command
from gitmemo.cli.terminal import Terminal
from gitmemo.errors import LargePullError
from gitmemo.sync import incoming

OWN = "import: notes\n\nOperation: import\n"


class Flood:
    """Commits that arrive in a store's objects, as after a fetch, and are not yet merged."""

    def __init__(self, clone):
        clone.memories.remember("First")
        self.clone = clone
        self.tip = git(clone.store, "rev-parse", "HEAD")
        self.folder = clone.store

    def _git(self, *arguments, stdin):
        command = ["git", "-C", self.folder, "-c", "user.name=b", "-c", "user.email=b@x"]
        output = subprocess.check_output([*command, *arguments], input=stdin.encode())
        return output.decode().strip()

    def blob(self, content):
        return self._git("hash-object", "-w", "--stdin", stdin=content)

    def tree(self, entries):
        kinds = {"040000": "tree", "100644": "blob"}
        lines = (f"{mode} {kinds[mode]} {oid}\t{name}\n" for name, (mode, oid) in entries.items())
        return self._git("mktree", stdin="".join(lines))

    def files(self, contents):
        blobs = {content: self.blob(content) for content in set(contents)}
        return self.tree({f"{n}.md": ("100644", blobs[text]) for n, text in enumerate(contents)})

    def commit(self, memories, message="Update"):
        """The tree `memories` takes the place of that folder."""
        settings = git(self.folder, "rev-parse", "HEAD:gitmemo.yaml")
        tree = self.tree({"gitmemo.yaml": ("100644", settings), "memories": ("040000", memories)})
        self.tip = self._git("commit-tree", tree, "-p", self.tip, stdin=message)

    def check(self):
        store = self.clone.memories._workspace.project_store
        with store.writing():
            incoming.refuse_large_pull(store, self.tip, "URL")

    def merge(self):
        store = self.clone.memories._workspace.project_store
        with store.writing():
            store.merge(self.tip)


@pytest.fixture
def flood(a):
    return Flood(a)


@pytest.fixture
def low_limits(monkeypatch):
    monkeypatch.setattr(incoming, "MAX_FILES", 10)
    monkeypatch.setattr(incoming, "MAX_BYTES", 1 << 20)


def notes(count, start=0):
    return [f"Note {number}\n" for number in range(start, start + count)]


def test_one_blob_counts_at_each_of_its_paths(flood):
    flood.commit(flood.files(["x" * 65_536] * 1000))
    flood.check()
    flood.commit(flood.files(["x" * 65_536] * 1600))
    with pytest.raises(LargePullError) as refusal:
        flood.check()
    assert str(refusal.value) == (
        "A pull from URL would add over 100 MiB of text, so nothing was merged. "
        "Run `gitmemo pull --yes` if you expect that."
    )


@pytest.mark.parametrize("is_at_tip", [True, False])
@pytest.mark.parametrize(("leaves", "amount"), [(10, "50,000 files"), (0, "200,000 folders")])
def test_trees_that_multiply_are_not_spelled_out(flood, leaves, amount, is_at_tip):
    tree = flood.files(["x"] * leaves)
    for _ in range(12):
        tree = flood.tree({str(number): ("040000", tree) for number in range(10)})
    flood.commit(tree, OWN)
    if not is_at_tip:
        flood.commit(flood.files(notes(1)))
    with pytest.raises(LargePullError, match=f"over {amount}"):
        flood.check()


@pytest.mark.usefixtures("low_limits")
class TestWhatCounts:
    def test_the_limit_itself_passes(self, flood):
        flood.commit(flood.files(notes(10)))
        flood.check()
        flood.commit(flood.files(notes(11)))
        with pytest.raises(LargePullError, match="over 10 files"):
            flood.check()

    def test_what_the_clone_has_does_not(self, a, flood):
        root = flood.tip
        flood.commit(flood.files(notes(30)))
        flood.merge()  # It commits a header for each file, which the remote lacks.
        flood.commit(flood.files(notes(35)))
        flood.check()
        flood.tip = root  # The same files arrive in a rewritten history.
        flood.commit(git(a.store, "rev-parse", "HEAD:memories"), OWN)
        flood.check()

    @pytest.mark.parametrize("message", ["Update", OWN])
    def test_earlier_versions_do_if_the_merge_reads_them(self, flood, message):
        flood.commit(flood.files(["x" * 200_000] * 8), message)
        flood.commit(flood.files(notes(1)), message)
        if message == OWN:
            flood.check()
        else:
            with pytest.raises(LargePullError, match="over 1 MiB"):
                flood.check()

    def test_a_known_file_does_when_a_tree_repeats_it(self, a, flood):
        (entry,) = git(a.store, "ls-tree", "HEAD:memories").splitlines()
        flood.commit(flood._git("mktree", stdin=f"{entry}\n" * 20))
        with pytest.raises(LargePullError, match="over 10 files"):
            flood.check()

    def test_commit_messages_do(self, flood):
        flood.commit(flood.files(notes(1)), OWN + "x" * (3 << 20))
        flood.commit(flood.files(notes(2)), OWN)
        with pytest.raises(LargePullError, match="over 3 MiB"):
            flood.check()


@pytest.mark.parametrize(("header", "copies"), [("---\nid: note{}\n---\n", 2), ("---\n{}", 1)])
def test_a_merge_holds_the_files_once_and_their_memories_once(a, flood, header, copies):
    contents = [header.format(number) + f"{number:05}." * 10_000 for number in range(100)]
    flood.commit(flood.files(contents), OWN)
    tracemalloc.start()
    flood.merge()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < (copies + 0.5) * sum(map(len, contents))
    assert [(a.store / f"memories/{n}.md").read_text() for n in range(100)] == contents


@pytest.mark.parametrize("command", ["pull", "init"])
def test_the_command_stops_and_asks(a, b, programs, monkeypatch, capsys, command):
    b.share()
    if command == "pull":
        a.share()
    b.memories.remember("Words " * 1000), b.memories.sync()
    monkeypatch.setattr("gitmemo.sync.incoming.MAX_BYTES", 5000)
    monkeypatch.chdir(a.folder)
    a.open()
    run_command(App(Terminal()), [command])
    assert "would add over" in capsys.readouterr().err and a.texts() == []
    assert run_command(App(Terminal()), [command, "--yes"]) == 0 and len(a.texts()) == 1
