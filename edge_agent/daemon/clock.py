"""What time it is. Everything runs on the monotonic clock, and only a trip's start is given a date."""

import time
import uuid
from collections.abc import Iterable
from datetime import datetime, timezone
from functools import cache
from pathlib import Path

from edge_agent.records import Series
from edge_agent.store.dating import JUMP_S, Dating
from edge_agent.vocabulary import UTC

# A clock outside these was never set, or was set from a receiver's glitch.
EARLIEST, LATEST = (datetime(year, 1, 1, tzinfo=timezone.utc).timestamp() for year in (2026, 2100))
DRIFT_S = 0.2


def is_plausible(unix_time: float) -> bool:
    return EARLIEST <= unix_time < LATEST


def this_boot() -> str:
    """Names the monotonic clock's zero, which a restart of the agent leaves alone and a suspend moves."""
    return f"{_boot_id()}+{round(time.clock_gettime(time.CLOCK_BOOTTIME) - time.monotonic())}"


@cache
def _boot_id() -> str:
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:
        return str(uuid.uuid4())


class Clock:
    """Follows the system clock until a GPS receiver knows better."""

    def __init__(self) -> None:
        self.dating = Dating("system", 0)
        self.is_set = False

    def update(self, now: float, unix_time: float, series: Iterable[Series], in_trip: bool) -> Dating | None:
        """Gives the dating if it has changed."""
        fix = next((one for one in series if one.signal == UTC and len(one.times)), None)
        source, offset = self.dating
        # Once a receiver has timed a trip, its glitches must not keep moving the trip's start.
        if fix and (source == "system" or not in_trip):
            better = Dating("gps", float(fix.values[-1] - fix.times[-1]))
        elif source == "system" and (is_plausible(unix_time) or not self.is_set):
            better = Dating("system", unix_time - now)
        else:
            return None
        if better.source == source and abs(better.offset - offset) <= (JUMP_S if source == "system" else DRIFT_S):
            return None
        self.dating, self.is_set = better, better.source == "gps" or is_plausible(unix_time)
        return better
