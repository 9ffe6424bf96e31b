"""Starts a real `edge-agent review` or `fleet serve` for a benchmark."""

import re
import subprocess
from contextlib import contextmanager
from typing import NamedTuple

from bench_process import AGENT

from edge_agent.fleet.database import open_database
from edge_agent.fleet.tokens import create_token


class Served(NamedTuple):
    url: str
    process: subprocess.Popen


@contextmanager
def serving(*arguments):
    """On a free port of loopback, until the block ends."""
    with subprocess.Popen([*AGENT, *map(str, arguments), "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            url = next(found[0] for line in server.stdout if (found := re.search(r"https?://\S+", line)))
            yield Served(url.rstrip("/"), server)
        finally:
            server.terminate()


def serving_review(database):
    return serving("review", "--db", database, "--no-browser")


def serving_fleet(folder, *options):
    return serving("fleet", "serve", "--data", folder, *options)


def vehicle_token_file(folder):
    """For the one vehicle of a new fleet in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    (file := folder / "token").write_text(create_token(open_database(folder), "vehicle", "car"))
    file.chmod(0o600)
    return file


@contextmanager
def sync_section(folder):
    """A daemon's [sync] for a new fleet, which runs in a process of its own so that it is not measured."""
    token_file = vehicle_token_file(folder)
    with serving_fleet(folder) as served:
        yield {"server": served.url, "token_file": str(token_file)}
