"""Every request passes here first, so a new route is closed by default: token, rate, role, then size."""

import math
import time

from anyio import CapacityLimiter, to_thread
from sqlalchemy import Engine
from sqlalchemy.exc import OperationalError, TimeoutError
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from edge_agent.fleet.api.access import HEALTH_PATH, PUBLIC_PATHS, why_forbidden
from edge_agent.fleet.api.common import problem
from edge_agent.fleet.api.rates import Rate
from edge_agent.fleet.metrics import Metrics
from edge_agent.fleet.pages import LOGIN_PATH
from edge_agent.fleet.roles import Identity
from edge_agent.fleet.sessions import COOKIE, identify_session
from edge_agent.fleet.tokens import digest_of, identify
from edge_agent.protocol import UPLOAD_PATH
from edge_agent.protocol.envelope import MAX_BODY_BYTES
from edge_agent.protocol.operating import ENROLL_PATH
from edge_agent.web.guard import from_another_site, page_headers

# Of a user's rate. Those without a token are counted by address, each kind apart, so that one cannot shut out another.
SHARES = {"user": 1, "vehicle": 0.1, "refused": 0.1, "login page": 0.1, "enrolment": 0.01}


class Gate:
    def __init__(self, app: ASGIApp, engine: Engine, metrics: Metrics, rate: int, image_origin: str) -> None:
        self._app = RequestBodyLimitMiddleware(app, max_body_size=MAX_BODY_BYTES)
        self._engine, self._metrics = engine, metrics
        self._page_headers = page_headers(image_origin)
        self._rates = {kind: Rate(rate * share) for kind, share in SHARES.items()}
        self._accepted: set[str] = set()  # digests of the credentials that were valid when last seen
        self._one_at_a_time = CapacityLimiter(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began, status = time.monotonic(), 500

        async def send_and_note(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            if "headers" in message and scope["path"] != UPLOAD_PATH:  # vehicles pay for every byte
                headers = MutableHeaders(scope=message)
                headers.update(self._page_headers)
                headers.setdefault("Cache-Control", "no-store")  # or a browser's cache would outlive an erasure
            await send(message)

        try:
            refusal = self._public_refusal(scope) if scope["path"] in PUBLIC_PATHS else await self._refusal(scope)
            await (refusal or self._app)(scope, receive, send_and_note)
        except ClientDisconnect:  # everyday life on a mobile link
            status = 499
        finally:
            route = getattr(scope.get("route"), "name", "none")
            self._metrics.requests.labels(route, status).inc()
            self._metrics.latency.labels(route).observe(time.monotonic() - began)

    def _public_refusal(self, scope: Scope) -> Response | None:
        """A load balancer that was refused the health check would take the server away from everyone."""
        rate = self._rates["enrolment" if scope["path"] == ENROLL_PATH else "login page"]
        if scope["path"] != HEALTH_PATH and (wait := rate.take(_address(scope))):
            return _too_fast("from this address", wait)
        return None

    async def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        try:
            identity = await self._look_up(HTTPConnection(scope))
        except (OperationalError, TimeoutError):
            return problem(503, "unavailable", "the server cannot use its database; try again later")
        if identity is None and (wait := self._rates["refused"].take(_address(scope))):
            return _too_fast("without a valid token from this address", wait)
        if identity is None and scope["path"] == "/" and "text/html" in headers.get("accept", ""):
            return RedirectResponse(LOGIN_PATH, 303)
        if identity is None:
            detail = "the token is missing, unknown or revoked; `edge-agent fleet token` makes a new one"
            return problem(401, "unauthorized", detail, {"WWW-Authenticate": "Bearer"})
        if wait := self._rates["vehicle" if identity.role == "vehicle" else "user"].take(identity.token_id):
            return _too_fast("with this token", wait)
        if reason := why_forbidden(identity.role, scope["method"], scope["path"]):
            return problem(403, "forbidden", reason)
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return problem(413, "too_large", f"the body is larger than the limit of {MAX_BODY_BYTES:,} bytes")
        scope.setdefault("state", {})["identity"] = identity
        return None

    async def _look_up(self, request: HTTPConnection) -> Identity | None:
        """A valid token passes even from an address that floods us. From there, those we have not seen take turns."""
        if not (credential := request.headers.get("authorization") or request.cookies.get(COOKIE)):
            return None
        digest = digest_of(credential)
        suspect = digest not in self._accepted and self._rates["refused"].wait(_address(request.scope))
        identity = await to_thread.run_sync(self._identify, request, limiter=self._one_at_a_time if suspect else None)
        if identity:
            self._accepted.add(digest)
        else:
            self._accepted.discard(digest)
        return identity

    def _identify(self, request: HTTPConnection) -> Identity | None:
        """A browser sends its cookie whichever page asks, so a session counts only for our own."""
        if "authorization" in request.headers:
            scheme, _, token = request.headers["authorization"].partition(" ")
            return identify(self._engine, token) if scheme.lower() == "bearer" else None
        if COOKIE in request.cookies and not from_another_site(request.scope):
            return identify_session(self._engine, request.cookies[COOKIE])
        return None


def _address(scope: Scope) -> str:
    return str(scope["client"][0]) if scope.get("client") else ""


def _too_fast(which: str, wait: float) -> Response:
    return problem(429, "too_fast", f"too many requests {which}", {"Retry-After": str(math.ceil(wait))})
