"""Memories are anchored to what they name, and marked when that changes."""

import os
import time

import pytest
from world import git

from gitmemo import Filter
from gitmemo.model.anchors import subjects_of

FILE = "src/net.py"
CODE = """RETRY_LIMIT = 3


def fetch_page(url, verify_tls=True):
    return get(url, timeout=10)


class Client:
    def __init__(self, base):
        self.cache_size = 64

    def send(self):
        return os.environ["CLIENT_PROXY"]

    def close(self):
        return "closed"
"""
FETCH = "`fetch_page` gives up after ten seconds"


@pytest.fixture
def memories(a):
    a.commit({FILE: CODE, "tests/test_net.py": "def fetch_page(): ...\n"})
    a.commit({"app.toml": "[server]\nmax-body = 5\nport = 80\n", ".gitignore": "local.py\n"})
    a.git("push", "--quiet")
    return a.memories


def reasons(clone):
    return [stale.reason for stale in clone.memories.recall.stale()]


def write(clone, text, file=FILE):
    (clone.folder / file).write_text(text)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (FETCH, {"fetch_page"}),
        ("RETRY_LIMIT is low, so net.fetch_page() may fail", {"RETRY_LIMIT", "fetch_page"}),
        ("Client.send() blocks", {"Client.send"}),
        ("A `Client` is not thread-safe", {"Client"}),
        ("fetch_page takes verify_tls, and needs no `Client`", {"fetch_page", "Client?"}),
        ("Set CLIENT_PROXY behind the firewall", {"(CLIENT_PROXY)"}),
        ("Keep `max-body` small", {"server.max-body"}),
        ("The port is set in app.toml", {""}),
        ("In src/net.py, a page is fetched from its url with a timeout", {"fetch_page", ""}),
        ("Send the client a close message, and run `make send`", set()),
        ("Never call `imagined_name`", set()),
    ],
)
def test_a_memory_is_anchored_to_what_it_names(memories, text, names):
    subjects = subjects_of(memories.remember(text))
    assert {name for _, name in subjects} == names
    assert {file for file, _ in subjects} <= {FILE, "app.toml"}


def test_nothing_is_recorded_of_ignored_files_or_of_secrets(memories, a):
    write(a, "LOCAL_PORT = 1\n", "local.py")
    write(a, "DB_PASSWORD=" + "Zq8vLm2xT9pw\n", ".env")
    assert subjects_of(memories.remember("LOCAL_PORT is in local.py. Set DB_PASSWORD too")) == set()
    assert subjects_of(memories.remember(FETCH, scope="global")) == set()


def test_a_name_like_a_secrets_is_no_false_alarm(memories, a):
    a.commit({"keys.py": "API_TOKEN = read()\nDB_PASSWORD = ask()\nsecret_key = make()\n"})
    memory = memories.remember("API_TOKEN, DB_PASSWORD and secret_key load in keys.py")
    assert len(memory.anchors) == 4 and memories.verify().findings == []


def test_the_mark_names_the_definition_and_the_commits_that_changed_it(memories, a):
    memory = memories.remember(FETCH)
    memories.remember("RETRY_LIMIT is three")
    a.commit({FILE: CODE.replace("10", "20")}, "Wait longer")
    assert reasons(a) == ['`fetch_page` changed in 1 commit ("Wait longer")']
    later = CODE.replace("10", "30")
    a.commit({FILE: later}, "Wait longer still")
    a.commit({FILE: later.replace("30)", "30)  # Seconds.").replace("64", "9")}, "Explain it")
    mark = '`fetch_page` changed in 2 commits (latest: "Wait longer still")'
    assert reasons(a) == [mark]
    assert mark in a.memories.context("why does fetch_page give up after ten seconds").text
    assert mark in a.run("search", "fetch_page").stdout and mark in a.run("verify").stdout
    shown = a.run("show", memory.id).stdout
    assert mark in shown and f"fetch_page in {FILE}" in shown
    write(a, CODE.replace("10", "40"))
    assert reasons(a) == [f"{mark} and in uncommitted work"]
    write(a, CODE)
    assert reasons(a) == []


def test_a_line_added_at_the_end_is_evidence_too(memories, a):
    memories.remember("Client.close says closed")
    a.commit({FILE: CODE + "        x()\n"}, "One")
    a.commit({FILE: CODE + "        x()\n        y()\n"}, "Two")
    a.commit({FILE: CODE + "        x()\n"}, "Three")
    assert reasons(a) == ['`Client.close` changed in 3 commits (latest: "Three")']


def test_a_removed_or_renamed_definition_is_marked(memories, a):
    memories.remember(FETCH)
    a.commit({FILE: CODE.replace("fetch_page", "load_page")})
    assert reasons(a) == ["`fetch_page` was renamed to `load_page`"]
    a.commit({FILE: "RETRY_LIMIT = 3\n"}, "Drop it")
    assert reasons(a)[0].startswith("`fetch_page` was removed in 1 commit")


def test_a_definition_that_moves_is_followed(memories, a):
    memories.remember(FETCH)
    memories.remember("fetch_page lives in net.py")
    a.commit({FILE: "RETRY_LIMIT = 3\n", "src/pages.py": CODE})
    assert reasons(a) == ["`fetch_page` moved to src/pages.py"]
    a.commit({"src/pages.py": CODE.replace("10", "20")}, "Wait longer")
    assert [reason[:46] for reason in reasons(a)] == [
        "`fetch_page` moved to src/pages.py and changed"
    ] * 2


@pytest.mark.parametrize(
    ("path", "move", "followed"),
    [
        (FILE, (FILE, "src/web.py"), "src/web.py"),
        (FILE, ("src", "lib"), "lib/net.py"),
        ("src/**", ("src", "lib"), "lib/**"),
        ("src", ("src", "lib"), "lib"),
    ],
)
def test_paths_follow_a_rename_unasked(memories, a, path, move, followed):
    memory = memories.remember("Nothing here may block", paths=[path])
    a.git("mv", *move)
    a.commit({})
    [file] = [name for name in a.git("ls-files").split() if name.startswith(("src", "lib"))]
    assert a.memories.context(paths=[file]).recalled == [memory]
    assert a.memories.list(Filter(paths=(file,))) == [memory]
    assert reasons(a) == []
    assert a.memories.recall.confirm(memory.id).paths == (followed,)


def test_a_text_that_names_the_old_file_is_marked_even_before_the_commit(memories, a):
    memory = memories.remember("Networking is in src/net.py")
    a.git("mv", FILE, "src/web.py")
    assert reasons(a) == [f"{FILE} was renamed to src/web.py"]
    assert memories.recall.confirm(memory.id).paths == ("src/web.py",)


def test_rewriting_a_file_marks_no_memory_that_only_has_its_path(memories, a):
    memories.remember("Nothing here may block", paths=[FILE])
    a.commit({FILE: "import other\n"})
    assert reasons(a) == []


def test_work_that_was_uncommitted_is_no_later_change(memories, a):
    write(a, CODE.replace("10", "20"))
    write(a, "def warm_up():\n    return 1\n", "src/new.py")
    memories.remember("fetch_page waits twenty seconds after warm_up")
    assert reasons(a) == []
    a.commit({})
    assert reasons(a) == []
    a.commit({"src/new.py": "def warm_up():\n    return 2\n"}, "Warm more")
    assert reasons(a) == ['`warm_up` changed in 1 commit ("Warm more")']


def test_a_name_that_uncommitted_work_removed_is_not_missed_later(memories, a):
    write(a, "RETRY_LIMIT = 3\n")
    memories.remember("We dropped fetch_page on purpose")
    a.commit({})
    assert reasons(a) == []


def test_a_shallow_clone_that_never_saw_the_squashed_branch_can_tell(memories, a, world):
    a.git("switch", "--quiet", "--create", "feature")
    a.commit({FILE: CODE.replace("10", "20")})
    memories.remember("fetch_page waits twenty seconds")
    memories.remember(
        "Old and without anchors: RETRY_LIMIT is 3", commit=a.git("rev-parse", "HEAD")
    )
    memories.remember("Be kind")
    a.git("switch", "--quiet", "main")
    a.commit({FILE: CODE.replace("10", "20")}, "Squashed")
    a.commit({FILE: CODE.replace("10", "30")}, "Wait longer")
    a.git("push", "--quiet")
    a.share()
    b = world.clone("b")
    b.git("fetch", "--quiet", "--depth=2", "origin", "main")
    b.share()
    assert reasons(b) == ['`fetch_page` changed in 1 commit ("Wait longer")']
    output = b.run("verify").stdout
    assert "unsure" in output and "lacks its commit" in output
    assert "0 problems, 1 stale" in output and "2 memories could not be checked" in output
    b.run("verify", "--strict", status=1)


def test_a_stored_memory_gets_its_anchors_from_its_commit(memories, a):
    old = memories.remember(FETCH, commit=a.git("rev-parse", "HEAD"))
    assert old.anchors == () and reasons(a) == []
    a.commit({FILE: CODE.replace("10", "20")}, "Wait longer")
    assert reasons(a) == ['`fetch_page` changed in 1 commit ("Wait longer")']
    assert a.memories.get(old.id) == old


def test_code_of_an_unmerged_branch_is_no_fact_elsewhere(memories, a):
    a.git("switch", "--quiet", "--create", "feature")
    a.commit({FILE: CODE.replace("= 3", "= 5"), "src/new.py": "def warm_up(): ...\n"})
    memories.remember("Call warm_up first")
    memories.remember("RETRY_LIMIT is five")
    memories.remember("It is generated", paths=["src/new.py"])
    a.git("switch", "--quiet", "main")
    assert len(reasons(a)) == 3 and all("branch feature" in reason for reason in reasons(a))
    a.git("merge", "--quiet", "--squash", "feature")
    a.commit({})
    assert reasons(a) == []


def test_confirming_on_a_branch_leaves_it_true_on_the_others(memories, a):
    memory = memories.remember("fetch_page follows redirects")
    a.git("switch", "--quiet", "--create", "feature")
    a.commit({FILE: CODE.replace("10", "20")})
    a.run("verify", "--confirm", memory.id)
    assert reasons(a) == []
    a.git("switch", "--quiet", "main")
    assert reasons(a) == []


def test_only_a_new_text_is_anchored_anew(memories, a):
    memory = memories.remember(FETCH)
    a.commit({FILE: CODE.replace("10", "20")})
    a.memories.edit(memory.id, tags=["net"])
    a.memories.remember(FETCH)
    assert len(reasons(a)) == 1
    corrected = a.memories.edit(memory.id, text="RETRY_LIMIT bounds the wait")
    assert subjects_of(corrected) == {(FILE, "RETRY_LIMIT")} and reasons(a) == []


def test_a_result_is_kept_until_its_file_changes(memories, a):
    memory = memories.remember(FETCH)
    write(a, CODE.replace("10", "20"))
    time.sleep(0.06)
    assert memories.recall.stale(seconds=0) == []
    assert len(reasons(a)) == 1
    assert [stale.memory for stale in memories.recall.stale(seconds=0)] == [memory]
    write(a, CODE)
    assert reasons(a) == []


def test_a_background_job_finishes_what_there_was_no_time_for(memories, a):
    memories.remember(FETCH)
    write(a, CODE.replace("10", "20"))
    time.sleep(0.06)
    assert memories.recall.stale(seconds=1e-9) == []
    deadline = time.monotonic() + 30
    while not memories.recall.stale(seconds=0):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_with_no_time_to_check_a_corrected_memory_has_no_mark(memories, a):
    memory = memories.remember(FETCH)
    write(a, CODE.replace("10", "20"))
    assert len(reasons(a)) == 1
    memories.recall.confirm(memory.id)
    assert memories.recall.stale(seconds=0) == []


def test_damaged_results_are_only_worked_out_again(memories, a):
    memories.remember(FETCH)
    write(a, CODE.replace("10", "20"))
    assert len(reasons(a)) == 1
    [kept] = a.home.glob("code/**/checks.db")
    kept.write_bytes(b"damaged" * 1000)
    assert len(reasons(a)) == 1


@pytest.mark.posix
def test_an_anchor_leads_to_nothing_outside_the_checkout(memories, a, tmp_path):
    (tmp_path / "outside.py").write_text(CODE)
    (a.folder / "link.py").symlink_to(tmp_path / "outside.py")
    os.mkfifo(a.folder / "pipe.py")
    files = ["link.py", "pipe.py", str(tmp_path / "outside.py"), "../outside.py", "--output=x"]
    anchors = [f"0000000a {file}#Ghost.send" for file in files]
    memories.remember("From elsewhere", anchors=[*anchors, "00000000 src#((", "my own entry"])
    [result] = a.memories.recall.check()
    assert {drift.kind for drift in result.drifts} <= {"gone", "unreadable"}
    assert "my own entry" in a.memories.recall.confirm(result.memory.id).anchors
    assert git(a.folder, "status", "--porcelain") == "?? link.py"


def test_an_untracked_file_tells_neither_its_name_nor_its_hash(memories, a):
    write(a, "def retry_policy():\n    return 1\n", "layoffs.py")
    write(a, "LOGIN=hunter2\n", "creds.env")
    assert "layoffs" not in str(memories.remember("We need a retry_policy").anchors)
    assert memories.remember("Sign in with creds.env").anchors == ("00000000 creds.env#",)
    write(a, "def retry_policy():\n    return 2\n", "layoffs.py")
    assert reasons(a) == ["`retry_policy` changed in uncommitted work"]


@pytest.mark.parametrize("edits", [False, True])
def test_a_memory_that_is_renewed_without_its_code_stays_anchored_to_it(memories, a, edits):
    a.git("switch", "--quiet", "--create", "feature")
    a.commit({"new.py": "def warm_up():\n    return 1\n"})
    memory = memories.remember("Call warm_up frist")
    a.git("switch", "--quiet", "main")
    if edits:
        a.memories.edit(memory.id, text="Call warm_up first")
    else:
        a.memories.recall.confirm(memory.id)
    assert reasons(a) == []
    a.git("merge", "--quiet", "feature")
    assert reasons(a) == []
    a.commit({"new.py": "def warm_up():\n    return 2\n"}, "Warm more")
    assert reasons(a) == ['`warm_up` changed in 1 commit ("Warm more")']


def test_two_confirmations_at_once_both_hold(memories, a, world):
    memory = memories.remember("fetch_page follows redirects")
    a.share()
    b = world.clone("b")
    b.share()
    for clone, seconds in ((a, "20"), (b, "30")):
        clone.commit({FILE: CODE.replace("10", seconds)})
        clone.memories.recall.confirm(memory.id)
    for clone in (a, b, a):
        clone.memories.sync()
    assert reasons(a) == reasons(b) == []


@pytest.mark.parametrize("way", ["broken", "large", "sparse"])
def test_code_that_cannot_be_read_is_not_called_removed(memories, a, way):
    memories.remember(FETCH, paths=[FILE])
    if way == "sparse":
        a.git("sparse-checkout", "set", "tests")
    else:
        write(a, "def fetch_page(url:\n  ]" if way == "broken" else CODE + "#" * 2**20)
    [finding] = a.memories.verify().findings
    assert finding.kind == "unsure" and "src/net.py cannot be read" in finding.message


@pytest.mark.posix
def test_odd_settings_lines_and_file_names_stop_no_check(memories, a):
    a.git("config", "submodule.recurse", "true")
    a.commit({"notes.py": f'"""\nfetch_page {"." * 80} 3\n"""\n'})
    (a.folder / os.fsdecode(b"caf\xe9.py")).write_text("def brew_up(): ...\n")
    a.commit({})
    memories.remember(f"{FETCH}, unlike brew_up")
    write(a, CODE.replace("10", "20"))
    assert len(reasons(a)) == 1


def test_a_folder_that_moves_makes_the_paths_within_it_wrong(memories, a):
    memories.remember("Templates go in src/templates", paths=["src"])
    a.git("mv", "src", "lib")
    assert reasons(a) == ["src was renamed to lib"]


def test_a_method_is_found_in_its_renamed_class(memories, a):
    memories.remember("Client.send() blocks")
    write(a, CODE.replace("Client", "Sender"))
    assert reasons(a) == ["`Client.send` was renamed to `Sender.send`"]


def test_what_was_gone_is_found_again_in_a_new_file(memories, a):
    memories.remember(FETCH)
    a.commit({FILE: "RETRY_LIMIT = 3\n"})
    time.sleep(0.06)
    assert len(reasons(a)) == 1
    write(a, CODE, "src/pages.py")
    assert reasons(a) == []


def test_imported_memories_notice_a_lost_folder_or_dot_file(memories, a, tmp_path):
    rows = ['{"text": "Nothing may block", "paths": ["src"]}', '{"text": "See .gitignore first"}']
    (tmp_path / "notes.jsonl").write_text("\n".join(rows))
    a.run("import", tmp_path / "notes.jsonl")
    a.git("rm", "-r", "src", ".gitignore")
    assert sorted(reasons(a)) == [".gitignore was deleted", "src was deleted"]


def test_a_constant_is_anchored_where_it_is_set_however_many_files_import_it(a):
    user = "from z import (\n    BODY_LIMIT,\n)\n\n\ndef serve(limit=BODY_LIMIT): ...\n"
    a.commit({f"{name}.py": user for name in "abcdefg"} | {"z.py": "BODY_LIMIT: Final = 4\n"})
    memory = a.memories.remember("`BODY_LIMIT` is 4 MiB")
    assert subjects_of(memory) == {("z.py", "BODY_LIMIT")}


def test_a_tour_does_not_pass_off_a_stale_memory_as_true(memories, a):
    memories.remember(FETCH)
    a.commit({FILE: CODE.replace("timeout=10", "timeout=30")})
    assert "possibly stale: `fetch_page` changed" in a.run("tour").stdout
