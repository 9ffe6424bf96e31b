"""Enrols the installed agent, cuts its power during uploads, and shows that the server gets everything exactly once.

The fleet server runs here, on loopback, behind a relay that ends TLS and times the cuts. The relay is all that the
machine's network reaches. The cuts follow one another on one disk, each with a cold boot. Needs socat.
"""

import argparse
import itertools
import random
import ssl
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import trustme
from machine import COUNTED_TIME, Machine, new_data_disk
from power_cuts import copy_disk, read_disk

from edge_agent.protocol import UPLOAD_PATH
from edge_agent.protocol.batch import Batch, Reply
from edge_agent.protocol.envelope import receipt_for, unpack
from edge_agent.store import Store
from edge_agent.store.outbox import Outbox
from edge_agent.vocabulary import TICK_HZ
from tests.fleet.support import Fleet, assert_holds
from tests.waiting import wait_for

HOST, PORT = "10.0.2.100", 8430  # the relay, as the machine sees it
UNDELIVERED, UNANSWERED, ANSWERED = "before the server had it", "after the server's commit", "just after the reply"
REPEAT = "after the server answered a repeat"
MOMENTS = (UNANSWERED, ANSWERED, UNDELIVERED, UNANSWERED, REPEAT, ANSWERED)
PATIENCE_S = 900
PLAY = "tail -n +60000 /mnt/can.log | canplayer vcan0=can0"  # from where a segment ends every second
PRESS = r"""printf 'POST /command HTTP/1.0\r\nHost: localhost\r\nContent-Length: 17\r\n\r\n{"do":"bookmark"}'"""
BOOKMARKS = f"while sleep 1.5; do {{ {PRESS} >&3; cat <&3; }} 3<>/dev/tcp/127.0.0.1/8420; done &>/dev/null &"


class Relay(ThreadingHTTPServer):
    def __init__(self, fleet: Fleet, authority: trustme.CA) -> None:
        super().__init__(("127.0.0.1", 0), _Forward)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(HOST).configure_cert(context)
        self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.upstream = httpx.Client(base_url=fleet.url, trust_env=False, timeout=60)
        self.delivered: list[bytes] = []  # every batch that the server has answered
        self.restarts = 0
        self.moment_for: Callable[[Batch], str | None] = lambda _: None
        self.cut: Callable[[], None] = lambda: None
        self.dice = random.Random(0)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    @property
    def network(self) -> list[str]:
        forward = f"guestfwd=tcp:{HOST}:{PORT}-cmd:socat - TCP4:127.0.0.1:{self.server_port}"
        return ["-netdev", f"user,id=lte,restrict=on,ipv6=off,{forward}", "-device", "virtio-net,netdev=lte,romfile="]


class _Forward(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Relay

    def handle(self) -> None:
        with suppress(OSError):  # the machine has lost its power
            super().handle()

    def log_message(self, *_: object) -> None:
        pass

    def do_POST(self) -> None:
        relay, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        moment = relay.moment_for(unpack(body, Batch)) if self.path == UPLOAD_PATH else None
        if moment == UNDELIVERED:
            relay.cut()
            return
        headers = {name: value for name, value in self.headers.items() if name.lower() != "host"}
        answer = relay.upstream.request(self.command, self.path, content=body, headers=headers)
        if self.path == UPLOAD_PATH:
            relay.restarts += bool(unpack(answer.raise_for_status().content, Reply).restart)
            relay.delivered.append(body)
        if moment in (UNANSWERED, REPEAT):
            relay.cut()
            return
        self.send_response(answer.status_code)
        self.send_header("Content-Length", str(len(answer.content)))
        self.end_headers()
        self.wfile.write(answer.content)
        if moment == ANSWERED:
            time.sleep(relay.dice.uniform(0, 0.5))  # about as long as the machine takes to record the receipt
            relay.cut()

    def do_GET(self) -> None:
        self.do_POST()


def connect(machine: Machine) -> None:
    machine.run("link=$(basename /sys/class/net/e*); ip address add 10.0.2.15/24 dev $link && ip link set $link up")


def enroll(folder: Path, disk: Path, fleet: Fleet, relay: Relay, authority: trustme.CA) -> None:
    """As docs/install.md has it, by a user who may use sudo."""
    authority.cert_pem.write_to_path(folder / "ca.pem")
    (folder / "settings.toml").write_text("[sync]\ninterval = 1\n")
    invite = [
        "fleet",
        "invite",
        "car",
        *fleet.options,
        "--ca",
        folder / "ca.pem",
        "--settings",
        folder / "settings.toml",
    ]
    code = subprocess.check_output([sys.executable, "-m", "edge_agent", *invite], text=True).strip()
    with Machine(folder, disk, relay.network, writable_root=True) as machine:
        connect(machine)
        machine.run("systemctl start edge-agent && useradd fitter && echo 'fitter ALL=NOPASSWD: ALL' >>/etc/sudoers")
        print(machine.run(f"runuser -u fitter -- sudo edge-agent enroll https://{HOST}:{PORT} {code}"), flush=True)
        machine.run("systemctl restart edge-agent")
        machine.until(lambda: relay.delivered, 120)
        machine.power_off()


@contextmanager
def database_on(disk: Path) -> Iterator[Store]:
    with tempfile.TemporaryDirectory() as name:
        read_disk(disk, Path(name))
        with Store(Path(name, "agent.db")) as store:
            assert store.db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            yield store


def drive_and_cut(folder: Path, disk: Path, relay: Relay, moment: str) -> None:
    earlier = {part.trip for body in relay.delivered for part in unpack(body, Batch).parts}
    to_pass, booted, is_cut = relay.dice.randint(1, 6), threading.Event(), threading.Event()

    def moment_for(batch: Batch) -> str | None:
        nonlocal to_pass
        if moment == REPEAT:
            return moment
        # The trip's first events must be under way, in this batch or an earlier one.
        to_pass -= any(part.trip not in earlier and part.mark.events for part in batch.parts)
        return moment if to_pass == 0 and batch.parts else None

    with Machine(folder, disk, [*COUNTED_TIME, *relay.network]) as machine:

        def cut() -> None:
            booted.wait()
            machine.cut_power()
            relay.moment_for = lambda _: None
            is_cut.set()

        relay.moment_for, relay.cut = moment_for, cut
        if moment != REPEAT:
            machine.run("systemctl start edge-agent")
            machine.add_bus()
            machine.run(f"({PLAY}) &>/dev/null & {BOOKMARKS}")
        connect(machine)
        booted.set()
        assert is_cut.wait(PATIENCE_S), machine.journal()


def state_after_cut(disk: Path, fleet: Fleet, relay: Relay) -> str:
    """The server has all that the vehicle thinks it has, and nothing that the vehicle has lost."""
    served = {trip["id"]: round(trip["duration"] * TICK_HZ) for trip in fleet.items("trips")}
    with database_on(disk) as store:
        acknowledged = dict(store.db.execute("SELECT trip, ticks FROM sync_marks").fetchall())
        stored, chain = {trip.id: trip.last_tick + 1 for trip in store.trips()}, Outbox(store).chain()
    for trip in served.keys() | acknowledged.keys():
        assert acknowledged.get(trip, 0) <= served[trip] <= stored[trip], trip
    if chain.receipt == receipt_for(relay.delivered[-1]):
        return "a batch undelivered" if chain.pending else "the receipt recorded"
    assert chain.pending == relay.delivered[-1]
    return "a batch committed, its receipt not recorded"


def assert_nothing_was_sent_twice(relay: Relay) -> int:
    """Apart from whole batches whose receipt was lost, whose number this gives."""
    batches, reached = [body for body, _ in itertools.groupby(relay.delivered)], {}
    for part in (part for body in batches for part in unpack(body, Batch).parts):
        assert (part.first_tick, part.first_event) == reached.get(part.trip, (0, 0)), part.trip
        reached[part.trip] = part.mark.ticks, part.mark.events
    assert not relay.restarts
    return len(relay.delivered) - len(batches)


def run(folder: Path, count: int) -> None:
    disk, authority, states = new_data_disk(folder / "data.img"), trustme.CA(), Counter[str]()
    with Fleet(folder / "fleet") as fleet, Relay(fleet, authority) as relay:
        enroll(folder, disk, fleet, relay, authority)
        for number, moment in zip(range(1, count + 1), itertools.cycle(MOMENTS)):
            drive_and_cut(folder, disk, relay, moment)
            states[state := state_after_cut(disk, fleet, relay)] += 1
            print(f"cut {number}, {moment}: left {state}", flush=True)
        with database_on(disk) as store:
            closed = [True] * len(store.trips())
        with Machine(folder, disk, [*COUNTED_TIME, *relay.network]) as machine:
            connect(machine)
            wait_for(lambda: [trip["closed"] for trip in fleet.items("trips")] == closed, PATIENCE_S)
            machine.power_off()
        with database_on(disk) as store:
            assert_holds(fleet, store)
            trips = store.trips()
            segments, events = (sum(len(read(trip)) for trip in trips) for read in (store.segments, store.events))
        repeats = assert_nothing_was_sent_twice(relay)
        print(*(f"{times} cuts left {state}" for state, times in states.items()), sep="\n")
        print(f"the server has the vehicle's {len(trips)} trips, {segments} segments and {events} events, once each")
        print(f"it answered {len(relay.delivered)} batches, of which {repeats} repeated the one before")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cuts", type=int, default=12)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=(image := arguments.folder.resolve())) as name:
        for file in ("kernel", "initrd", "source.img"):
            Path(name, file).symlink_to(image / file)
        copy_disk(image / "root.img", Path(name, "root.img"))  # enrolling changes it
        run(Path(name), arguments.cuts)


if __name__ == "__main__":
    main()
