import pytest

from gitmemo import Filter, Memories
from gitmemo.model import paths

LOGIN = "src/auth/login.py"


def source(name, lines=20):
    return "".join(f"def {name}_{n}(request):\n" for n in range(lines))


@pytest.fixture
def memories(a):
    a.commit({LOGIN: source("check"), "src/auth/token.py": source("mint"), "web/app.js": "go()\n"})
    return a.memories


def reasons(memories):
    return [stale.reason for stale in memories.recall.stale()]


def recalled(memories, *prompt, **options):
    return [memory.text for memory in memories.context(*prompt, **options).recalled]


@pytest.mark.parametrize(
    ("patterns", "matches"),
    [
        ([LOGIN], True),
        (["login.py"], True),
        (["src/auth"], True),
        (["./src/"], True),
        (["src/**/*.py"], True),
        (["*.py"], True),
        (["/login.py"], False),
        (["src/au"], False),
        (["src/*.py"], False),
        (["src/**", "!login.py"], False),
        (["[", "\\", "*a" * 200 + "b"], False),
    ],
)
def test_patterns_read_as_in_a_gitignore(patterns, matches):
    assert bool(paths.matching(patterns, [LOGIN])) == matches


def test_a_name_with_brackets_is_also_itself():
    assert paths.matching(["app/[id].tsx"], ["app/[id].tsx"])


def test_real_file_names_in_the_text_become_paths(memories):
    text = "See `token.py` and src/auth/login.py:12, not ghost.py, /etc/passwd or e.g. Node.js."
    assert set(memories.remember(text).paths) == {LOGIN, "src/auth/token.py"}
    assert memories.remember("About login.py", paths=["src/auth/**"]).paths == ("src/auth/**",)
    assert memories.remember("README.md matters", scope="global").paths == ()


def test_a_file_in_play_recalls_its_memories(memories, a):
    memories.remember("Sessions are sticky", paths=["src/auth/**"])
    memories.remember("Bundled by hand", paths=["web/app.js"])
    assert recalled(memories, paths=[str(a.folder / LOGIN)]) == ["Sessions are sticky"]
    assert recalled(memories, f'File "{a.folder}/{LOGIN}", line 3') == ["Sessions are sticky"]
    assert recalled(memories, "tidy up app.js") == ["Bundled by hand"]
    assert recalled(memories, paths=["README.md"]) == []
    assert len(a.json("context", "--path", LOGIN)["recalled"]) == 1
    assert len(memories.list(Filter(paths=("src",)))) == 1
    assert len(memories.list(Filter(paths=(".",)))) == 2


def test_no_prompt_favours_files_changed_here_and_on_the_branch(memories, a, load):
    a.git("push", "--quiet")
    load(*({"text": f"Decision {n}", "type": "decision"} for n in range(10)))
    memories.remember("Sessions are sticky", paths=[LOGIN])
    memories.remember("Bundled by hand", paths=["web/"])
    assert all(text.startswith("Decision") for text in recalled(memories))
    a.git("switch", "--quiet", "--create", "feature")
    a.commit({LOGIN: source("check", 21)})
    (a.folder / "web/new.js").write_text("")
    assert set(recalled(memories)[:2]) == {"Sessions are sticky", "Bundled by hand"}


def test_a_deleted_file_is_marked_everywhere(memories, a):
    memory = memories.remember("Sessions are sticky", paths=[LOGIN])
    (a.folder / LOGIN).unlink()
    assert reasons(memories) == [f"{LOGIN} was deleted"]
    a.commit({}, "Drop it")
    assert memories.search("sticky")[0].stale == f'{LOGIN} was deleted in 1 commit ("Drop it")'
    assert f"(possibly stale: {LOGIN} was deleted" in memories.context(paths=[LOGIN]).text
    assert f"fact, possibly stale:\n- {memory.citation}" in memories.context().text
    assert "possibly stale" in a.run("search", "sticky").stdout
    assert memories.recall.confirm(memory.id).paths == ()


def test_a_commit_that_this_clone_lacks_is_unknown(memories, a):
    for commit in ("0123456789ab", "--output=x"):
        memories.remember(f"Made at {commit}", paths=[LOGIN], commit=commit)
    (a.folder / LOGIN).unlink()
    a.commit({})
    assert reasons(memories) == []


@pytest.mark.parametrize("file", ["app/[id]/page.tsx", "app/(shop)/page.tsx", "routes/$id.tsx"])
def test_a_route_is_one_file_name(a, file):
    a.commit({f"web/{file}": "page\n"})
    assert a.memories.remember(f"It renders in web/{file}.").paths == (f"web/{file}",)
    assert a.memories.remember(f"It is cached (see {file})").paths == (f"web/{file}",)


def test_a_dot_anchors_to_the_working_folder(memories, a):
    memory = Memories.open(a.folder / "src/auth").remember("Audited", paths=["."])
    assert memory.paths == ("src/auth",)


def test_the_path_filter_takes_a_pattern(memories):
    memories.remember("Sessions are sticky", paths=[LOGIN])
    memories.remember("Bundled by hand", paths=["/web/app.js"])
    for place in ("src/**/*.py", "*.js", "web"):
        assert len(memories.list(Filter(paths=(place,)))) == 1


def test_a_root_file_is_not_confused_with_its_namesakes(a):
    a.commit({"setup.cfg": source("root"), "web/setup.cfg": source("web", 90)})
    a.memories.remember("The version is in setup.cfg")
    a.commit({"web/setup.cfg": "rewritten\n"})
    assert reasons(a.memories) == []
    a.git("rm", "--quiet", "setup.cfg")
    a.git("commit", "--quiet", "--message", "Drop it")
    assert reasons(a.memories) == ['setup.cfg was deleted in 1 commit ("Drop it")']


def test_a_file_that_was_new_when_the_memory_was_saved_is_checked_too(memories, a):
    (a.folder / "src/cache.py").write_text(source("store"))
    memories.remember("Entries expire in src/cache.py")
    a.commit({"src/cache.py": source("store")})
    assert reasons(memories) == []
    a.git("mv", "src/cache.py", "src/memo.py")
    a.git("commit", "--quiet", "--message", "Rename it")
    assert reasons(memories) == ["src/cache.py was renamed to src/memo.py"]
