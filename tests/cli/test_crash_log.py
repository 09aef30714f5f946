"""A bug gives one line and a log, and neither quotes a memory or what the user typed."""

import json
import platform
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from world import python_process

from gitmemo import __version__

TEXT, TYPED = "The merger with Initech closes in May.", "zeppelin"
# This is the real program, with a bug in the method of Workspace that $BROKEN names.
PROGRAM = """
import os, sys
from gitmemo.__main__ import main
from gitmemo.store.workspace import Workspace

def buggy(*arguments):
    try:
        raise KeyError(os.environ["QUOTED"])
    except KeyError as cause:
        raise RuntimeError(os.environ["QUOTED"]) from cause

setattr(Workspace, os.environ["BROKEN"], buggy)
sys.exit(main())
"""


@pytest.fixture
def buggy(a, tmp_path):
    a.memories.remember(TEXT)
    (tmp_path / "buggy.py").write_text(PROGRAM)

    def running(*arguments, broken="selections"):
        env = {"QUOTED": TEXT, "BROKEN": broken}
        return python_process(a.folder, [tmp_path / "buggy.py", *arguments], env)

    return running


def check_report(a, told):
    (line,) = told.splitlines()
    assert "unexpected RuntimeError" in line and str(a.home / "crash.log") in line
    log = (a.home / "crash.log").read_text()
    for version in (f"gitmemo {__version__}", platform.python_version(), "SQLite 3", "git version"):
        assert version in log
    assert "api.py" in log and "in buggy" in log and log.endswith("RuntimeError\n")
    assert TEXT not in line + log and TYPED not in line + log


def ask_over_mcp(server, method, **parameters):
    request = {"jsonrpc": "2.0", "id": method, "method": method, "params": parameters}
    print(json.dumps(request), file=server.stdin, flush=True)
    return json.loads(server.stdout.readline())["result"]


def greet(server):
    host = {"name": "test", "version": "1"}
    ask_over_mcp(
        server, "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=host
    )
    print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=server.stdin)


@pytest.mark.parametrize(
    ("command", "broken"),
    [("search", "selections"), ("remember", "_identify"), ("search", "_identify")],
)
def test_in_a_command(a, buggy, command, broken):
    with buggy(command, TYPED, "--json", broken=broken) as process:
        out, err = process.communicate(timeout=60)
    assert (process.returncode, out) == (3, ""), err
    check_report(a, err)


def test_a_log_that_cannot_be_written_is_not_named(a, buggy):
    (a.home / "crash.log").mkdir()
    with buggy("search", TYPED) as process:
        _, err = process.communicate(timeout=60)
    assert process.returncode == 3
    assert err == "Error: gitmemo met an unexpected RuntimeError, which is a bug.\n"


def test_in_a_hook(a, buggy):
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s1", "prompt": TYPED}
    with buggy("hook", "claude", broken="_identify") as process:
        assert process.communicate(json.dumps(event), timeout=60) == ("", "")
    assert process.returncode == 0
    status = a.run("status", status=None).stdout
    (line,) = [line for line in status.splitlines() if "hook errors" in line]
    check_report(a, line)


def test_in_a_tool(a, buggy):
    with buggy("mcp") as server:
        greet(server)
        found = ask_over_mcp(server, "tools/call", name="memory_search", arguments={"query": TYPED})
        assert found["isError"]
        check_report(a, found["content"][0]["text"])
        assert ask_over_mcp(server, "ping") == {}
        assert server.communicate(timeout=60) == ("", "")


def test_while_the_server_warms_up(buggy):
    """Hosts keep a server's standard error in their own logs."""
    with buggy("mcp") as server:
        greet(server)
        assert ask_over_mcp(server, "tools/list")["tools"]
        _, err = server.communicate(timeout=60)
    assert TEXT not in err and "Traceback" not in err


def test_in_a_page(a, buggy):
    with buggy("ui", "--no-browser") as server:
        address = urlsplit(server.stdout.readline().strip())
        browser = HTTPConnection(address.netloc, timeout=60)
        browser.request("GET", f"{address.path}here/agent?prompt={TYPED}")
        page = browser.getresponse()
        assert page.status == 500
        check_report(a, page.read().decode())
        browser.close()
        server.terminate()
        assert server.communicate(timeout=60) == ("", "Press Ctrl-C to stop.\n")
