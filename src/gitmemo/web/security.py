"""The guard decides who may use the page, and what a browser may do with it.

The token is the first part of every path. It is no cookie, because a browser sends a cookie of
127.0.0.1 to every other server on that address too.
"""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# A form may hold the largest file twice, as it was and as edited, and percent-encoded.
MAX_BODY_BYTES = 4 * 1024 * 1024

# Any port passes, so that a forwarded one works. A name that was rebound to loopback does not.
_LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",  # With "no-referrer", our own forms would send no Origin.
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self.token = secrets.token_urlsafe(18)
        # Other users can read a browser's command line, so that gets an address that works once.
        self.ticket: str | None = secrets.token_urlsafe(18)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = self._own_answer(scope) or self._app
        await answer({**scope, "root_path": f"/{self.token}"}, receive, send_with_headers)

    def _own_answer(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        is_reading = scope["method"] in ("GET", "HEAD")
        if not _LOCAL_HOST.fullmatch(host):
            return PlainTextResponse("This page answers only as 127.0.0.1 or localhost.", 403)
        if origin != f"http://{host}" and not (is_reading and origin is None):
            return PlainTextResponse("This page takes requests only from itself.", 403)
        if self.ticket and _starts_with(scope["path"], self.ticket):
            self.ticket = None
            return RedirectResponse(f"/{self.token}/", 303)
        if not _starts_with(scope["path"], self.token):
            return PlainTextResponse("Open the address that `gitmemo ui` printed this time.", 403)
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return PlainTextResponse("That is too large. A memory holds up to 64 KiB.", 413)
        return None


def _starts_with(path: str, secret: str) -> bool:
    first = path.removeprefix("/").partition("/")[0]
    return secrets.compare_digest(first.encode(errors="replace"), secret.encode())
