import re

import cv2
import httpx
import numpy as np
import pytest

from edge_agent.daemon.clips import Clips
from edge_agent.pipeline import Progress
from edge_agent.records import Event, Trip
from edge_agent.simulation import rig, town
from edge_agent.sources.video import Frame
from edge_agent.store import Store
from edge_agent.store.clips import clips_folder, clips_of
from edge_agent.vehicles import load_profile
from tests.camera import networks
from tests.camera.road import Road, write_video
from tests.daemon.bench import steady_daemon
from tests.daemon.conftest import ports  # noqa: F401
from tests.waiting import wait_for

ORIGIN = 500.0


def film(database, events, seconds=30, sees=lambda tick: tick % 2 == 0):
    """Each frame's brightness is half its tick. `events` maps a tick to what becomes known at it."""
    clips = Clips(database)
    for tick in range(seconds * 10):
        if sees(tick):
            clips.see(Frame(tick, ORIGIN + tick / 10, np.full((91, 161, 3), tick // 2, np.uint8)))
        clips.update(ORIGIN + tick / 10, [Progress(Trip("t", 0), events=events.get(tick, []))], ORIGIN)
    clips.stop()
    wait_for(lambda: not clips._thread.is_alive())
    return clips


def brightness(clip):
    video, means = cv2.VideoCapture(str(clip.file)), []
    while video.grab():
        means.append(video.retrieve()[1].mean())
    return np.array(means)


def test_a_clip_is_ten_seconds_around_its_event_and_chromium_plays_it(tmp_path, screen):
    film(tmp_path / "a.db", {140: [Event(100, "harsh_braking")]})
    (clip,) = clips_of(tmp_path / "a.db", "t")
    assert clip[1:] == (50, 149, "harsh_braking")
    assert brightness(clip) == pytest.approx(np.arange(25, 75), abs=4)
    screen.goto(clip.file.as_uri())
    played = "async v => { v.muted = true; await v.play(); return [v.duration, v.videoWidth] }"
    assert screen.locator("video").evaluate(played) == [10, 160]


def test_a_slow_or_lost_camera_keeps_the_clip_in_step_with_the_trip(tmp_path):
    film(tmp_path / "a.db", {100: [Event(100, "impact")]}, sees=lambda tick: tick % 10 == 0 and not 70 < tick < 140)
    means = brightness(*clips_of(tmp_path / "a.db", "t"))
    assert means[[0, 10, 27, 45]] == pytest.approx([25, 35, 0, 70], abs=4)


def test_events_of_one_moment_share_a_clip_and_the_ends_of_a_trip_cut_it_short(tmp_path):
    together = [Event(150, "harsh_braking"), Event(152, "swerving"), Event(155, "bookmark")]
    film(tmp_path / "a.db", {10: [Event(10, "impact")], 160: together, 290: [Event(290, "bookmark")]})
    assert [clip[1:] for clip in clips_of(tmp_path / "a.db", "t")] == [
        (0, 59, "impact"),
        (100, 199, "harsh_braking"),
        (105, 204, "bookmark"),
        (240, 299, "bookmark"),
    ]


def test_no_frames_give_no_clip_and_a_folder_that_cannot_be_written_is_reported(tmp_path):
    events = {100: [Event(100, "impact")]}
    assert film(tmp_path / "a.db", events, sees=lambda tick: False).problem is None
    clips_folder(tmp_path / "a.db").touch(exist_ok=False)
    assert "could not be stored" in film(tmp_path / "a.db", events).problem


def test_a_tap_on_the_real_daemons_display_leaves_a_bookmark_and_its_clip(tmp_path, ports):  # noqa: F811
    video = write_video(tmp_path / "road.mp4", [Road().picture(2.0 * frame) for frame in range(5)], 5)
    camera = f'[camera]\ndevice = "{video}"\ndetector = "{networks.yolov8(tmp_path / "red.onnx")}"\n'
    configuration = rig.configuration("toyota_rav4", *ports) + camera + "[display]\nport = 0\n"
    with steady_daemon(tmp_path, configuration, devices=3):
        wait_for(lambda: "display on" in (tmp_path / "agent.log").read_text())
        url = re.search(r"display on (\S+)", (tmp_path / "agent.log").read_text())[1]
        taps = [4]
        for seconds in rig.play(rig.schedule(town.drive(7, 1), 1.8e9, load_profile("toyota_rav4"), *ports)):
            if taps and seconds > taps[0]:
                assert httpx.post(url + "/command", json={"do": "bookmark"}, timeout=30).status_code == 202
                taps.pop()
    with Store(tmp_path / "agent.db") as store:
        (trip,) = store.trips()
        (bookmark,) = [event for event in store.events(trip) if event.kind == "bookmark"]
    (clip,) = [clip for clip in clips_of(tmp_path / "agent.db", trip.id) if clip.kind == "bookmark"]
    assert clip.first_tick < bookmark.tick < clip.last_tick
    assert brightness(clip).max() > 30
