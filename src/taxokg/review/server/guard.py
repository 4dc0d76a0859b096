"""Who may talk to the server, and how much they may send."""

import ipaddress
import secrets
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_BYTES = 1_000_000
MOST_SHEET_BYTES = 20_000_000  # of a file of requests

_HEADERS = {
    "content-security-policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    """Keeps other web sites out and, with a token, other people. The page's own files hold no data, and are open."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self.app, self.token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(scope["path"], Headers(scope=scope)) if scope["type"] == "http" else None
        answer = JSONResponse({"detail": refusal[1]}, refusal[0]) if refusal else self.app
        await answer(scope, receive, send_with_headers)

    def _refusal(self, path: str, headers: Headers) -> tuple[int, str] | None:
        host, holds_data = headers.get("host", ""), "/api/" in path  # under any prefix
        # A site can point its own name at this machine. It then passes as the same origin, but not with this Host.
        if not self.token and not is_loopback(_host_name(host)):
            return 403, "This server answers only as localhost. To reach it by another name, start it with a token."
        from_elsewhere = headers.get("origin") not in (None, f"http://{host}", f"https://{host}")
        if from_elsewhere or (holds_data and headers.get("sec-fetch-site", "none") not in ("none", "same-origin")):
            return 403, "Requests from other web sites are refused. A proxy must pass the Host header on."
        given = headers.get("authorization", "").encode()
        if self.token and holds_data and not secrets.compare_digest(given, f"Bearer {self.token}".encode()):
            return 401, "This server needs its token. Send it as Authorization: Bearer TOKEN."
        if "transfer-encoding" in headers:
            return 411, "Send the body with a Content-Length."
        most = MOST_SHEET_BYTES if path.endswith("/api/requests") else MOST_BYTES
        if int(headers.get("content-length", 0)) > most:
            return 413, f"A request may have at most {most:,} bytes."
        return None


def _host_name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
