"""What every request passes before it reaches a route."""

import hmac
import ipaddress
from contextlib import suppress
from urllib.parse import urlsplit

from fastapi import HTTPException
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from coldray.limits import LIMITS

TOKEN = "COLDRAY_TOKEN"
_MOST_BYTES = LIMITS["bytes in a request"]
_TOO_LARGE = f"The body has over {_MOST_BYTES:,} bytes. Send it in parts."
_OPEN = ("/docs", "/openapi.json")


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower() == "localhost"


class Guard:
    """With a `token`, every request must bear it.

    Without one, it must be addressed to loopback, and from no other site.

    A web page can send a form anywhere, and can have its own name point to 127.0.0.1. It cannot fake the Host and the
    Origin, nor send JSON unasked.
    """

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (refusal := self._refusal(scope, Headers(scope=scope))):
            asking = {"WWW-Authenticate": "Bearer"} if refusal[0] == 401 else None
            await JSONResponse({"detail": refusal[1]}, refusal[0], asking)(scope, receive, send)
            return
        size = 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > _MOST_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        await self._app(scope, counted, send)

    def _refusal(self, scope: Scope, headers: Headers) -> tuple[int, str] | None:
        host, origin = headers.get("host", ""), headers.get("origin")
        if self._token:
            is_let_in = hmac.compare_digest(headers.get("authorization", "").encode(), f"Bearer {self._token}".encode())
            if not (is_let_in or scope["path"] in _OPEN):
                return 401, f"Send the header `Authorization: Bearer TOKEN`, with the server's {TOKEN}."
        elif not is_loopback(_name_of(host)) or origin not in (None, f"http://{host}"):
            return 403, f"Without a token this server answers only its own machine, and no web page. Set {TOKEN}."
        if (length := headers.get("content-length", "")).isdecimal() and float(length) > _MOST_BYTES:
            return 413, _TOO_LARGE
        if (
            scope["method"] == "POST"
            and headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json"
        ):
            return 415, "Send JSON, with the header `Content-Type: application/json`."
        return None


def _name_of(host: str) -> str:
    with suppress(ValueError):
        return urlsplit(f"//{host}").hostname or ""
    return ""
