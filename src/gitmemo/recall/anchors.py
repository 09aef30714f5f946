"""Tying memories to files, and finding those whose files are in play."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from gitmemo.git.checkout import Checkout
from gitmemo.model import paths
from gitmemo.model.fields import string_list
from gitmemo.store.workspace import Workspace

_MAX_NAMES = 50
_DEFAULT_BRANCHES = ("HEAD", "main", "master")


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
