"""The one route through which vehicles upload."""

import logging

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Request, Response

from edge_agent.errors import UserError
from edge_agent.fleet.api.common import Caller, Database
from edge_agent.fleet.ingest import accept
from edge_agent.protocol import MEDIA_TYPE
from edge_agent.protocol.envelope import DamagedError, pack

BINARY = {MEDIA_TYPE: {"schema": {"type": "string", "format": "binary"}}}
UPLOADS_AT_ONCE = 4  # the others queue without a thread or a connection, so searches still get theirs

log = logging.getLogger(__name__)


def upload_router() -> APIRouter:
    router, turns = APIRouter(tags=["uploads"]), CapacityLimiter(UPLOADS_AT_ONCE)

    @router.post(
        "/uploads",
        response_class=Response,
        responses={200: {"content": BINARY, "description": "The reply, in the same envelope as the batch."}},
        openapi_extra={"requestBody": {"required": True, "content": BINARY}},
    )
    async def upload(request: Request, engine: Database, caller: Caller) -> Response:
        """Takes a batch from the token's vehicle. Sending it again changes nothing."""
        body, metrics = await request.body(), request.app.state.metrics
        metrics.batch_bytes.inc(len(body))
        try:
            outcome = await to_thread.run_sync(accept, engine, caller.name, body, caller.token_id, limiter=turns)
        except DamagedError:
            metrics.batches.labels("damaged").inc()
            raise
        except UserError as error:
            metrics.batches.labels("rejected").inc()
            log.warning("rejected a batch from %s: %r", caller.name, str(error))
            raise
        metrics.batches.labels(outcome.kind).inc()
        # No Content-Type: vehicles would pay for it, and bytes are what HTTP assumes.
        return Response(pack(outcome.reply))

    return router
