"""When to sync: once by hand, or periodically in a thread of the daemon."""

import logging
import random
import threading
import time
from collections.abc import Callable
from pathlib import Path

from edge_agent.config.sync import SyncConfig
from edge_agent.errors import UserError
from edge_agent.store import Store
from edge_agent.store.damage import is_damage
from edge_agent.store.orders import Held, Orders
from edge_agent.sync.client import Client, ServerError
from edge_agent.sync.exchange import Exchange, Report
from edge_agent.sync.schedule import Schedule

FIRST_RETRY_S = 5
LONGEST_RETRY_S = 900
RETRY_REJECTED_S = 6 * 3600
STOP_WAIT_S = 2.5
ATTEMPTS_BY_HAND = 5

log = logging.getLogger(__name__)


def backoff(failures: int, first: float, at_least: float = 0) -> float:
    """Doubles with each failure. The jitter keeps a fleet from coming back all at once after an outage."""
    longest = min(first * 2.0 ** min(failures - 1, 30), LONGEST_RETRY_S)
    return min(at_least, LONGEST_RETRY_S) + random.uniform(longest / 2, longest)


def sync_now(database: Path, config: SyncConfig) -> Report:
    """Uploads everything, and gives up after a few failures in a row."""
    with Store(database) as store, Client(config) as client:
        exchange, failures = Exchange(store, client, config), 0
        while True:
            batches = exchange.report.batches
            try:
                exchange.run()
                return exchange.report
            except ServerError as error:
                failures = 1 if exchange.report.batches > batches else failures + 1
                if not error.temporary or failures == ATTEMPTS_BY_HAND or error.retry_after > 30:
                    raise
                time.sleep(backoff(failures, 0.2, error.retry_after))


class Uploader:
    def __init__(self, database: Path, config: SyncConfig, health: Callable[[], dict[str, str]]) -> None:
        self._database, self._config, self._health = database, config, health
        self._woken, self._stopping = threading.Event(), False
        self._failures = 0
        self._thread = threading.Thread(target=self._run, name="uploader", daemon=True)
        self._resting = False
        self.problem: str | None = None
        self.on_damage: Callable[[], None] = lambda: None  # called when the database reads as damaged
        self.on_orders: Callable[[list[Held]], None] = lambda _: None  # called after each try at a sync
        self.errands: Callable[[Store, Exchange], bool] = lambda *_: False  # after each sync; True asks for another

    @property
    def is_idle(self) -> bool:
        """Whether it has had its try at everything up to the last `wake`."""
        return not self._woken.is_set() and self._resting

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        """Syncs now, without waiting for the interval or the back-off."""
        self._woken.set()

    def stop(self) -> None:
        """Tries one last upload. If the network holds it up, it is left behind, which is as safe as a power cut."""
        self._stopping = True
        self.wake()
        if self._thread.is_alive():
            self._thread.join(STOP_WAIT_S)

    def _run(self) -> None:
        while True:
            try:
                # Opened afresh after a failure, which also picks up a new token or a replaced database.
                with Store(self._database) as store, Client(self._config) as client:
                    if self._keep_syncing(store, Exchange(store, client, self._config)):
                        return
                continue
            except Exception as error:  # nothing may end uploads for good
                self._report(str(error), unexpected=not isinstance(error, UserError))
                if is_damage(error):
                    self.on_damage()
            if self._stopping:
                return
            self._back_off()

    def _keep_syncing(self, store: Store, exchange: Exchange) -> bool:
        """True once stopped, and False if the database was replaced."""
        schedule, retried = Schedule(self._config.interval), time.monotonic()
        while not store.replaced:
            last, woken = self._stopping, self._woken.is_set()
            if woken:  # or a wake that comes just now would be lost
                self._woken.clear()
            if time.monotonic() - retried > RETRY_REJECTED_S:
                exchange.retry_rejected()
                retried = time.monotonic()
            devices = self._health()
            ready = last or schedule.is_due or exchange.health_changed(devices)
            if (news := (woken and not last) or (ready and exchange.has_news(devices))) or schedule.is_overdue:
                try:
                    self._sync(store, exchange.run if news else exchange.check_in, devices)
                    if not last and self.errands(store, exchange):
                        self.wake()
                except ServerError as error:
                    if self._stopping or not error.temporary:
                        raise
                    self._report(str(error))
                    self._back_off(error.retry_after)
                    schedule = Schedule(self._config.interval)  # an errand may be what is left
                    continue
                self._failures = 0
                schedule.restart()
                rejected = [f"{subject} was rejected: {reason}" for subject, reason in exchange.report.rejected.items()]
                self._report("; ".join(rejected[:3]) or None)
            if last:
                return True
            if not self._stopping:
                self._rest(schedule.pause)
        return False

    def _sync(self, store: Store, talk: Callable[[dict[str, str]], None], devices: dict[str, str]) -> None:
        try:
            talk(devices)
        finally:
            self.on_orders(Orders(store).held())

    def _rest(self, seconds: float) -> None:
        self._resting = True
        self._woken.wait(seconds)
        self._resting = False

    def _back_off(self, at_least: float = 0) -> None:
        self._failures += 1
        self._rest(backoff(self._failures, min(self._config.interval, FIRST_RETRY_S), at_least))
        self._woken.clear()

    def _report(self, problem: str | None, unexpected: bool = False) -> None:
        """Logs only changes, so that weeks offline are one line."""
        if problem != self.problem:
            log.warning("sync: %s", problem or "working again", exc_info=unexpected)
        self.problem = problem
