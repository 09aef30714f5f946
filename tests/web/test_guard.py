import socket

import pytest

from gitmemo.web.app import ACTIONS, PAGES
from gitmemo.web.security import MAX_BODY_BYTES


@pytest.mark.parametrize("path", ["/", "/here/", "/wrong/here/", "/static/page.js", "/é/here/"])
def test_nothing_is_served_without_the_token(visitor, path):
    answer = visitor.client.get(path)
    assert answer.status_code == 403
    assert visitor.guard.token not in answer.text + str(answer.headers)


def test_the_address_for_the_browser_works_once(visitor):
    ticket = f"/{visitor.guard.ticket}/"
    assert visitor.client.get(ticket).url == f"{visitor.root}/news"
    assert visitor.client.get(ticket).status_code == 403


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:9000", 200), ("a.example", 403), ("127.0.0.1.a.example:8377", 403), ("", 403)],
)
def test_only_a_loopback_name_is_answered(visitor, host, status):
    assert visitor.client.get(f"{visitor.root}/", headers={"Host": host}).status_code == status


@pytest.mark.parametrize("origin", [None, "null", "https://a.example", "http://127.0.0.1:3000"])
def test_a_post_from_elsewhere_changes_nothing(visitor, a, origin):
    headers = {"Origin": origin} if origin else {}
    answer = visitor.client.post(f"{visitor.root}/new", data={"text": "Hi"}, headers=headers)
    assert answer.status_code == 403
    assert a.texts() == []


def test_no_get_changes_anything(visitor, a):
    memory = a.memories.remember("Use tabs")
    a.memories.remember("Use  tabs.")
    file = a.store / memory.file
    file.write_text(file.read_text() + "By hand.\n")
    before = a.subjects()
    for path in visitor.pages(memory):
        visitor.get(path, text="New", id=memory.id)
    for path in ACTIONS.keys() - PAGES.keys():
        visitor.get(path.format(id=memory.id), 405, text="New", id=memory.id)
    assert a.subjects() == before


def test_looking_makes_no_store(visitor, a):
    for path in PAGES:
        visitor.get(path.format(id="nothing"), 404 if "{id}" in path else 200)
    assert not a.memories._workspace.existing_stores


@pytest.mark.parametrize("path", ["/here/", "/static/page.js", "/here/nothing", "/elsewhere/"])
def test_every_answer_has_the_policy(visitor, path):
    policy = visitor.client.get(f"/{visitor.guard.token}{path}").headers["content-security-policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy


def test_a_huge_form_is_refused(visitor):
    assert "64 KiB" in visitor.post("/new", {"text": "x" * MAX_BODY_BYTES}, 413)


def test_a_button_leads_back_only_within_the_page(visitor, a):
    pin = f"{visitor.root}/memories/{a.memories.remember('Use tabs').id}/pin"
    for referrer, path in ((f"{visitor.root}/?tag=x", "/?tag=x"), ("https://a.example/x", "/")):
        headers = {"Origin": visitor.origin, "Referer": referrer}
        assert visitor.client.post(pin, headers=headers).url == visitor.root + path


def test_a_port_in_use_is_explained(a):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = a.run("ui", "--port", taken.getsockname()[1], status=1)
    assert "Cannot listen on port" in done.stderr and "--port" in done.stderr
