"""Which project a checkout belongs to."""

import os
import re
from typing import NamedTuple
from zlib import crc32

from gitmemo.errors import InvalidError
from gitmemo.git.checkout import Checkout
from gitmemo.git.process import encode

NO_REMOTE_HOST = "local"


class Project(NamedTuple):
    host: str
    id: str

    @property
    def key(self) -> str:
        """The id with its host, which keeps equal ids on two servers apart."""
        return f"{self.host}/{self.id}"

    @classmethod
    def from_key(cls, key: str) -> "Project":
        host, _, project_id = key.strip().strip("/").lower().partition("/")
        if not key.isprintable() or {"", ".", ".."} & {host, *project_id.split("/")}:
            raise InvalidError(f"{key!r} does not name a project.", "Write it as host/owner/repo.")
        return cls(host, project_id)


def identify(checkout: Checkout) -> Project | None:
    if override := project_override(checkout):
        return Project.from_key(override)
    if checkout.root is None:
        return None
    if url := remote_url(checkout):
        return project_of_url(_without_alias(url, checkout))
    name = os.path.basename(checkout.main_root).lower()
    return Project(NO_REMOTE_HOST, f"{name}-{_short_hash(checkout.main_root)}")


def project_override(checkout: Checkout) -> str | None:
    """An agent's shell inherits its session's project, which another checkout must not take."""
    chosen = os.environ.get("GITMEMO_PROJECT")
    return None if checkout.root and chosen == os.environ.get("GITMEMO_SESSION_PROJECT") else chosen


def remote_url(checkout: Checkout) -> str | None:
    """The URL of the project's remote. It may hold a token: see `without_credentials`."""
    remote = checkout.remote
    return absolute_url(checkout.remotes[remote], checkout.main_root) if remote else None


def absolute_url(url: str, folder: str) -> str:
    is_path = _host_and_path(url)[0] is None and "://" not in url
    return os.path.normpath(os.path.join(folder, os.path.expanduser(url))) if is_path else url


def project_of_url(url: str) -> Project:
    host, path = _host_and_path(url)
    if host is None:
        path = os.path.realpath(path).replace(os.sep, "/")
    path = path.rstrip("/").removesuffix(".git").rstrip("/")
    parts = [part for part in path.lower().split("/") if part not in ("", ".", "..", "~")]
    if host is None:
        return Project(f"local-{_short_hash(path)}", "/".join(parts[-2:]))
    return Project(host.lower(), "/".join(parts).removesuffix(".git") or host.lower())


def without_credentials(text: str) -> str:
    """`text` with no token or password in any URL. An SSH user name is needed, and no secret."""
    if "@" not in text:
        return text
    text = re.sub(r"(?i)\b(https?|ftps?)://[^/\s]*@", r"\1://", text)
    return re.sub(r"(://[^/\s:@]*):[^/\s]*@", r"\1@", text)


def _host_and_path(url: str) -> tuple[str | None, str]:
    scheme, has_scheme, rest = url.partition("://")
    if scheme == "file":
        return None, rest
    if has_scheme:
        authority, _, path = rest.partition("/")
        host = authority.rpartition("@")[2]
        return host if host.endswith("]") else host.rsplit(":", 1)[0], path.partition("?")[0]
    authority, has_colon, path = url.partition(":")
    if not has_colon or "/" in authority or os.path.splitdrive(url)[0]:
        return None, url
    return authority.rpartition("@")[2], path


def _without_alias(url: str, checkout: Checkout) -> str:
    """Expand a shorthand such as `work:repo`. A full URL that is rewritten keeps its identity."""
    host, _ = _host_and_path(url)
    if host is None or "." in host:
        return url
    rewrites = [
        (len(prefix), name[len("url.") : -len(".insteadof")])
        for name, prefix in checkout.settings
        if name.startswith("url.") and name.endswith(".insteadof") and url.startswith(prefix)
    ]
    length, replacement = max(rewrites, default=(0, ""))
    return replacement + url[length:]


def _short_hash(path: str) -> str:
    return f"{crc32(encode(path)):08x}"
