"""Listens for HTTP or HTTPS."""

import resource
import ssl
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Engine

from edge_agent.config.sync import is_loopback
from edge_agent.errors import UserError
from edge_agent.fleet.api import create_app
from edge_agent.web.server import WebServer
from edge_agent.web.tiles import Tiles

KEEP_ALIVE_S = 300  # vehicles keep their connection between syncs
OPEN_FILES = 65_536


@dataclass(frozen=True)
class Listening:
    host: str = "127.0.0.1"
    port: int = 0
    tls_cert: Path | None = None
    tls_key: Path | None = None
    behind_proxy: bool = False
    rate: int = 200

    def __post_init__(self) -> None:
        if self.tls_key and not self.tls_cert:
            raise UserError("--tls-key needs --tls-cert")
        if not (is_loopback(self.host) or self.tls_cert or self.behind_proxy):
            raise UserError(f"--host {self.host} would take tokens over plain HTTP; add --tls-cert, or --behind-proxy")


class Server(WebServer):
    def __init__(
        self, engine: Engine, listening: Listening, ready: Callable[[str], object], tiles: Tiles | None = None
    ) -> None:
        try:
            super().__init__(
                create_app(engine, listening.rate, tiles),
                listening.host,
                listening.port,
                ready,
                ssl_certfile=listening.tls_cert,
                ssl_keyfile=listening.tls_key,
                timeout_keep_alive=KEEP_ALIVE_S,
                timeout_graceful_shutdown=5,
                date_header=False,
            )
        except ssl.SSLError as error:
            raise UserError(f"{listening.tls_cert}: not a PEM certificate with a matching key ({error})") from error
        if self.config.ssl:
            self.config.ssl.num_tickets = 0  # vehicles would pay for them at each connection, and never use them
        _allow_a_connection_per_vehicle()


def _allow_a_connection_per_vehicle() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < OPEN_FILES:
        resource.setrlimit(resource.RLIMIT_NOFILE, (OPEN_FILES if hard < 0 else min(OPEN_FILES, hard), hard))
