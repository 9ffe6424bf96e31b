"""Sends batches until the server has everything. Only its reply marks anything as sent."""

import itertools
import math
import time
from dataclasses import dataclass, field

from edge_agent import __version__
from edge_agent.config.sync import SyncConfig
from edge_agent.errors import UserError
from edge_agent.protocol import MEDIA_TYPE, UPLOAD_PATH
from edge_agent.protocol.batch import MAX_ITEMS, Batch, Health, Reply
from edge_agent.protocol.envelope import pack, receipt_for, unpack
from edge_agent.protocol.fields import storable
from edge_agent.protocol.full_rate import Wanted
from edge_agent.protocol.orders import Outcome, name_of_set
from edge_agent.protocol.privacy import ORDERS_PATH
from edge_agent.store import Store
from edge_agent.store.orders import Orders
from edge_agent.store.outbox import Outbox
from edge_agent.sync.batches import Load, next_load
from edge_agent.sync.client import Client, ServerError, cost_of
from edge_agent.sync.device import device_id
from edge_agent.sync.forgetting import sweep
from edge_agent.sync.orders import carry_out
from edge_agent.sync.rules import apply_rules
from edge_agent.sync.video import send_videos
from edge_agent.vocabulary import TICK_HZ

REJECTIONS = (400, 413, 422)  # the statuses that blame the batch itself
MAX_RESTARTS = 5
OUT_OF_TOUCH_S = 300  # above the usual interval
LARGEST_REPEAT = 2000  # bytes

Standing = tuple[int, list[Outcome]]


class BudgetError(UserError):
    """The next batch would overspend this month's data budget."""


@dataclass
class Report:
    batches: int = 0
    size: int = 0  # bytes, of acknowledged batches
    ticks: int = 0
    trips: set[str] = field(default_factory=set)
    removed: int = 0
    stretches: set[str] = field(default_factory=set)
    rejected: dict[str, str] = field(default_factory=dict)  # a trip or a requested stretch -> the reason


class Exchange:
    """The first run also retries what was rejected before, as does the next one after `retry_rejected`."""

    def __init__(self, store: Store, client: Client, config: SyncConfig) -> None:
        self._store, self._outbox, self._client = store, Outbox(store), client
        self._budget = None if config.monthly_budget_mb is None else round(config.monthly_budget_mb * 1e6)
        self._skip: set[str] = set()
        self._wanted: list[Wanted] = []
        self._reported_health: Health | None = None
        self._reported_outcomes: list[Outcome] = []
        self._orders, self._device = Orders(store), device_id(store.path)
        self._limit = MAX_ITEMS
        self._heard_at = -math.inf
        self._withheld: set[str] = set()  # open trips that are to be erased
        self._backlog: dict[str, int] = {}  # ticks left of each trip
        self._swept: Standing | None = None
        self._ruled: Standing | None = None
        self._latest: tuple[bytes, Reply] | None = None  # the last batch that was acknowledged
        self._charged = client.bytes_used
        self.report = Report()

    def retry_rejected(self) -> None:
        self._skip.clear()

    def health_changed(self, devices: dict[str, str]) -> bool:
        return self._reported_health is None or self._reported_health.devices != _trimmed(devices)

    def has_news(self, devices: dict[str, str]) -> bool:
        if self.health_changed(devices) or self._outcomes() != self._reported_outcomes:
            return True
        waiting = itertools.chain(self._outbox.unsent_removals(), (unsent.trip for unsent in self._outbox.unsent()))
        return any(trip not in self._skip for trip in waiting) or bool(self._outbox.chain().pending)

    def check_in(self, devices: dict[str, str]) -> None:
        """With nothing new. Repeating the last batch hears of requests without writing to a parked car's disk."""
        body, reply = self._latest or (b"", None)
        if not 0 < len(body) <= LARGEST_REPEAT or self._send(body) != reply:
            self.run(devices)

    def run(self, devices: dict[str, str] | None = None) -> None:
        """Always asks the server at least once, which is how a vehicle hears of requests and of a restored backup."""
        restarts, more = 0, True
        self._outbox.settle()
        self._count_backlog()
        if time.monotonic() - self._heard_at > OUT_OF_TOUCH_S:
            self._ask_for_orders()
        while more:
            self._obey()
            rules_left = self._apply_rules()
            batch, body, more = self._pending() or self._stage(devices)
            try:
                reply = self._post(body)
            except ServerError as error:
                self._handle_rejection(batch, body, error)
                more = True
                continue
            if reply.restart:
                restarts += 1
                if restarts > MAX_RESTARTS:
                    raise ServerError(f"{self._client.server}: out of step; is a copy of this database syncing too?")
                self._outbox.restart(reply.restart.previous, reply.restart.marks)
                self._count_backlog()
                self._reported_health, self._wanted, more = None, [], True
                self._reported_outcomes = []
            else:
                self._acknowledge(batch, body, reply)
                more = more or any(stretch.stretch not in self._skip for stretch in reply.wanted)
                more = more or (reply.orders is not None and self._held() != batch.orders)
                more = more or rules_left or send_videos(self._store, self.transfer)
        self._limit = MAX_ITEMS
        if self._outbox.rejected():
            unsent = [unsent.trip for unsent in self._outbox.unsent()] + self._outbox.unsent_removals()
            self._outbox.forget_rejected(keep=unsent + [stretch.stretch for stretch in self._wanted])
        self.report.rejected = self._outbox.rejected()

    def _count_backlog(self) -> None:
        self._backlog = {unsent.trip: unsent.ticks_left for unsent in self._outbox.unsent()}

    def _standing(self) -> Standing:
        """Orders concern every trip, so they are gone through again only once this has changed."""
        return self._outbox.trip_changes(), self._outcomes()

    def _obey(self) -> None:
        if (standing := self._standing()) != self._swept:
            carry_out(self._store)
            self._withheld, unfinished = sweep(self._store)
            self._swept = None if unfinished else standing

    def _apply_rules(self) -> bool:
        """True if more trips are left."""
        if (standing := self._standing()) != self._ruled:
            self._ruled = None if apply_rules(self._store) else standing
        return self._ruled is None

    def _ask_for_orders(self) -> None:
        """A backlog must not leave before the vehicle has heard of the zones and erasures made meanwhile."""
        self._obey()  # data expires without a network too
        if any(self._outbox.unsent()) or self._outbox.chain().pending or self._wanted:
            reply = self._reply_in(self.transfer("GET", f"{ORDERS_PATH}?held={self._held()}"))
            if reply.orders is not None:
                self._orders.replace(reply.orders)

    def _reply_in(self, content: bytes) -> Reply:
        try:
            return unpack(content, Reply)
        except UserError as error:
            raise ServerError(f"{self._client.server}: the answer is not an acknowledgement: {error}") from error

    def _pending(self) -> tuple[Batch, bytes, bool] | None:
        body = self._outbox.chain().pending
        try:
            return (unpack(body, Batch), body, True) if body else None
        except UserError:  # damaged on disk; making it anew is always safe
            return None

    def _stage(self, devices: dict[str, str] | None) -> tuple[Batch, bytes, bool]:
        """The batch is stored before it is sent, so that after a lost reply the very same bytes go again."""
        while True:
            with self._store.transaction(write=False):
                chain = self._outbox.chain()
                skip = self._skip | self._withheld
                load = next_load(self._store, self._outbox, self._wanted, skip, self._limit, self._backlog)
            for subject, reason in load.unpackable.items():
                self._set_aside(subject, reason, None)
            health, outcomes = self._health(load, devices), self._outcomes()
            batch = Batch(
                source=chain.source,
                previous=chain.receipt,
                device=self._device,
                orders=name_of_set(outcome.stamp for outcome in outcomes),
                outcomes=[] if outcomes == self._reported_outcomes else outcomes,
                health=None if health == self._reported_health else health,
                parts=load.parts,
                removed=load.removed,
                deliveries=load.deliveries,
            )
            body = pack(batch)
            if len(load) <= 1 or self._affordable(body):
                break
            self._limit = len(load) // 2
        self._check_budget(body)
        self._outbox.set_pending(body)
        return batch, body, load.more

    def _outcomes(self) -> list[Outcome]:
        return [held.outcome for held in self._orders.held()]

    def _held(self) -> str:
        return name_of_set(outcome.stamp for outcome in self._outcomes())

    def _health(self, load: Load, devices: dict[str, str] | None) -> Health:
        return Health(
            agent=__version__,
            devices=None if devices is None else _trimmed(devices),
            backlog_trips=load.backlog_trips,
            backlog_seconds=load.backlog_ticks / TICK_HZ,
            rejected=len(self._skip),
            month_bytes=round(self._outbox.month_bytes(), -5) if self._budget else None,
            budget_bytes=self._budget,
        )

    def _affordable(self, body: bytes) -> bool:
        return self._budget is None or self._spent() + cost_of(body) <= self._budget

    def _spent(self) -> int:
        return self._outbox.month_bytes() + self._client.bytes_used - self._charged

    def _check_budget(self, body: bytes) -> None:
        if not self._affordable(body):
            raise BudgetError(
                f"the monthly data budget is spent: {self._spent():,} of {self._budget:,} bytes are used "
                f"and the next batch needs {cost_of(body):,}. The rest waits for next month, or a higher budget"
            )

    def transfer(self, method: str, path: str, body: bytes | None = None, expected: int = 0) -> bytes:
        """A file beside the batches, within the same budget. `expected` is the size of what comes back."""
        self._check_budget(body or bytes(expected))
        try:
            return self._client.request(method, path, content=body, headers={"Content-Type": MEDIA_TYPE}).content
        finally:
            self._charge()

    def _post(self, body: bytes) -> Reply:
        try:
            return self._send(body)
        finally:
            self._charge()

    def _charge(self) -> None:
        if used := self._client.bytes_used - self._charged:
            self._outbox.charge(used)
            self._charged += used

    def _send(self, body: bytes) -> Reply:
        self._check_budget(body)
        response = self._client.request("POST", UPLOAD_PATH, content=body, compressed=True)
        reply = self._reply_in(response.content)
        if reply.receipt != receipt_for(body):
            raise ServerError(f"{self._client.server}: the answer belongs to another batch")
        return reply

    def _acknowledge(self, batch: Batch, body: bytes, reply: Reply) -> None:
        marks = {part.trip: part.mark for part in batch.parts}
        with self._store.transaction():
            self._outbox.acknowledge(reply.receipt, marks, batch.removed, _subjects(batch))
            self._outbox.set_wanted((one.trip, one.first_tick, one.last_tick) for one in reply.wanted)
            if reply.orders is not None:
                self._orders.replace(reply.orders)
        for trip in marks:
            self._backlog.pop(trip, None)  # what is left of it comes first in the next batch, and is counted there
        self._reported_outcomes = batch.outcomes or (self._reported_outcomes if batch.orders else [])
        self._wanted, self._latest = reply.wanted, (body, reply)
        self._heard_at = time.monotonic()
        self._reported_health = batch.health or self._reported_health
        report = self.report
        report.batches += 1
        report.size += len(body)
        report.ticks += sum(part.mark.ticks - part.first_tick for part in batch.parts)
        report.trips |= marks.keys()
        report.removed += len(batch.removed)
        report.stretches |= {delivery.stretch for delivery in batch.deliveries}

    def _handle_rejection(self, batch: Batch, body: bytes, error: ServerError) -> None:
        """Halves a rejected batch until one item is to blame. Any other failure leaves the batch pending."""
        if error.status not in REJECTIONS or error.temporary:
            raise error
        self._outbox.set_pending(None)
        subjects = _subjects(batch)
        if not subjects:
            raise error
        if len(subjects) == 1:
            self._set_aside(subjects[0], str(error), body)
        self._limit = len(subjects) // 2 or MAX_ITEMS

    def _set_aside(self, subject: str, reason: str, body: bytes | None) -> None:
        self._outbox.reject(subject, reason, body)
        self._skip.add(subject)


def _subjects(batch: Batch) -> list[str]:
    return [part.trip for part in batch.parts] + batch.removed + [delivery.stretch for delivery in batch.deliveries]


def _trimmed(devices: dict[str, str]) -> dict[str, str]:
    return {name[:200]: storable(state) for name, state in devices.items()}
