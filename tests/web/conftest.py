import html
import re

import pytest
from starlette.testclient import TestClient

from gitmemo.web.app import PAGES, build_app
from gitmemo.web.security import Guard
from gitmemo.web.state import AppState

ORIGIN = "http://127.0.0.1:8377"


class Visitor:
    """Talks to the page as a browser without scripts would."""

    def __init__(self, clone):
        clone.open()
        self.clone = clone
        self.guard = Guard(build_app(AppState(str(clone.folder))))
        self.client = TestClient(self.guard, ORIGIN)
        self.origin = ORIGIN
        self.root = f"{ORIGIN}/{self.guard.token}/here"
        self.get("/")

    def get(self, path, status=200, /, **query):
        answer = self.client.get(self.root + path, params=query or None)
        assert answer.status_code == status, answer.text
        return answer.text

    def post(self, path, form=None, status=200):
        answer = self.client.post(self.root + path, data=form, headers={"Origin": ORIGIN})
        assert answer.status_code == status, answer.text
        return answer.text

    def pages(self, memory):
        commit = self.clone.memories.log(memory.id)[0].commit
        return [path.format(id=commit if "history" in path else memory.id) for path in PAGES]

    def listed(self, **query):
        return re.findall(r'/memories/(\w+)" data-key="Enter"', self.get("/", **query))

    @staticmethod
    def value(page, name):
        return html.unescape(re.search(f'name="{name}" value="([^"]*)"', page)[1])


@pytest.fixture
def visitor_of():
    return Visitor


@pytest.fixture
def visitor(a):
    return Visitor(a)
