"""Routes for the privacy settings, a driver's export and erasure, and video."""

from collections.abc import Iterator
from contextlib import ExitStack
from tempfile import TemporaryFile
from typing import IO, Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, Field, StringConstraints
from sqlalchemy import select
from starlette.concurrency import run_in_threadpool

from edge_agent.fleet import erasure, orders, schema, videos
from edge_agent.fleet.api.common import PREFIX, Administrator, Caller, Database, Page, Paging
from edge_agent.fleet.api.uploads import BINARY
from edge_agent.fleet.chores import doing_chores
from edge_agent.fleet.database import reading, writing
from edge_agent.fleet.driver_export import export_driver
from edge_agent.fleet.errors import ForbiddenError
from edge_agent.fleet.library import find_trip
from edge_agent.fleet.privacy import Privacy, change_privacy, read_privacy
from edge_agent.fleet.settings import read_setting
from edge_agent.protocol import MEDIA_TYPE
from edge_agent.protocol.batch import Reply
from edge_agent.protocol.envelope import pack
from edge_agent.protocol.fields import Name, Number, Text, Tick
from edge_agent.protocol.privacy import ORDERS_PATH, VIDEO_PATH, Zones

router = APIRouter(tags=["privacy"], lifespan=doing_chores)


class PrivacyState(Privacy):
    unaware: list[str] = Field(description="The vehicles that do not have their zones yet.")
    scrubbing: bool = Field(description="A new zone is still being taken out of stored trips.")
    erasures: list[erasure.ErasureState]


class NewErasure(BaseModel):
    model_config = ConfigDict(extra="forbid")

    driver: Name
    force: bool = Field(False, description="Also if the server does not know the name; a vehicle may.")


class NewVideo(BaseModel):
    trip: Name
    vehicle: Name | None = None
    time: Number = Field(description="On the trip's axis. An event's `time` can be passed as it is.")
    reason: Annotated[Text, StringConstraints(strip_whitespace=True, min_length=1)]


@router.get("/privacy")
def show_privacy(engine: Database, _: Administrator) -> PrivacyState:
    """Zones are people's homes, so only administrators see them."""
    with reading(engine) as connection:
        holders, reported = orders.holders(connection, Zones), orders.outcomes_of(connection, Zones)
        names = connection.scalars(select(schema.vehicles.c.name).order_by(schema.vehicles.c.name))
        zoned = [name for name in names if holders & {name, orders.EVERY_VEHICLE}]
        return PrivacyState(
            **read_privacy(connection).model_dump(),
            unaware=[name for name in zoned if name not in reported or reported[name].state != "done"],
            scrubbing=read_setting(connection, "scrubbed") is not None,
            erasures=erasure.erasures(connection),
        )


@router.patch("/privacy")
def set_privacy(engine: Database, caller: Administrator, change: Privacy) -> Privacy:
    """A new zone, or a shorter `keep_days`, also deletes from what is stored. That cannot be undone."""
    return change_privacy(engine, caller, change)


@router.get("/drivers/export", response_class=Response, responses={200: {"content": {"application/zip": {}}}})
def download_driver(engine: Database, caller: Caller, name: Name) -> Response:
    """For an administrator, or the driver."""
    if caller.role != "administrator" and caller.driver != name:
        raise ForbiddenError("only the driver or an administrator can export a driver's data")
    with ExitStack() as on_failure:
        file = on_failure.enter_context(TemporaryFile())
        export_driver(engine, caller, name, file)
        on_failure.pop_all()
    headers = {"Content-Disposition": 'attachment; filename="driver.zip"'}
    return StreamingResponse(_drain(file), media_type="application/zip", headers=headers)


@router.post("/erasures", status_code=201)
def erase_driver(engine: Database, caller: Administrator, new: NewErasure) -> erasure.Erased:
    """Deletes a driver's trips from the server at once, and from each vehicle at its next sync."""
    return erasure.erase_driver(engine, caller, new.driver, new.force)


@router.post("/videos", status_code=201)
def request_video(engine: Database, caller: Administrator, new: NewVideo) -> videos.Video:
    """Asks the vehicle for its clip of this moment. The reason goes into the audit log."""
    with writing(engine) as connection:
        trip = find_trip(connection, new.trip, new.vehicle)
        video = videos.request_video(connection, caller, trip, new.time, new.reason)
        return videos.status(connection, videos.find(connection, video))


@router.get("/videos")
def list_videos(engine: Database, _: Administrator, paging: Paging) -> Page[videos.Video]:
    """Newest first."""
    with reading(engine) as connection:
        order = schema.videos.c.created, schema.videos.c.id
        rows, cursor = paging.read(connection, videos.SUMMARIES, *order, descending=True)
        return Page(items=[videos.status(connection, row) for row in rows], next=cursor)


@router.get("/videos/{video}", response_class=Response, responses={200: {"content": {"video/webm": {}}}})
def download_video(engine: Database, caller: Administrator, video: Name) -> Response:
    """409 until it has arrived."""
    with writing(engine) as connection:
        body = videos.export_video(connection, caller, video)
    headers = {"Content-Disposition": f'attachment; filename="{video}.webm"'}
    return Response(body, media_type="video/webm", headers=headers)


@router.delete("/videos/{video}", status_code=204)
def delete_video(engine: Database, caller: Administrator, video: Name) -> None:
    """Withdraws the request, and deletes what has arrived."""
    with writing(engine) as connection:
        videos.delete_video(connection, caller, video)


@router.put(
    VIDEO_PATH.removeprefix(PREFIX) + "/{video}",
    status_code=204,
    openapi_extra={"requestBody": {"required": True, "content": BINARY}},
)
async def take_video(
    request: Request,
    engine: Database,
    caller: Caller,
    video: Name,
    first_tick: Annotated[Tick, Query()],
    last_tick: Annotated[Tick, Query()],
) -> None:
    """For the vehicle that was asked."""

    def store(body: bytes) -> None:
        with writing(engine) as connection:
            videos.store_video(connection, caller.name, video, first_tick, last_tick, body)

    await run_in_threadpool(store, await request.body())


@router.get(ORDERS_PATH.removeprefix(PREFIX), response_class=Response, responses={200: {"content": BINARY}})
def read_orders(engine: Database, caller: Caller, held: Name = "") -> Response:
    """A vehicle that has been out of touch asks for new zones and erasures before it sends anything."""
    with reading(engine) as connection:
        reply = Reply(receipt="", orders=orders.orders_for(connection, caller.name, held))
    return Response(pack(reply), media_type=MEDIA_TYPE)


def _drain(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(1 << 20), b"")
