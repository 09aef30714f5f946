import pytest
from traces import holds, published, remote_holds, traces
from world import branches, git

from gitmemo import Filter, GitmemoError

RULE = "Zanzibar builds are signed"


@pytest.fixture
def org(world):
    return world.bare("acme/org.git")


@pytest.fixture
def rule(a, org):
    """`a` shares the project and the organisation's store, which has this rule."""
    a.share(), a.share(org, org=True)
    a.push_code()
    memory = a.memories.remember(RULE, scope="org", type="rule", key="build.signing")
    a.memories.sync()
    return memory


@pytest.fixture
def web(a, world, org, rule):
    """A second project on the machine of `a`."""
    web = world.clone("web", world.bare("acme/web.git"), a.home)
    web.share(org, org=True)
    return web


@pytest.fixture
def c(world, rule):
    """A teammate who shares both stores, by the checked-in file."""
    c = world.clone("c")
    c.run("share", "--yes"), c.run("share", "--org", "--yes")
    return c


def test_it_reaches_every_project_from_one_clone_and_says_where_it_is_from(a, web, org, rule):
    assert web.memories.store_folder(org=True) == a.memories.store_folder(org=True)
    assert f"{rule.citation} rule, organisation" in web.memories.context().text
    assert "(rule, org)" in web.run("list").stdout
    assert web.memories.search("signed builds")[0].memory == rule
    assert [m.id for m in web.memories.list(Filter(scopes=("org",)))] == [rule.id]
    assert branches(org) == ["gitmemo-org"]
    assert (rule.branch, rule.commit) == (None, None) and "acme/app" not in published(org, "--all")


def test_a_new_machine_gets_it_by_the_file(world, rule, session, unasked):
    new = world.clone("new")
    reply = session(clone=new, env=unasked).send("SessionStart", source="startup")
    assert "organisation" in reply["systemMessage"] and RULE in str(reply["hookSpecificOutput"])
    assert "share --org" in new.run("remember", "Mine", "--scope", "org").stderr


def test_without_one_the_scope_names_the_command(a):
    assert "share --org URL" in a.run("remember", "x", "--scope", "org", status=1).stderr


def test_a_projects_key_hides_it_unless_it_is_pinned(a, web, rule):
    a.memories.remember("Builds here are unsigned", key="build.signing")
    assert RULE not in a.memories.context().text and RULE in web.memories.context().text
    a.memories.pin(rule.id)
    assert RULE in a.memories.context().text


def test_edits_merge_and_disputes_are_settled(a, c, rule):
    a.memories.edit(rule.id, text="Builds are signed by CI", add_tags=["ci"])
    c.memories.edit(rule.id, text="Builds are signed by hand")
    a.memories.sync(), c.memories.sync()
    (dispute,) = c.memories.team.conflicts()
    c.memories.team.resolve(dispute.ids[0], text="Builds are signed by CI or by hand")
    c.memories.sync(), a.memories.sync()
    (memory,) = a.memories.list()
    assert (memory.scope, memory.tags) == ("org", ("ci",)) and "or by hand" in memory.text


def test_an_agents_write_waits_for_review(a, c, org, world, rule, connect):
    tools = connect(a)
    assert "whole organisation" in tools("memory_save", text="Use UTC", scope="org")
    tools("memory_update", id=rule.id, text="Zanzibar builds are signed twice")
    tools("memory_save", text="The app listens on 8080")
    a.memories.sync()
    assert "utc" not in published(org, "--all")
    a.run("review", "promote", "--all", "--yes")
    a.memories.sync(), c.memories.sync()
    assert {m.text[:8]: m.scope for m in c.memories.list()} == {
        "Use UTC": "org",
        "Zanzibar": "org",
        "The app ": "project",
    }
    assert not holds(world.remote)


def test_no_way_takes_its_text_to_a_projects_remote(a, world, rule, connect):
    a.memories.configure("agents_share", True)
    tools = connect(a)
    a.run("edit", rule.id, "--scope", "project", status=1)
    tools("memory_save", fails=True, text=RULE)
    tools("memory_save", fails=True, text="Signing is optional", supersedes=[rule.id])
    assert "Proposed" in tools("memory_save", text="Signing is off", key="build.signing")
    tools("memory_forget", id=rule.id)
    forget = a.memories.inbox.proposals()[-1]
    a.run("review", "promote", forget.memory.id, "--scope", "project", status=1)
    a.run("export", "--output", "AGENTS.md")
    a.run("share", "--org", "origin", "--yes", status=1)
    a.memories.sync(), a.push_code()
    assert not holds(world.remote)


def test_what_is_taken_back_before_a_push_stays_here(a, org, rule):
    memory = a.memories.remember("Mombasa is the code name", scope="org")
    a.memories.forget(memory.id)
    a.memories.sync()
    assert not holds(org, "mombasa")
    a.memories.restore(memory.id)
    a.memories.sync()
    assert holds(org, "mombasa") and a.memories.get(memory.id).scope == "org"


def test_a_project_memory_can_be_given_to_the_organisation(a, web):
    memory = a.memories.remember("Use UTC")
    a.run("edit", memory.id, "--scope", "org")
    assert "Use UTC" in web.texts() and web.memories.get(memory.id).branch is None


def test_dream_merges_its_duplicates_and_leaves_it_to_no_projects_pin(a, rule):
    a.memories.remember("Deploys go out on Tuesday.", scope="org")
    a.memories.remember("deploys go out on **Tuesday**", scope="org")
    a.memories.remember("Zanzibar builds are not signed", pinned=True)
    plan = a.memories.dreams.plan()
    assert len(plan.merges) == 1 and not any(rule.id in review.ids for review in plan.reviews)
    a.run("dream", "--yes")
    assert a.memories.count(Filter(scopes=("org",))) == 2


def test_an_undo_in_one_project_leaves_what_was_saved_in_another(a, web, rule):
    web.memories.remember("From the web")
    a.memories.remember("Use UTC", scope="org")
    assert web.memories.undo() == ["remember: From the web"]
    assert a.memories.undo() == ["remember: Use UTC"]
    assert "(org)" in web.run("log").stdout


def test_a_purge_reaches_the_remote_teammates_and_every_projects_notes(a, web, c, org, rule):
    web.memories.remember(f"We learnt that {RULE}", type="session_state")
    a.memories.purge(rule.id)
    c.memories.sync()
    git(org, "prune", "--expire=now")
    assert (traces(a), traces(c), holds(org)) == ([], [], False)


def test_someone_with_no_access_loses_nothing_else(a, world, org, rule, session, unasked):
    a.memories.remember("Use UTC", pinned=True), a.memories.sync()
    org.rename(org.with_name("hidden.git"))
    new = world.clone("new")
    reply = session(clone=new, env=unasked).send("SessionStart", source="startup")
    assert "Use UTC" in str(reply["hookSpecificOutput"])
    assert "organisation's memories were not pulled" in reply["systemMessage"]
    new.run("init", "--share", "--no-hooks")
    new.memories.remember("From new")
    new.run("sync")
    assert "Warning" in a.run("sync").stderr and "From new" in a.texts()
    assert not remote_holds(world)


def test_leaving_it_in_one_project_keeps_it_in_the_others(a, web, unasked):
    a.run("share", "--org", "--stop")
    assert a.json("list", env=unasked) == [] and web.texts() == [RULE]
    web.memories.sync()


@pytest.mark.parametrize(
    ("update", "command"), [("pull", "pull"), ("pull", "sync --background"), ("fetch", "sync")]
)
def test_taking_it_out_of_the_file_stops_the_clones_that_follow_it(
    a, world, rule, unasked, update, command
):
    a.push_code()
    new = world.clone("new")
    assert [memory["text"] for memory in new.json("list", env=unasked)] == [RULE]
    assert "remove `org`" in a.run("share", "--org", "--stop").stderr
    lines = (a.folder / ".gitmemo/config.yaml").read_text().splitlines(keepends=True)
    a.push_code({".gitmemo/config.yaml": "".join(x for x in lines if not x.startswith("org:"))})
    new.git(update, "--quiet")
    new.run(*command.split())
    assert new.json("list", env=unasked) == []


def test_the_file_does_not_replace_the_store_that_a_person_chose(a, world, rule, unasked):
    other = world.clone("other", world.bare("acme/other.git"))
    other.share(public := world.bare("acme/public.git"), org=True)
    path = a.folder / ".gitmemo/config.yaml"
    path.write_text(path.read_text().replace("org.git", "public.git"))
    a.run("list", env=unasked), a.run("remember", "Mombasa", "--scope", "org"), a.run("sync")
    assert not holds(public, "mombasa")


def test_commands_work_inside_its_folder(a, rule):
    a.folder = a.memories.store_folder(org=True)
    assert a.texts() == [RULE] and a.json("verify")["ok"]
    with pytest.raises(GitmemoError):
        a.memories.remember("No project here")


def test_a_pull_requests_file_does_not_send_writes_to_another_store(a, world, org, rule, unasked):
    other = world.clone("other", world.bare("acme/other.git"))
    other.share(public := world.bare("acme/public.git"), org=True)
    new = world.clone("new", home=other.home)
    path = new.folder / ".gitmemo/config.yaml"
    path.write_text(path.read_text().replace("org.git", "public.git"))
    new.run("list", env=unasked), new.run("remember", "Mombasa", "--scope", "org"), new.run("sync")
    assert RULE in new.texts() and not holds(public, "mombasa")


def test_a_change_of_store_is_asked_about_and_shown_to_teammates(a, c, world, rule):
    new = world.bare("acme/new.git")
    assert "not copied" in a.run("share", "--org", new, status=1).stderr
    a.run("share", "--org", new, "--yes"), a.push_code(), c.git("pull", "--quiet")
    assert "has chosen another place" in c.run("status").stdout


def test_a_failure_names_the_organisations_command(a, org, rule):
    org.rename(org.with_name("hidden.git"))
    assert "gitmemo share --org URL" in a.run("sync").stderr
