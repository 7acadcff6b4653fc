"""Who may use a server: those who have its key or, if it has none, only this machine."""

import ipaddress
import os
import re
from collections.abc import Collection
from urllib.parse import urlsplit

from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from unimo_sum.errors import UserError
from unimo_sum.settings import API_KEY_VARIABLE, ServerSettings

REFUSAL = "This server has no API key, so it answers only this machine's own names. Add others with --allowed_hosts."


def given_key(settings: ServerSettings) -> str | None:
    key = os.environ.get(API_KEY_VARIABLE) if settings.api_key is None else settings.api_key
    # An empty key is most often a shell variable that was never set, and must not open the server to all.
    if key is not None and not re.fullmatch("[!-~]+", key):
        raise UserError(f"The API key is empty, or has spaces or non-ASCII text. Mend --api_key or {API_KEY_VARIABLE}.")
    return key


def host_name(address: str) -> str:
    """The host of a URL or of `host:port`, in lower case; empty if there is none."""
    try:
        return urlsplit(address if "://" in address else f"//{address}").hostname or ""
    except ValueError:
        return ""


def is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name.rpartition(".")[2] == "localhost"


class LocalHostsOnly:
    """Keeps other websites from using a keyless server through the browser of someone on its machine.

    Such a site can post to 127.0.0.1, which shows in `Origin`, or point its own name there, which shows in `Host`.
    Starlette's TrustedHostMiddleware does not look at `Origin`, nor answer in JSON.
    """

    def __init__(self, app: ASGIApp, allowed: Collection[str]) -> None:
        self.app, self.allowed = app, set(map(host_name, allowed)) - {""}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(raw=scope.get("headers", []))
        names = map(host_name, headers.getlist("host") + headers.getlist("origin"))
        known = all(is_loopback(name) or name in self.allowed for name in names)
        await (self.app if known else JSONResponse({"detail": REFUSAL}, 403))(scope, receive, send)
