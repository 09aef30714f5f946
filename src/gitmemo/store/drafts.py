"""A draft is a memory that is not stored yet. It gets its defaults, place and paths here."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from gitmemo.errors import GitmemoError, InvalidError
from gitmemo.git.checkout import Checkout
from gitmemo.model import fields, memory_file, paths, secrets, timestamps
from gitmemo.model.fields import string_list
from gitmemo.model.memory import Memory, new_id, type_of, union
from gitmemo.model.text import one_line
from gitmemo.store.workspace import Workspace

_MAX_NAMES = 50
_DEFAULT_BRANCHES = ("HEAD", "main", "master")


def draft(workspace: Workspace, values: Mapping[str, Any]) -> Memory:
    """A checked new memory, placed in this project, branch and session. Nothing is stored."""
    now = timestamps.now()
    blank = Memory(
        new_id(), "", author=workspace.author.email, source=workspace.source, created=now
    )
    memory = fields.build({name: v for name, v in values.items() if v is not None}, blank)
    if not any(name.lower() == "scope" and value for name, value in values.items()):
        scope = type_of(memory.type).scope or workspace.settings["default_scope"]
        memory = memory._replace(scope=scope)
    return placed(workspace, memory._replace(updated=memory.updated or memory.created))


def placed(workspace: Workspace, memory: Memory) -> Memory:
    """With the project, branch or session that its scope ties it to."""
    workspace.store_for(memory.scope)
    is_tied = memory.scope in ("personal", "session") and workspace.project
    memory = memory._replace(
        project=workspace.project.key if is_tied and workspace.project else None,
        session=memory.session or (workspace.session if memory.scope == "session" else None),
    )
    if memory.scope == "branch" and not (memory.branch or workspace.branch):
        raise GitmemoError("HEAD is detached, so there is no branch scope.", "Switch to a branch.")
    if memory.scope == "session" and not memory.session:
        raise GitmemoError("There is no agent session here.", "Set GITMEMO_SESSION to name one.")
    if memory.scope == "branch" and not memory.branch:
        memory = memory._replace(branch=workspace.branch)
    fields.check_complete(memory)
    return memory


def screened(memory: Memory, allow_secret: bool) -> Memory:
    """Refuse a secret before a store is made for it, or mark it as a false alarm."""
    content = memory_file.render(memory).decode()
    if allow_secret:
        allowed = union(memory.allowed_secrets, secrets.fingerprints(content))
        return memory._replace(allowed_secrets=allowed)
    secrets.refuse(content, memory.allowed_secrets)
    return memory


def check_type(workspace: Workspace, memory: Memory) -> None:
    types = (workspace.project_store or workspace.personal_store).settings.all_types
    if memory.type not in types:
        raise InvalidError(
            f"There is no type '{one_line(memory.type)}'. The types are {', '.join(types)}.",
            "Add your own with `gitmemo config types`.",
        )


def with_named_files(workspace: Workspace, values: Mapping[str, Any]) -> Mapping[str, Any]:
    """A new memory's fields, with the checkout's files that its text names added to `paths`."""
    text, checkout = values.get("text"), workspace.checkout
    is_of_code = checkout.root and not workspace.is_inside_store and values.get("scope") != "global"
    if not is_of_code or not isinstance(text, str):
        return values
    given = [_from_root(checkout, path) for path in string_list(values.get("paths"))]
    named = [file for file in _named_files(checkout, text) if not paths.matching(given, [file])]
    return {**values, "paths": given + named} if given or named else values


def files_in_play(checkout: Checkout, prompt: str, files: Sequence[str]) -> list[str]:
    """The files given and those that the prompt names. With neither, those being worked on."""
    if not prompt and not files:
        return _changed_files(checkout)
    named = paths.file_names(prompt)[:_MAX_NAMES]
    given = [*files, *filter(os.path.isabs, named)]
    return list(
        dict.fromkeys([*map(checkout.relative, given), *(n.removeprefix("./") for n in named)])
    )


def _changed_files(checkout: Checkout) -> list[str]:
    """What differs from HEAD, and then what this branch has changed."""
    if checkout.root is None:
        return []
    status = checkout.git.ask(
        "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"
    )
    files = [record[3:] for record in (status or "").split("\0")]
    remote = checkout.remote
    candidates = [f"refs/remotes/{remote}/{name}" for name in _DEFAULT_BRANCHES if remote]
    candidates += [f"refs/heads/{name}" for name in _DEFAULT_BRANCHES]
    existing = (checkout.git.ask("for-each-ref", "--format=%(refname)", *candidates) or "").split()
    if default := next((ref for ref in candidates if ref in existing), None):
        options = ("--name-only", "-z", "--no-renames", "--no-relative", f"{default}...HEAD", "--")
        files += (checkout.git.ask("diff", *options) or "").split("\0")
    return list(dict.fromkeys(filter(None, files)))


def _from_root(checkout: Checkout, path: str) -> str:
    """A real file or folder is named from the root. Anything else is a pattern, and stays."""
    if path == "/" or not os.path.lexists(os.path.join(checkout.folder, path)):
        return path
    relative = checkout.relative(path)
    return path if relative.split("/")[0] in (".", "..") else relative + "/" * path.endswith("/")


def _named_files(checkout: Checkout, text: str) -> list[str]:
    found, partial = [], []
    for name in paths.file_names(text)[:_MAX_NAMES]:
        relative = checkout.relative(name)
        if relative.split("/")[0] in ("..", ".", ".git"):
            continue
        place = os.path.join(checkout.root or "", relative)
        if os.path.isfile(place) or (name.endswith("/") and os.path.isdir(place)):
            found.append(relative + "/" * name.endswith("/"))
        elif not os.path.isabs(name):
            partial.append(name)
    return list(dict.fromkeys(found + _ending_in(checkout, partial)))


def _ending_in(checkout: Checkout, names: Collection[str]) -> list[str]:
    """For each name, the tracked file that ends in it, if there is just one."""
    if not names:
        return []
    patterns = (f":(top)*/{name.replace('[', '?')}" for name in names)
    globbing = {"GIT_LITERAL_PATHSPECS": "0"}
    listing = checkout.git.start("ls-files", "-z", "--full-name", "--", *patterns, env=globbing)
    files = set(listing.communicate()[0].decode(errors="replace").split("\0"))
    candidates = ([file for file in files if file.endswith(f"/{name}")] for name in names)
    return [matches[0] for matches in candidates if len(matches) == 1]
