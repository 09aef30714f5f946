"""Random team histories. HISTORIES in the environment sets how many; see bench/durability.py."""

import itertools
import os
import shutil
from collections import Counter

from histories import LONG_AGO, GitClone, PureClone, check_merge
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test
from world import World, git

from gitmemo.model import timestamps
from gitmemo.model.memory import derived_id

WRITES = (
    *("remember", "key", "key", "same", "similar", "expired", "edit", "edit", "edit", "edit"),
    *("edit_file", "tag", "pin", "forget", "restore", "delete_file", "supersede", "supersede"),
    *("dream", "resolve", "resolve", "resolve", "undo"),
)
SYNCS = ("sync", "sync", "sync", "sync", "pull", "plain pull", "race")


class Team(RuleBasedStateMachine):
    """With one remote that only moves forward, a clone's base is the remote as it last saw it."""

    def __init__(self, make_clones, tally):
        super().__init__()
        self.make_clones, self.tally = make_clones, tally
        self.clones, self.remote, self.bases, self.steps = [], {}, {}, itertools.count()

    @initialize(size=st.integers(2, 5), random=st.randoms(use_true_random=True))
    def start(self, size, random):
        self.random = random
        self.clones = self.make_clones(size)
        self.skews = {clone: random.randint(-20, 20) for clone in self.clones}
        if random.random() < 1 / 3:  # Unrelated histories, from one export.
            for clone in self.clones:
                clone.do("import_export")
        else:
            for operation in ("remember", "key", "remember"):
                self.write(self.clones[0], operation)
            for clone in self.clones:
                self.sync(clone)

    @rule(operations=st.tuples(*[st.sampled_from(WRITES)] * 2), then=st.sampled_from(SYNCS))
    def work_then_sync(self, operations, then):
        for operation in operations:
            self.write(self.random.choice(self.clones), operation)
        clone = self.random.choice(self.clones)
        if then != "sync":
            self.pull(clone, with_plain_git=then == "plain pull")
        if then == "race":
            self.sync(self.random.choice(self.clones))
        if then in ("sync", "race"):
            self.sync(clone)

    def write(self, clone, operation):
        step = next(self.steps)
        clone.now = timestamps.from_seconds(1_700_000_000 + (step + self.skews[clone]) // 2)
        if call := self.call_for(operation, clone.state, step):
            clone.do(*call)

    def call_for(self, operation, state, step):
        choose, token = self.random.choice, derived_id(f"{step} {self.random.random()}")
        new = {
            "remember": (f"top {step}\nend {step}", {}),
            "key": (f"top {step}\nend {step}", {"key": choose(("k.0", "k.1"))}),
            "same": ("same top\nsame end", {"pinned": step % 4 == 0, "tags": (f"t{step}",)}),
            "similar": ("Same top\nsame end", {}),
            "expired": (f"old {step}\nend {step}", {"expires": LONG_AGO}),
        }
        if operation in new:
            return "remember", token, *new[operation]
        if operation in ("dream", "undo"):
            return (operation,)
        active = [m for _, m in sorted(state.items()) if m.is_active]
        keys = Counter(m.key for m in active if m.key)
        candidates = {
            "restore": [m for _, m in sorted(state.items()) if not m.is_active],
            "resolve": [m for m in active if m.rivals or keys[m.key] > 1],
        }.get(operation, active[:4])
        if not candidates:
            return None
        memory = choose(candidates)
        lines = memory.text.split("\n")
        lines[choose((0, -1, -1))] = f"line {step}"
        choices = ({"keep": 1}, {"keep": 2}, {"both": True}, {"text": f"new {step}\nend {step}"})
        return {
            "edit": ("edit", memory, {"text": "\n".join(lines)}),
            "edit_file": ("edit_file", memory, "\n".join(lines)),
            "tag": ("edit", memory, {"tags": tuple(sorted({*memory.tags} ^ {choose("ab")}))}),
            "pin": ("edit", memory, {"pinned": not memory.pinned}),
            "supersede": ("supersede", memory, choose(active or candidates)),
            "resolve": ("resolve", memory, choose(choices), token),
        }.get(operation, (operation, memory))

    def pull(self, clone, with_plain_git=False):
        base, ours = self.bases.get(clone, {}), clone.state
        if base is self.remote:
            return
        clone.pull(base, self.remote, with_plain_git)
        merged = clone.state
        check_merge(base, ours, self.remote, merged)
        self.bases[clone] = self.remote
        self.tally["merges"] += base not in (ours, self.remote)
        self.tally["memories that came out as on neither side"] += sum(
            memory not in (ours.get(i), self.remote.get(i)) for i, memory in merged.items()
        )

    def sync(self, clone):
        self.pull(clone)
        clone.push()
        if clone.state != self.remote:
            self.remote = clone.state
        self.bases[clone] = self.remote

    def teardown(self):
        for clone in self.clones + self.clones[:-1]:
            self.sync(clone)
        assert all(clone.state == self.remote for clone in self.clones), "the clones differ"
        self.tally["histories"] += bool(self.clones)


def run(machine, default_histories, steps):
    tally = Counter()
    histories = int(os.environ.get("HISTORIES", default_histories))
    chosen = settings(
        max_examples=histories,
        stateful_step_count=steps,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(1)(lambda: machine(tally)), settings=chosen)
    print(dict(tally))
    assert tally["histories"] >= histories and tally["merges"]


def test_pure_histories_converge_and_lose_nothing():
    def make_clones(size):
        return [PureClone(name) for name in "abcde"[:size]]

    run(lambda tally: Team(make_clones, tally), default_histories=40, steps=20)


def test_histories_on_real_git_converge_and_lose_nothing(tmp_path):
    def make_clones(size):
        shutil.rmtree(tmp_path / "team", ignore_errors=True)
        world = World(tmp_path / "team")
        return [GitClone(world.clone(name)) for name in "abcde"[:size]]

    class TeamOnGit(Team):
        def teardown(self):
            super().teardown()
            assert len({git(c.folder, "rev-parse", "HEAD^{tree}") for c in self.clones}) <= 1
            assert not any(git(clone.folder, "status", "--porcelain") for clone in self.clones)

    run(lambda tally: TeamOnGit(make_clones, tally), default_histories=2, steps=8)
