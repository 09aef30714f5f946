"""What `status` says about the stores."""

from gitmemo.checks import Check
from gitmemo.model.text import count
from gitmemo.store.workspace import Workspace


def store_checks(workspace: Workspace, deep: bool) -> list[Check]:
    checks = []
    for store in workspace.refresh():
        active = store.catalog.count(*workspace.recalled_condition())
        checks.append(Check(f"{store.kind} store", "pass", f"{count(active)} in {store.folder}"))
        checks += [Check("file", "warn", problem) for problem in store.catalog.problems().values()]
    return checks
