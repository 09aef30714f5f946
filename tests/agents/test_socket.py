import json
import os
import socket
import stat
import sys
from contextlib import closing

import pytest
from world import git

from gitmemo.agents import client
from gitmemo.agents.client import sockets_of, use_server
from gitmemo.agents.listener import Listener
from gitmemo.store.worktree import Worktree

QUERY = "staging database"


@pytest.fixture(autouse=True)
def expected(a):
    for text in ("The staging database is small.", "Staging is slow.", "The database is fast."):
        a.memories.remember(text)
    return a.memories.search(QUERY)


def served(clone):
    """Memories that cannot rank for themselves."""
    memories = use_server(clone.memories)
    memories.recall.rank_here = lambda request: None
    return memories


def test_the_real_server_ranks_alike_privately_and_cleans_up(a, connect, expected):
    connect(a, process=True)("memory_status")
    (path,) = sockets_of(a.memories.workspace)
    assert served(a).search(QUERY) == expected
    assert [stat.S_IMODE(os.stat(p).st_mode) for p in (path, os.path.dirname(path))] == [
        0o600,
        0o700,
    ]
    a.memories.remember("The staging database was moved.")
    assert served(a).search(QUERY) == a.memories.search(QUERY) != expected
    connect.close()
    assert not os.path.exists(path)


@pytest.fixture
def listener(a):
    with closing(Listener()) as listener:
        listener.open(a.memories.workspace)
        yield listener


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux reports changes at once.")
def test_callers_skip_the_scan_and_still_see_each_change_at_once(a, listener, monkeypatch):
    memory = a.memories.remember("Port 80.")
    store = a.store
    file, new = store / memory.file, store / "memories/by/hand.md"

    def texts():
        return {memory.text for memory in use_server(a.memories).list()}

    before = texts()
    with monkeypatch.context() as patched:
        patched.setattr(Worktree, "scan", None)
        assert texts() == before
    with file.open("a") as opened:
        opened.write("And 443.\n")
    assert texts() - before == {"Port 80.\nAnd 443."}
    git(store, "checkout", "--", ".")
    new.parent.mkdir()
    assert texts() == before
    new.write_text("By hand.")
    assert texts() - before == {"By hand."}
    new.unlink()
    git(store, "reset", "--hard", "HEAD~")
    assert before - texts() == {"Port 80."}


def test_a_busy_server_is_not_waited_for(a, listener, expected):
    with listener._ranking:
        assert use_server(a.memories).search(QUERY) == expected


def test_a_dead_servers_socket_is_removed(a, listener, expected):
    (path,) = sockets_of(a.memories.workspace)
    listener.close()
    socket.create_server(path, family=socket.AF_UNIX).close()
    assert use_server(a.memories).search(QUERY) == expected
    assert not os.path.exists(path)


def test_another_versions_server_is_not_asked(a, listener, monkeypatch):
    monkeypatch.setattr(client, "__version__", "99")
    assert sockets_of(a.memories.workspace) == []


def test_a_folder_that_others_can_enter_is_not_used(tmp_path):
    tmp_path.chmod(0o755)
    assert not client.is_private(str(tmp_path))


def test_a_bad_request_does_not_stop_the_server(a, listener, expected):
    for request in (b"", b"{\n", b"{}\n"):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(*sockets_of(a.memories.workspace))
            connection.sendall(request)
    assert served(a).search(QUERY) == expected


def test_the_model_reranks_only_when_asked_to(a, model, expected, monkeypatch):
    model.answer = json.dumps([3, 99, "x", 3])
    assert use_server(a.memories).search(QUERY) == expected and not model.requests
    monkeypatch.setenv("GITMEMO_SEARCH_RERANK", "1")
    hits = use_server(a.memories).search(QUERY)
    assert [hit.memory for hit in hits] == [expected[place].memory for place in (2, 0, 1)]
    assert [hit.score for hit in hits] == [hit.score for hit in expected]


def test_a_slow_model_leaves_the_order_as_it_is(a, model, expected, monkeypatch):
    monkeypatch.setenv("GITMEMO_SEARCH_RERANK", "1")
    model.may_answer.clear()
    memories = use_server(a.memories)
    assert memories.search(QUERY) == expected
    assert "within 1.5 seconds" in memories.take_notices()[0]
