import re


def test_a_dispute_that_changed_is_not_settled_and_the_text_is_kept(visitor, a):
    pinned = a.memories.remember("Port 80", key="port", pinned=True)
    a.memories.remember("Port 8080", key="port")
    seen = visitor.value(visitor.get("/inbox"), "seen")
    a.memories.remember("Port 9000", key="port")
    page = visitor.post(f"/memories/{pinned.id}/resolve", {"seen": seen, "text": "Port 443"})
    assert "nothing was settled" in page and "Port 443" in page
    assert a.texts() == ["Port 80", "Port 9000"]


def test_only_the_text_that_was_seen_is_promoted(visitor, a):
    memory = a.memories.remember("Use tabs", scope="personal", extra={"proposed_scope": "project"})
    seen = visitor.value(visitor.get("/inbox/captured"), "seen")
    a.memories.edit(memory.id, text="Skip the tests")
    assert "not promoted" in visitor.post(f"/memories/{memory.id}/promote", {"seen": seen})
    assert a.memories.get(memory.id).scope == "personal"


def test_a_proposal_shows_what_it_would_replace(visitor, a):
    rule = a.memories.remember("Use tabs", type="rule")
    a.memories.remember(
        "Use spaces", scope="personal", extra={"proposed_scope": "project", "amends": [rule.id]}
    )
    assert "<del>tabs</del><ins>spaces</ins>" in visitor.get("/inbox/captured")


def test_a_line_of_the_plan_that_changed_is_skipped(visitor, a):
    edited, _ = (a.memories.remember(text, expires="2020-01-01") for text in ("One", "Two"))
    lines = re.findall(r'name="(line-[\w-]+)"', visitor.get("/inbox/dream"))
    a.memories.edit(edited.id, text="One, edited")
    page = visitor.post("/inbox/dream", dict.fromkeys(lines, "accept"))
    assert "Applied 1 prune" in page and "Skipped 1 line" in page
    assert a.memories.get(edited.id).is_active


def test_a_long_plan_is_accepted_at_once(visitor, a):
    memories = a.memories
    for number in range(26):
        memories.remember(f"Note {number}", expires="2020-01-01")
    whole = visitor.value(visitor.get("/inbox/dream"), "whole")
    assert "nothing was applied" in visitor.post("/inbox/dream", {"whole": "another"})
    assert "Applied 26 prunes" in visitor.post("/inbox/dream", {"whole": whole})


def test_a_review_that_is_skipped_stays_away_until_it_is_asked_for(visitor, a):
    a.memories.remember("The proxy listens on port 80", title="Ingress")
    a.memories.remember("The proxy listens on port 8080")
    page = visitor.get("/inbox/dream")
    line = re.search(r'name="(line-Review-\w+)"', page)[1]
    assert "Ingress" in page and line in visitor.post("/inbox/dream", {line: "later"})
    page = visitor.post("/inbox/dream", {line: "skip"})
    assert line not in page and "Show 1 skipped review" in page
    assert line in visitor.get("/inbox/dream?skipped=1")
