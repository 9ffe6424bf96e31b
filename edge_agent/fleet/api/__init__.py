"""The REST API."""

import logging
from typing import Any

from fastapi import APIRouter, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy import Engine
from sqlalchemy.exc import OperationalError, TimeoutError
from starlette.middleware.gzip import GZipMiddleware
from starlette.routing import compile_path

from edge_agent import __version__
from edge_agent.errors import UserError
from edge_agent.fleet.api import (
    administration,
    alerts,
    annotations,
    bundles,
    devices,
    operations,
    privacy,
    profiles,
    requests,
    rollouts,
    trips,
    uploads,
)
from edge_agent.fleet.api.access import PUBLIC_PATHS
from edge_agent.fleet.api.common import PREFIX, Problem, problem
from edge_agent.fleet.api.gate import Gate
from edge_agent.fleet.errors import AllowanceError, ConflictError, ForbiddenError, NotFoundError
from edge_agent.fleet.library import Library
from edge_agent.fleet.metrics import Metrics
from edge_agent.fleet.pages import page_routes
from edge_agent.fleet.search import search_router
from edge_agent.protocol.envelope import DamagedError, InvalidError, TooLargeError, VersionError
from edge_agent.web.tiles import Tiles

STATUSES: dict[type, tuple[int, str]] = {
    ForbiddenError: (403, "forbidden"),
    NotFoundError: (404, "not_found"),
    ConflictError: (409, "conflict"),
    DamagedError: (400, "damaged"),
    TooLargeError: (413, "too_large"),
    VersionError: (415, "unknown_format"),
    InvalidError: (422, "invalid"),
}
PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "The request was refused."},
    503: {"model": Problem, "description": "The database is out of reach."},
}

log = logging.getLogger(__name__)


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Adds the tokens, which the gate checks before FastAPI sees a request."""
        schema = super().openapi()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        for path, methods in schema["paths"].items():
            for operation in methods.values():
                operation["security"] = [] if path in PUBLIC_PATHS else [{"token": []}]
        return schema


def create_app(engine: Engine, rate: int, tiles: Tiles | None = None) -> FastAPI:
    # FastAPI's documentation pages load from a CDN, so only the schema is served.
    app = _Api(title="edge-agent fleet", version=__version__, docs_url=None, redoc_url=None, responses=PROBLEMS)
    app.state.engine, app.state.metrics = engine, Metrics(engine)
    search = search_router(Library(engine))
    api = APIRouter(prefix=PREFIX)
    for router in (uploads.upload_router(), search, trips.router, profiles.router, requests.router):
        api.include_router(router)
    for area in (devices, rollouts, bundles, administration, privacy, annotations, alerts):
        api.include_router(area.router)
    app.include_router(api)
    app.include_router(operations.router)
    app.router.routes.extend(page_routes(tiles))
    app.add_middleware(GZipMiddleware, minimum_size=4096, compresslevel=3)
    app.add_middleware(
        Gate, engine=engine, metrics=app.state.metrics, rate=rate, image_origin=tiles.origin if tiles else ""
    )
    app.add_exception_handler(UserError, _refuse)
    app.add_exception_handler(RequestValidationError, _refuse)
    app.add_exception_handler(405, _wrong_method)
    for failure in (OperationalError, TimeoutError):
        app.add_exception_handler(failure, _unavailable)
    return app


async def _refuse(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return problem(422, "invalid", f"{'.'.join(map(str, first['loc']))}: {first['msg']}")
    if isinstance(error, AllowanceError):
        return problem(429, "over_allowance", str(error), {"Retry-After": "3600"})
    return problem(*STATUSES.get(type(error), (400, "bad_request")), str(error))


async def _wrong_method(request: Request, _: Exception) -> JSONResponse:
    """Starlette's own answer lists the methods of only one of the routes with this path."""
    paths = request.app.openapi()["paths"]
    matching = [methods for path, methods in paths.items() if compile_path(path)[0].match(request.scope["path"])]
    allowed = ", ".join(matching[0] if matching else ["get"]).upper()
    return problem(405, "wrong_method", f"this address takes {allowed}", {"Allow": allowed})


async def _unavailable(_: Request, error: Exception) -> JSONResponse:
    log.error("database: %s", getattr(error, "orig", error))
    return problem(503, "unavailable", "the server cannot use its database; try again later")
