import pytest
from world import git, remember_as


class Editor:
    """A plain clone of the memory branch, as a host's web editor or a CI job has."""

    def __init__(self, world):
        self.folder = world.folder / "web"
        git(world.folder, "clone", "--quiet", "--branch=gitmemo", str(world.remote), "web")
        git(self.folder, "config", "user.name", "web")
        git(self.folder, "config", "user.email", "web@example.com")

    def read(self, path):
        return (self.folder / path).read_text(encoding="utf-8")

    def push(self, files=None):
        """None deletes a file."""
        for path, content in (files or {}).items():
            if content is None:
                (self.folder / path).unlink()
            else:
                (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
                (self.folder / path).write_text(content, encoding="utf-8")
        git(self.folder, "add", "--all")
        git(self.folder, "commit", "--quiet", "--message", "Update")
        git(self.folder, "push", "--quiet")


@pytest.fixture
def note(a):
    """A memory of two lines, which `a` has shared."""
    memory = remember_as(a.memories, "k3f9x2ab7q", "one\ntwo")
    a.share()
    return memory


@pytest.fixture
def joined(b, note):
    b.share()


@pytest.fixture
def web(world, note):
    return Editor(world)


@pytest.fixture
def converge():
    def sync_all(*clones):
        for clone in (*clones, *clones[:-1]):
            clone.memories.sync()
        stores = [clone.store for clone in clones]
        assert len({git(store, "rev-parse", "HEAD") for store in stores}) == 1
        assert not any(git(store, "status", "--porcelain") for store in stores)

    return sync_all
