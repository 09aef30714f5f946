import pytest


@pytest.fixture
def note(a):
    """Written on the branch `work`, before its first commit."""
    a.git("switch", "--quiet", "--create", "work")
    return a.memories.remember("On the branch", scope="branch", key="api.version")


def work(a):
    a.commit({"one.py": "1\n"}), a.commit({"two.py": "2\n"})


def land(a, how):
    a.git("switch", "--quiet", "main")
    if how != "--ff-only":
        a.commit({"README.md": "Meanwhile.\n"})
    if how == "rebase":
        a.git("cherry-pick", "main..work")
    else:
        a.git("merge", how, "work", "--no-edit")
        a.commit({"README.md": "Later.\n"} if how != "--squash" else {})
    a.git("push", "--quiet", "origin", "main")


def scope_of(clone, memory):
    clone.memories.team.session_started()
    return clone.memories.get(memory.id).scope


@pytest.mark.parametrize("is_deleted", [False, True])
@pytest.mark.parametrize("how", ["--ff-only", "--no-ff", "--squash", "rebase"])
def test_a_branch_that_landed_promotes_its_memories(a, note, how, is_deleted):
    work(a)
    land(a, how)
    if is_deleted:
        a.git("branch", "-D", "work")
    assert scope_of(a, note) == "project"


def test_a_branch_with_no_commits_of_its_own_does_not(a, note):
    a.git("switch", "--quiet", "main")
    a.commit({"other.py": ""})
    a.git("push", "--quiet", "origin", "main")
    assert scope_of(a, note) == "branch"
    a.git("switch", "--quiet", "work")
    a.git("merge", "main")
    assert scope_of(a, note) == "branch"
    a.git("switch", "--quiet", "main")
    a.git("branch", "-D", "work")
    assert scope_of(a, note) == "branch"


def test_nor_does_one_that_is_merged_only_locally_or_only_in_part(a, note):
    work(a)
    a.git("push", "--quiet", "origin", "work~1:main")
    assert scope_of(a, note) == "branch"
    a.git("branch", "--force", "main", "work")
    assert scope_of(a, note) == "branch"


def test_a_reused_name_does_not_count_as_landed(a, b, note):
    work(a)
    a.git("push", "--quiet", "origin", "work")
    land(a, "--no-ff")
    a.git("switch", "--quiet", "--force-create", "work")
    a.commit({"three.py": "3\n"})
    second = a.memories.remember("On its namesake", scope="branch")
    a.share(), b.share()
    b.git("fetch")
    assert (scope_of(b, note), scope_of(b, second)) == ("project", "branch")


def test_a_teammates_sync_promotes_and_a_clashing_key_is_a_dispute(a, b, note):
    b.memories.remember("On main", key="api.version")
    twin = b.memories.remember("Said twice")
    a.memories.remember("Said twice", scope="branch", pinned=True)
    work(a)
    a.git("push", "--quiet", "origin", "work")
    a.share(), b.share()
    land(a, "--no-ff")
    b.git("fetch")
    b.memories.sync()
    assert b.texts() == ["On main", "On the branch", "Said twice"]
    assert b.memories.get(twin.id).pinned
    assert [dispute.kind for dispute in b.memories.team.conflicts()] == ["key"]
    a.memories.sync()
    assert a.texts() == b.texts()


def test_commits_that_it_only_started_from_are_not_its_own(a):
    a.commit({"unpushed.py": "1\n"})
    a.git("switch", "--quiet", "--create", "work")
    memory = a.memories.remember("On the branch", scope="branch")
    assert scope_of(a, memory) == "branch"
    a.git("push", "--quiet", "origin", "main")
    assert scope_of(a, memory) == "branch"


FEATURE = "".join(f"def step_{n}(order):\n    return charge(order, {n})\n" for n in range(6))


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_squash_that_was_edited_on_the_way_has_landed(a, note, is_deleted):
    a.commit({"pay.py": FEATURE})
    a.git("switch", "--quiet", "main")
    a.commit({"pay.py": "# Reviewed.\n" + FEATURE.replace("order, 5", "order, 50")})
    a.git("push", "--quiet", "origin", "main")
    if is_deleted:
        a.git("branch", "-D", "work")
    assert scope_of(a, note) == "project"


@pytest.mark.parametrize("landed", [FEATURE, "def other(cart):\n    return cart\n"])
def test_the_squash_of_a_branch_beneath_or_of_other_work_is_not_its_own(a, note, landed):
    a.commit({"pay.py": FEATURE})
    a.commit({"pay.py": FEATURE + "REFUND_DAYS = 30\n"})
    a.git("switch", "--quiet", "main")
    a.commit({"pay.py": landed})
    a.git("push", "--quiet", "origin", "main")
    a.git("branch", "-D", "work")
    assert scope_of(a, note) == "branch"


def test_a_rival_edit_of_the_same_line_is_no_squash(a):
    line = 'timeout_seconds = int(os.environ.get("HTTP_TIMEOUT", 10))\n'
    a.commit({"settings.py": line})
    a.git("switch", "--quiet", "--create", "work")
    a.commit({"settings.py": line.replace("10", "60")})
    memory = a.memories.remember("The timeout is a minute", scope="branch")
    a.git("switch", "--quiet", "main")
    a.commit({"settings.py": line.replace("10", "5")})
    a.git("push", "--quiet", "origin", "main")
    assert scope_of(a, memory) == "branch"
