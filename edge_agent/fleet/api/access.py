"""Which role may use which route. A new route is closed to vehicles and drivers until it is listed here."""

import re

from edge_agent.fleet.api.common import PREFIX
from edge_agent.fleet.pages import LOGIN_PATHS
from edge_agent.fleet.roles import Role
from edge_agent.protocol import UPLOAD_PATH
from edge_agent.protocol.operating import ENROLL_PATH

HEALTH_PATH = "/health"
PUBLIC_PATHS = {HEALTH_PATH, ENROLL_PATH, *LOGIN_PATHS}
ANY_ROLE_PATH = f"{PREFIX}/identity"
VEHICLE_PATHS = re.compile(rf"{UPLOAD_PATH}|{PREFIX}/device/.*")
# Each of these holds a driver to their own trips, through `Identity.driver`. A * is one part of the path.
DRIVER_ROUTES = (
    "GET /(openapi.json|static/.*)?",
    "(POST|DELETE) /session",
    "GET /review/(site|search|trips|tiles/*/*/*)",
    "GET /review/trips/*(/sketch|/ticks|/similar|/passes)?",
    "(POST|DELETE) /review/trips/*/corrections(/*)?",
    f"GET {PREFIX}/(trips|events|drivers|drivers/profile)",
    f"GET {PREFIX}/trips/*(/timeline|/segments)?",
    f"GET {PREFIX}/(disputes|drivers/export)",
    f"(POST|DELETE) {PREFIX}/trips/*/disputes",
    f"POST {PREFIX}/exports",
    f"(GET|POST) {PREFIX}/(search|requests)",
    f"(GET|DELETE) {PREFIX}/requests/*(/stretches/*/*)?",
)
_DRIVER_ROUTES = re.compile("|".join(route.replace("/*", "/[^/]+") for route in DRIVER_ROUTES))


def why_forbidden(role: Role, method: str, path: str) -> str | None:
    """A route that is only for administrators says so itself, with the `Administrator` parameter."""
    if path == ANY_ROLE_PATH:
        return None
    if VEHICLE_PATHS.fullmatch(path):
        return None if role == "vehicle" else "this takes a vehicle's token; see `edge-agent fleet token --vehicle`"
    if role == "vehicle":
        return "this takes a user's token, not a vehicle's; see `edge-agent fleet token --user`"
    if role == "driver" and not _DRIVER_ROUTES.fullmatch(f"{'GET' if method == 'HEAD' else method} {path}"):
        return "a driver's token is only for that driver's own trips"
    return None
