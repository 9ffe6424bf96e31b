"""The daemon: device threads, one 10 Hz loop, one writer and one uploader."""

import gc
import logging
import signal
import threading
import time
from contextlib import ExitStack
from pathlib import Path

from edge_agent.config import load_config
from edge_agent.daemon.loop import Loop
from edge_agent.daemon.systemd import Notifier
from edge_agent.errors import UserError
from edge_agent.status import answering

TICK_MARGIN_S = 0.0005  # so that the loop wakes just after a tick is due, never just before
LOOK_S = 1.0

log = logging.getLogger(__name__)


def run(config_file: Path) -> None:
    """Records until SIGTERM or SIGINT."""
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    config, systemd = load_config(config_file), Notifier()
    with ExitStack() as running:
        loop = Loop(config, running)
        running.enter_context(answering(config_file, loop.report))
        log.info("recording to %s whenever the car is awake", config.database)
        gc.freeze()  # a full collection would otherwise go through every module, in the middle of a tick
        systemd.ready()
        running.callback(systemd.stopping)
        due = look_at = time.monotonic()
        while not stopping.is_set():
            loop.turn(due)
            if (now := time.monotonic()) >= look_at:
                look_at = now + LOOK_S
                if not loop.writer.is_alive():
                    raise UserError(f"{config.database}: the thread that stores trips has stopped")
                systemd.describe(loop.summary())
            systemd.feed(now)
            due = now + -now % loop.period + TICK_MARGIN_S
            time.sleep(due - now)
