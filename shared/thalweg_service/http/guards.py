"""Checks that come before any endpoint reads a byte: the token, and the size of the body."""

import secrets

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from thalweg_service.http.problems import problem_response
from thalweg_service.problem import ProblemDocument

DEFAULT_BODY_BYTES = 16 * 2**20
PROTECTED = ("/v1", "/metrics")
NO_TOKEN = (
    "The token is missing or wrong. Send the header 'Authorization: Bearer TOKEN'. "
    "`thalweg token` prints it, when run on the service's machine with the service's --data-dir."
)

_LIMIT = "thalweg.body_limit"


def allow_body(request: Request, limit: int) -> None:
    """Set how many bytes this request may bring. For endpoints that read the body themselves, before they do."""
    request.scope[_LIMIT] = limit


def require_token(app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"].startswith(PROTECTED):
            scheme, _, offered = Headers(scope=scope).get("authorization", "").partition(" ")
            token = scope["app"].state.backend.token
            if scheme.lower() != "bearer" or not secrets.compare_digest(offered.strip().encode(), token.encode()):
                refusal = problem_response(ProblemDocument.of(401, NO_TOKEN), {"WWW-Authenticate": "Bearer"})
                await refusal(scope, receive, send)
                return
        await app(scope, receive, send)

    return guarded


def limit_bodies(app: ASGIApp) -> ASGIApp:
    async def limited(scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        def check(size: int) -> None:
            if size > (limit := scope.get(_LIMIT, DEFAULT_BODY_BYTES)):
                raise HTTPException(413, f"The body is larger than this request's limit of {limit / 2**20:g} MiB.")

        async def counting() -> Message:
            nonlocal received
            if not received:
                check(int(Headers(scope=scope).get("content-length", 0)))
            message = await receive()
            received += len(message.get("body", b""))
            check(received)
            return message

        await app(scope, counting if scope["type"] == "http" else receive, send)

    return limited
