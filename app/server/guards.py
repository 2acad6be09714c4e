"""Who may talk to the server, and what a browser may do with its replies."""

import secrets
from base64 import b64decode
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.server.refusals import refuse
from core.settings import is_loopback

# Gradio needs inline and evaluated scripts, so the policy's job is to keep requests on this origin.
CONTENT_POLICY = "; ".join(
    (
        "default-src 'self'",
        "script-src 'self' 'unsafe-inline' 'unsafe-eval'",
        "style-src 'self' 'unsafe-inline'",
        "img-src 'self' blob: data:",
        "object-src 'none'",
        "base-uri 'self'",
        "form-action 'self'",
        "frame-ancestors 'none'",
    )
)
REPLY_HEADERS = {
    "Content-Security-Policy": CONTENT_POLICY,
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Guard:
    """Middleware in front of every route, Gradio's included.

    Attributes:
        local: the server listens on loopback, so a request for any other name has been misdirected,
            as by DNS rebinding. Elsewhere its names are unknown, and the password keeps others out.
        accepted: the password and what stands in for it; empty when there is no password.
    """

    app: ASGIApp
    local: bool
    accepted: tuple[str, ...] = field(repr=False)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(REPLY_HEADERS)
                # The browser's disk cache would keep pages of a document after it is removed.
                is_data = scope["path"].startswith("/api/")
                headers.setdefault("Cache-Control", "no-store" if is_data else "no-cache")
            await send(message)

        refusal = None if scope["type"] == "lifespan" else self._refusal(Headers(scope=scope))
        await (refusal or self.app)(scope, receive, send_with_headers)

    def _refusal(self, headers: Headers) -> Response | None:
        if self.local and not is_loopback(_host_name(headers.get("host", ""))):
            return refuse(400, "This server answers only to localhost and 127.0.0.1.")
        if _from_another_site(headers):
            return refuse(403, "Other web sites may not use this server.")
        if self.accepted and not self._knows_password(headers):
            refusal = refuse(401, "This server needs its password: as a bearer token, or by Basic.")
            for challenge in ('Basic realm="cmdr", charset="UTF-8"', 'Bearer realm="cmdr"'):
                refusal.headers.append("WWW-Authenticate", challenge)
            return refusal
        return None

    def _knows_password(self, headers: Headers) -> bool:
        scheme, _, value = headers.get("authorization", "").partition(" ")
        given = value.encode("latin-1")
        if scheme.lower() == "basic":
            try:
                given = b64decode(given).partition(b":")[2]
            except ValueError:
                return False
        return any(secrets.compare_digest(given, secret.encode()) for secret in self.accepted)


def _host_name(authority: str) -> str:
    try:
        return urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""


def _from_another_site(headers: Headers) -> bool:
    """Following a link here is allowed. Programs send none of these headers."""
    origin = headers.get("origin")
    if origin is not None and origin.partition("://")[2] != headers.get("host"):
        return True
    foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
    return foreign and headers.get("sec-fetch-dest") != "document"
