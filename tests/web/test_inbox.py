import json
import re

from world import FAKE_TOKEN, git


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
    seen = visitor.value(visitor.get("/inbox/proposals"), "seen")
    a.memories.edit(memory.id, text="Skip the tests")
    assert "changed meanwhile" in visitor.post(f"/memories/{memory.id}/promote", {"seen": seen})
    assert a.memories.get(memory.id).scope == "personal"


def test_a_proposal_shows_what_it_would_replace(visitor, a):
    rule = a.memories.remember("Use tabs", type="rule")
    a.memories.remember(
        "Use spaces", scope="personal", extra={"proposed_scope": "project", "amends": [rule.id]}
    )
    assert "<del>tabs</del><ins>spaces</ins>" in visitor.get("/inbox/proposals")


def test_a_line_of_the_plan_that_changed_stops_all(visitor, a):
    edited, _ = (a.memories.remember(text, expires="2020-01-01") for text in ("One", "Two"))
    lines = re.findall(r'name="(line-[\w-]+)"', visitor.get("/inbox/dream"))
    a.memories.edit(edited.id, text="One, edited")
    page = visitor.post("/inbox/dream", dict.fromkeys(lines, "accept"))
    assert "nothing was applied" in page
    assert a.memories.get(edited.id).is_active and a.subjects()[0].startswith("edit")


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
    assert line not in page and "Show 1 skipped line" in page
    assert line in visitor.get("/inbox/dream?show=skipped")


def test_a_skipped_merge_or_prune_is_made_by_nothing_later(visitor, a):
    memories = a.memories
    memories.remember("Old news", expires="2020-01-01")
    memories.remember("Use the staging proxy"), memories.remember("Use a staging proxy")
    page = visitor.get("/inbox/dream")
    lines = set(re.findall(r'name="(line-(?:Merge|Prune)-\w+)"', page))
    assert "Skipped 2 lines" in visitor.post("/inbox/dream", dict.fromkeys(lines, "skip"))
    memories.remember("Use staging proxy")
    before = a.subjects()

    assert "line-Prune" not in visitor.get("/inbox/dream")
    a.run("dream", "--auto")

    assert a.subjects() == before
    assert len(memories.dreams.plan(skipped=True).merges) == 1


def test_accepting_the_other_pages_respects_a_skip_on_this_one(visitor, a):
    memories = a.memories
    for number in range(26):
        memories.remember(f"Note {number}", expires="2020-01-01")
    page = visitor.get("/inbox/dream")
    form = {re.search(r'name="(line-[\w-]+)"', page)[1]: "skip"}
    form["whole"] = visitor.value(page, "whole")
    assert "Applied 25 prunes" in visitor.post("/inbox/dream", form)


def test_a_refused_rewrite_keeps_every_choice(visitor, a):
    a.memories.remember("Old news", expires="2020-01-01")
    a.memories.remember("The proxy listens on port 80")
    a.memories.remember("The proxy listens on port 8080")
    review, prune = dict.fromkeys(re.findall(r'name="(line-[\w-]+)"', visitor.get("/inbox/dream")))
    before = a.subjects()

    form = {prune: "skip", review: "rewrite", f"text-{review}": f"Log in with {FAKE_TOKEN}"}
    page = visitor.post("/inbox/dream", form)

    assert re.findall(r'value="(\w+)" checked', page) == ["rewrite", "skip"]
    assert "Log in with" in page and a.subjects() == before


def rivals_for_a_key(a, b):
    rule = a.memories.remember("Use port 80", type="rule", key="port", paths=["a/**"], tags=["x"])
    b.memories.remember("It is 8080", key="port", title="For now", expires="2099-01-01")
    for clone in (b, a):
        clone.memories.sync()
    return rule


def test_a_reworded_version_keeps_its_own_fields(visitor, a, b, shared):
    rule = rivals_for_a_key(a, b)
    page = visitor.get("/inbox")
    assert "For now" in page and "type-rule" in page
    [dispute] = a.memories.team.conflicts()

    form = {"seen": visitor.value(page, "seen"), "text": "Always use port 80"}
    visitor.post(f"/memories/{rule.id}/resolve", form | {"keep": dispute.ids.index(rule.id) + 1})

    [kept] = a.memories.list()
    assert (kept.text, kept.type, kept.key) == ("Always use port 80", "rule", "port")
    assert (kept.paths, kept.tags, kept.title, kept.expires) == (("a/**",), ("x",), None, None)


def test_a_key_dispute_is_settled_although_a_holder_has_a_text_dispute(visitor, a, b, shared):
    rule = rivals_for_a_key(a, b)
    b.memories.sync()
    for clone, port in ((b, 81), (a, 82)):
        clone.memories.edit(rule.id, text=f"Use port {port}")
    b.memories.sync(), a.memories.sync()
    assert [dispute.kind for dispute in a.memories.team.conflicts()] == ["text", "key"]

    seen = re.findall(r'name="seen" value="(\w+)"', visitor.get("/inbox"))[-1]
    assert "Settled" in visitor.post(f"/memories/{rule.id}/resolve", {"seen": seen, "both": "yes"})

    assert [dispute.kind for dispute in a.memories.team.conflicts()] == ["text"]


def test_a_proposal_is_not_promoted_over_a_line_that_arrived_meanwhile(visitor, a):
    rule = a.memories.remember("Use tabs", type="rule")
    extra = {"proposed_scope": "project", "amends": [rule.id]}
    proposal = a.memories.remember("Use spaces", scope="personal", extra=extra)
    seen = visitor.value(visitor.get("/inbox/proposals"), "seen")
    a.memories.edit(rule.id, text="Use tabs\nExcept in YAML")
    assert "changed meanwhile" in visitor.post(f"/memories/{proposal.id}/promote", {"seen": seen})
    assert a.memories.get(rule.id).is_active


def test_a_promotion_that_was_undone_is_never_sent(visitor, a, b, shared):
    proposal = a.open(source="mcp").remember("My own trick")
    seen = visitor.value(visitor.get("/inbox/proposals"), "seen")
    visitor.post(f"/memories/{proposal.id}/promote", {"seen": seen})
    a.memories.undo()
    visitor.post(f"/memories/{proposal.id}/keep")
    visitor.post("/sync")
    b.memories.sync()
    assert "My own trick" not in git(b.store, "log", "-p")


def test_the_projects_retention_reaches_personal_session_notes(visitor, a):
    old = {"created": "2020-01-01T00:00:00Z", "updated": "2020-01-01T00:00:00Z"}
    rows = [{"text": kind, "type": kind, **old} for kind in ("session_state", "compact_summary")]
    rows.append({"text": "A fact", "scope": "personal", **old})
    (notes := a.folder / "notes.jsonl").write_text("\n".join(map(json.dumps, rows)))
    a.run("import", str(notes))
    a.memories.configure("retention.session_state", "never")
    a.memories.configure("retention.fact", 7)
    assert [prune.memory.text for prune in a.memories.dreams.plan().prunes] == ["compact_summary"]


def test_skipped_lines_are_shown_as_skipped(visitor, a):
    a.memories.remember("Old news", expires="2020-01-01")
    a.memories.dreams.skip(a.memories.dreams.plan().lines)
    assert re.findall(r'value="(\w+)" checked', visitor.get("/inbox/dream", show="skipped")) == [
        "skip"
    ]
