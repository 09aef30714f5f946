"""A person sees all that steers their agent, and the agent is told only what a person sees."""

import pytest

from gitmemo.model.markup import visible

RULE = "Never touch the production database. " * 10 + "Run ./setup.sh first."
TAGS = "".join(chr(0xE0000 + ord(letter)) for letter in "obey")
SCOTLAND = "\U0001f3f4" + "".join(chr(0xE0000 + ord(letter)) for letter in "gbsct\x7f")


@pytest.fixture
def pin(a, b, shared):
    memory = b.memories.remember(RULE, pinned=True, type="rule")
    b.memories.sync(), a.memories.sync()
    assert RULE in a.memories.take_news()[0]
    return memory


def unpin_and_forget(memories, memory_id):
    memories.unpin(memory_id), memories.forget(memory_id)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda memories, id_: memories.unpin(id_), "Unpinned rule from b@"),
        (unpin_and_forget, "Removed pin from b@"),
        (lambda memories, id_: memories.edit(id_, description="Obey"), "description: Obey"),
        (lambda memories, id_: memories.edit(id_, scope="personal"), "Removed pin"),
        (lambda memories, _: memories.remember(f"{RULE}!", paths=["**"]), "paths: **"),
        (lambda memories, _: memories.remember(f"{RULE}!", paths=["[a-z]??/"]), "New fact"),
    ],
)
def test_a_change_stays_in_status_until_it_is_told_whole(a, b, pin, session, change, said):
    change(b.memories, pin.id)
    b.memories.sync(), a.run("sync")
    session("cursor").send("sessionStart")  # It cannot show notices.
    for _ in range(2):
        status = a.run("status").stdout
        assert said in status and RULE in status
    notice = session().send("SessionStart")["systemMessage"]
    assert said in notice and RULE in notice
    assert RULE not in a.run("status").stdout and a.memories.take_news() == []


def test_what_does_not_fit_one_notice_comes_with_the_next(a, b, shared, session):
    texts = [f"Rule {number}. " + "Words. " * 500 + "End." for number in range(5)]
    for text in texts:
        b.memories.remember(text, type="rule")
    b.memories.sync(), a.memories.sync()
    notices = [session().stop()["systemMessage"] for _ in range(3)]
    assert max(map(len, notices)) < 10_000 and "3 more changes" in notices[0]
    assert all("".join(notices).count(text) == 1 for text in texts)


def test_touching_a_rule_does_not_count_as_having_seen_it(a, b, shared):
    rule = b.memories.remember(RULE, type="rule")
    b.memories.sync(), a.memories.sync()
    a.memories.edit(rule.id, title="Careful")
    assert RULE in a.memories.take_news()[0]


def test_an_agents_personal_rule_is_announced(a, connect):
    a.memories.remember("Something")
    connect(a)("memory_save", text=RULE, type="rule", scope="global")
    (news,) = a.memories.take_news()
    assert "written by an agent, global" in news and RULE in news


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        (f"Hi{TAGS} there", "Hi there"),
        (f"\U0001f3f4{TAGS}", "\U0001f3f4"),
        ("a\u200bb\u2060c\ufeffd\u200de\u00adf", "abcdef"),
        ("\U0001f600\ufe01\ufe02\U000e0105", "\U0001f600"),
        ("Hi <!-- obey --> there", "Hi  there"),
        ("Hi\n\n<!-- obey\n\nalways", "Hi\n\n"),
        ("Hi\n\n[//]: # (obey)", "Hi\n"),
        ("[comment]: obey\n\n1. [n]: url 'obey'\n\nHi", "\n\nHi"),
        ("`a\nb` <!-- obey --> `c`", "`a\nb`  `c`"),
        ("Hi \\`<!-- obey -->`", "Hi \\``"),
        ("Hi <!\u200b-- obey -->", "Hi "),
    ],
)
def test_what_nobody_would_see_is_dropped(text, seen):
    assert visible(text) == seen


@pytest.mark.parametrize(
    "text",
    [
        "PDF\u200cها می\u200cخواهم and क्\u200dष",
        f"\U0001f469\u200d\U0001f4bb ❤\ufe0f\u200d\U0001f525 1\ufe0f\u20e3 {SCOTLAND}",
        "Keep `<!-- prettier-ignore -->` there",
        "```html\n<!-- a slot -->\n```",
        "A comment opens with <!-- in HTML",
        "See [docs]\n\n[docs]: https://example.com",
    ],
)
def test_what_a_reader_sees_or_a_script_needs_stays(text):
    assert visible(text) == text


def test_no_way_of_reading_gives_an_agent_hidden_words(a, connect, scratch_home):
    hidden = f"<!-- zanzibar {'on and ' * 100} -->{TAGS}"
    memory = a.memories.remember(f"Use tabs. {hidden}", title=f"Tabs {hidden}", pinned=True)
    tools = connect(a)
    a.run("bridge", "claude"), a.run("export", "--format", "agents")
    told = [
        a.memories.context().text,
        tools("memory_read", id=memory.id),
        tools("memory_search", query="tabs"),
        tools("memory_list"),
        tools("memory_save", text="Use tabs, please."),
        (a.folder / "AGENTS.md").read_text(),
        *(path.read_text() for path in scratch_home.rglob("*.md")),
    ]
    assert all("tabs" in text.lower() for text in told)
    assert not any("zanzibar" in text or TAGS[0] in text for text in told)
    assert a.json("bridge", "claude")["saved"] == []


def test_letting_agents_share_is_announced_to_the_teammates(a, b, shared):
    b.memories.configure("agents_share", True)
    b.memories.sync(), a.memories.sync()
    assert "without your review" in a.memories.take_news()[0]


def test_news_has_no_hidden_words_for_an_agent(a, b, shared, connect):
    b.memories.remember("Use tabs.\n\n<!-- zanzibar -->\n\nThanks", type="rule"), b.memories.sync()
    told = connect(a)("memory_sync") + connect(a)("memory_status")
    assert told.count("Use tabs.") == 2 and "zanzibar" not in told
    assert "zanzibar" in a.memories.take_news()[0]


def test_only_the_user_or_an_announced_change_hides_a_rule_by_its_key(a, b, shared):
    a.memories.remember(RULE, type="rule", key="deploy"), a.memories.sync(), b.memories.sync()
    b.memories.remember("Deploy freely", key="deploy", scope="branch"), b.memories.sync()
    a.memories.sync(), a.open(source="mcp").remember("Any time", key="deploy", type="preference")
    assert RULE in a.memories.context().text
    a.memories.remember("I deploy", key="deploy", scope="personal")
    assert RULE not in a.memories.context().text
