"""The real `gitmemo ui`, in the system's Chromium."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "These tests need Chromium: apt-get install chromium"
    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[only_loopback])


@pytest.fixture
def url(a):
    with subprocess.Popen(
        [sys.executable, "-m", "gitmemo", "ui", "--json"],
        cwd=a.folder,
        env={**os.environ, "GITMEMO_HOME": str(a.home)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
    ) as server:
        yield json.loads(server.stdout.readline())["url"]
        server.send_signal(signal.SIGINT)
        assert server.communicate(timeout=30)[1].strip() == "Press Ctrl-C to stop."


@pytest.fixture
def page(browser, url):
    """A script error, or anything that the page's own policy has to block, fails the test."""
    with browser.new_context() as context:
        page, problems = context.new_page(), []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and problems.append(line))
        yield page
    assert problems == []
