"""Keeps ten seconds of video around each event. OpenCV loads with this module, so only with a camera."""

import logging
import os
import queue
import threading
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_agent.disk import flush
from edge_agent.pipeline import Progress
from edge_agent.sources.video import Frame
from edge_agent.store.clips import clip_file
from edge_agent.vocabulary import TICK_HZ, TICKS_PER_STEP

AROUND = 5 * TICK_HZ  # ticks before and after the event's start
SAME_MOMENT = TICK_HZ  # events this close share a clip
PRECIOUS = ("impact", "bookmark")  # these get a clip of their own name even so
WIDTH = 640
JPEG_QUALITY = 85
REMEMBERED_FRAMES = 200  # 40 s, since an unusual moment is known only once it is over
LAST_FRAME_WAIT_S = 0.5  # for perception to pass the clip's last frame on
LONGEST_HOLD_S = 2.0  # a frame is repeated this long at most; beyond that the picture is black
MAX_WAITING = 8
STOP_TIMEOUT_S = 15  # a busy board takes several seconds for a clip; the unit allows for this

log = logging.getLogger(__name__)


class _Picture(NamedTuple):
    time: float
    jpeg: NDArray[np.uint8]


class _Moment(NamedTuple):
    trip: str
    origin: float  # the monotonic time of the trip's tick 0
    tick: int
    kind: str

    def time(self, tick: int) -> float:
        return self.origin + tick / TICK_HZ


class Clips:
    """`see` is for the camera's thread and `update` for the loop. A thread of low priority encodes."""

    def __init__(self, database: Path) -> None:
        self.problem: str | None = None
        self._database = database
        self._pictures: deque[_Picture] = deque(maxlen=REMEMBERED_FRAMES)
        self._noted: deque[_Moment] = deque(maxlen=100)
        self._unfinished: list[_Moment] = []
        self._waiting: queue.SimpleQueue[tuple[_Moment, list[_Picture]] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="clips", daemon=True)
        self._thread.start()

    def see(self, frame: Frame) -> None:
        height, width = frame.image.shape[:2]
        scale = min(WIDTH / width, 1)
        size = 2 * max(round(width * scale / 2), 1), 2 * max(round(height * scale / 2), 1)
        small = cv2.resize(frame.image, size, interpolation=cv2.INTER_AREA)
        jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
        self._pictures.append(_Picture(frame.time, jpeg))

    def update(self, now: float, gained: Sequence[Progress], origin: float) -> None:
        for progress in gained:
            for event in (*progress.ongoing, *progress.events):
                moment = _Moment(progress.trip.id, origin, event.tick, event.kind)
                if not any(_covers(earlier, moment) for earlier in self._noted):
                    self._noted.append(moment)
                    self._unfinished.append(moment)
        for moment in [one for one in self._unfinished if now > one.time(one.tick + AROUND) + LAST_FRAME_WAIT_S]:
            self._hand_over(moment)

    def forget(self) -> None:
        """Drops the frames seen so far, and the clips that still wait for theirs."""
        self._pictures.clear()
        self._unfinished.clear()

    def stop(self) -> None:
        """Stores unfinished clips as far as they go."""
        for moment in list(self._unfinished):
            self._hand_over(moment)
        self._waiting.put(None)
        self._thread.join(STOP_TIMEOUT_S)

    def _hand_over(self, moment: _Moment) -> None:
        self._unfinished.remove(moment)
        first, last = moment.time(max(moment.tick - AROUND, 0)), moment.time(moment.tick + AROUND)
        pictures = [one for one in self._pictures.copy() if first - 1 / TICK_HZ <= one.time <= last]
        if self._waiting.qsize() >= MAX_WAITING and moment.kind not in PRECIOUS:
            self._report("events come faster than their clips can be encoded")
        elif pictures:
            self._waiting.put((moment, pictures))

    def _run(self) -> None:
        os.nice(10)  # on Linux, for this thread alone
        while job := self._waiting.get():
            try:
                self._write(*job)
                self._report(None)
            except (OSError, cv2.error) as error:
                self._report(f"a clip could not be stored: {error}")

    def _write(self, moment: _Moment, pictures: list[_Picture]) -> None:
        """One frame for each 5 Hz step, whenever the pictures came, so that the video keeps the trip's time."""
        ticks_seen = np.array([(one.time - moment.origin) * TICK_HZ for one in pictures])
        first = max(moment.tick - AROUND, round(ticks_seen[0]) - 1, 0)
        ticks = range(first, max(min(moment.tick + AROUND, round(ticks_seen[-1]) + 2), first + 1), TICKS_PER_STEP)
        file = clip_file(self._database, moment.trip, first, ticks[-1] + 1, moment.kind)
        file.parent.mkdir(parents=True, exist_ok=True)
        partial = file.parent.with_name("unfinished.webm")  # one name, so that power cuts leave no litter
        size = _decoded(pictures[0]).shape[1::-1]
        # VP8, since Chromium plays none of the other codecs that OpenCV's wheels can write as quickly.
        video = cv2.VideoWriter(
            str(partial), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"VP80"), TICK_HZ / TICKS_PER_STEP, size
        )
        if not video.isOpened():
            raise OSError(f"{partial} cannot be written")
        for tick in ticks:
            nearest = int(np.abs(ticks_seen - tick).argmin())
            image = cv2.resize(_decoded(pictures[nearest]), size)
            video.write(image if abs(ticks_seen[nearest] - tick) <= LONGEST_HOLD_S * TICK_HZ else np.zeros_like(image))
        video.release()
        # OpenCV does not say when a write fails. The length is written last, so a cut file lacks it.
        if round(cv2.VideoCapture(str(partial), cv2.CAP_FFMPEG).get(cv2.CAP_PROP_FRAME_COUNT)) != len(ticks):
            partial.unlink()
            raise OSError(f"{partial} was cut short; is the disk full?")
        flush(partial)
        partial.replace(file)

    def _report(self, problem: str | None) -> None:
        if problem and problem != self.problem:
            log.warning("video: %s", problem)
        self.problem = problem


def _covers(earlier: _Moment, moment: _Moment) -> bool:
    near = earlier.trip == moment.trip and abs(earlier.tick - moment.tick) <= SAME_MOMENT
    return near and (moment.kind not in PRECIOUS or moment.kind == earlier.kind)


def _decoded(picture: _Picture) -> NDArray[np.uint8]:
    return np.asarray(cv2.imdecode(picture.jpeg, cv2.IMREAD_COLOR), np.uint8)
