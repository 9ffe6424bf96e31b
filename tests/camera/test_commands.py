import json

import cv2
import numpy as np
import pytest

from edge_agent.simulation import rig
from edge_agent.sources.video import VideoFile
from tests.camera.road import FOCAL, MOUNT_HEIGHT, Road
from tests.core.drives import export
from tests.daemon.bench import daemon, drive


def camera_section(detector):
    return f'[camera]\ndetector = "{detector}"\nmount_height = {MOUNT_HEIGHT}\n'


def test_perceive_prints_a_line_per_frame_with_boxes_in_pixels(cli, tmp_path, clip, red_detector):
    options = ["--detector", red_detector, "--focal", FOCAL, "--mount-height", MOUNT_HEIGHT, "--json"]
    lines = [json.loads(line) for line in cli("perceive", clip, *options, cwd=tmp_path).stdout.splitlines()]
    assert [(line["file"], line["frame"]) for line in lines] == [(str(clip), frame) for frame in range(30)]
    for line in lines[2:]:
        distance, (car,) = 20 - 0.2 * line["frame"], line["objects"]
        assert (car["category"], car["track"], car["distance"]) == ("car", 1, line["lead_distance"])
        assert car["box"] == pytest.approx(Road().box(distance, 0.4), abs=2.5)
        assert line["lead_distance"] == pytest.approx(distance, rel=0.1)
        assert line["lane_offset"] == pytest.approx(0.4, abs=0.1)
    assert lines[-1]["lane_position"] == "right"
    assert not list(tmp_path.iterdir())


def test_perceive_draws_pictures_and_video(cli, tmp_path, clip, red_detector):
    pictures = [tmp_path / "road.png", tmp_path / "road.JPG"]
    for path in pictures:
        cv2.imwrite(str(path), Road(markings=("solid", "solid"), horizon=140).picture(car_at=15))
    report = cli("perceive", *pictures, clip, "--detector", red_detector, cwd=tmp_path).stdout
    assert "1 object, lead 15." in report
    assert "the camera points 5° down" in report
    video, *drawn = sorted((tmp_path / "perceived").iterdir(), key=lambda path: path.suffix == ".jpg")
    frames = [frame.image for frame in VideoFile(video).frames()]
    assert (len(drawn), len(frames)) == (2, 30)
    for image in (frames[-1], *(cv2.imread(str(path)) for path in drawn)):
        blue, green, red = image[300, 320].astype(int)
        assert green > max(blue, red) + 10  # the lane is tinted


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.mp4", b"", "not a picture or video"),
        ("a.txt", b"notes\n" * 1000, "not a picture or video"),
        ("a.png", b"\x89PNG\r\n\x1a\n" + bytes(99), "damaged"),
        ("a.pgm", b"P5 9000 9000 255 " + bytes(99), "beyond the limit"),
    ],
    ids=["empty", "text", "damaged", "huge"],
)
def test_perceive_names_a_bad_file(cli, tmp_path, red_detector, name, content, message):
    (tmp_path / name).write_bytes(content)
    error = cli("perceive", tmp_path / name, "--detector", red_detector, "--json", ok=False).stderr
    assert f"{name}: " in error
    assert message in error


def test_replay_takes_a_video_at_an_offset(cli, tmp_path, clip, red_detector):
    table, database = tmp_path / "drive.csv", tmp_path / "agent.db"
    table.write_text("time,speed,yaw_rate\n" + "".join(f"{100 + tick / 10},20,0\n" for tick in range(80)))
    assert "models fetch" in cli("replay", table, clip, "--db", database, ok=False).stderr
    (tmp_path / "agent.toml").write_text(camera_section(red_detector))
    cli("replay", table, clip, "--offset", f"{clip}=2", "--db", database, "--config", tmp_path / "agent.toml")
    objects, ticks = export(cli, "objects", database), export(cli, "ticks", database)
    assert [float(row["time"]) for row in objects[:16]] == pytest.approx(102 + np.arange(16) / 5)
    assert {(row["track"], row["category"]) for row in objects} == {("1", "car")}
    before, during, after = ticks[19], ticks[40], ticks[70]
    assert before["lead_distance"] == before["attention"] == after["lane_offset"] == after["attention"] == ""
    assert float(during["lead_distance"]) == pytest.approx(16, rel=0.1)
    assert float(during["lane_offset"]) == pytest.approx(0.4, abs=0.1)
    assert during["attention"]


def test_run_takes_a_video_file_as_its_camera(cli, tmp_path, clip, red_detector):
    ports = [rig.Port() for _ in range(3)]
    configuration = rig.configuration("toyota_rav4", *ports) + camera_section(red_detector) + f'device = "{clip}"\n'
    try:
        with daemon(tmp_path, configuration, devices=3):
            drive(tmp_path, ports, 5)
    finally:
        for port in ports:
            port.close()
    ticks, objects = (export(cli, kind, tmp_path / "agent.db") for kind in ("ticks", "objects"))
    assert {row["category"] for row in objects} == {"car"}
    assert 13 < np.median([float(row["lead_distance"]) for row in ticks if row["lead_distance"]]) < 21
    assert np.median([float(row["lane_offset"]) for row in ticks if row["lane_offset"]]) == pytest.approx(0.4, abs=0.1)
    assert any(row["attention"] for row in ticks)
