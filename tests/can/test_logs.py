import csv
import gzip
import io
from contextlib import suppress
from time import sleep
from unittest import mock

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from edge_agent.errors import UserError
from edge_agent.sources.can import text
from edge_agent.sources.can.python_can import import_can
from edge_agent.vehicles import load_profile
from tests.can.helpers import START, candump, rav4_frames, read, write_profile
from tests.core.drives import export

RAV4 = load_profile("toyota_rav4")
FORMATS = ["log", "asc", "trc", "csv", "blf"]
TWO_BUSES = 'BO_ 1 A: 1 X\n SG_ V : 0|8@1+ (1,0) [0|0] "" X\nBO_ 2 B: 1 X\n SG_ V : 0|8@1+ (1,0) [0|0] "" X\n'


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    can, folder = import_can(), tmp_path_factory.mktemp("logs")
    for suffix in [*FORMATS, "db"]:
        with can.Logger(folder / f"drive.{suffix}", max_container_size=2000) as writer:
            for time, address, data in rav4_frames():
                writer(can.Message(timestamp=time, arbitration_id=address, data=data, is_extended_id=False, channel=0))
            while suffix == "db" and not writer.buffer.empty():  # its thread drops what is left when it stops
                sleep(0.01)
    return folder


@pytest.mark.parametrize("suffix", [*FORMATS, "db"])
def test_every_format_reads_alike_when_compressed(written, tmp_path, suffix, monkeypatch):
    monkeypatch.setattr(text, "PIECE_CHARS", 5000)
    (path := tmp_path / f"DRIVE.{suffix}.gz").write_bytes(gzip.compress((written / f"drive.{suffix}").read_bytes()))
    found, warnings = read(path, RAV4)
    assert found["speed"][:, 0] == pytest.approx(START + np.arange(200) / 50, abs=0.002, rel=0)
    assert found["speed"][:, 1] == pytest.approx(np.arange(200) / 10, abs=0.01)
    assert not warnings


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_cut_log_keeps_its_good_part(written, tmp_path, suffix):
    content = (written / f"drive.{suffix}").read_bytes()
    end = len(content) // 2 if suffix == "blf" else content.index(b"\n", len(content) // 2) - 4
    (path := tmp_path / f"cut.{suffix}").write_bytes(content[:end])
    found, warnings = read(path, RAV4)
    assert 80 < len(found["speed"]) < 120
    assert found["speed"][:, 1] == pytest.approx(np.arange(len(found["speed"])) / 10, abs=0.01)
    assert "cut" in warnings[0]


@pytest.mark.parametrize("suffix", FORMATS[:4])
def test_a_garbled_line_costs_only_itself(written, tmp_path, suffix, caplog):
    lines = (written / f"drive.{suffix}").read_text().splitlines()
    row = next(
        row for row, line in enumerate(lines) if row > 99 and any(s in line for s in ("0B4#", " B4  ", "00B4 ", "xb4"))
    )
    lines[row] = lines[row][:-2] + "z"
    (path := tmp_path / f"garbled.{suffix}").write_bytes(("\ufeff" + "\r\n".join(lines)).encode())
    found, warnings = read(path, RAV4)
    assert len(found["speed"]) == 199
    assert len(found["steering_angle"]) == 200
    assert f"skipped 1 unreadable line, from line {row + 1}" in warnings[0]
    assert not [record for record in caplog.records if record.name.startswith("can.")]


TRC = ";$FILEVERSION={}\n;$STARTTIME=45244.9\n"
COLUMNS = ";$COLUMNS=N,O,T,B,I,d,R,L,D\n"


@pytest.mark.parametrize(
    ("name", "header", "frame", "no_frame"),
    [
        ("a.asc", "base hex  timestamps absolute\n", "0.{0} 1 B4 Rx d 8", "0.4 1 ErrorFrame"),
        ("fd.asc", "base hex  timestamps absolute\n", "0.{0} CANFD 1 Rx B4 1 0 8 8", "0.4 CAN 1 Status:chip status"),
        ("1.1.trc", TRC.format(1.1), "{0}) {0}00.0 Rx 00B4 8", "4) 400.0 Warng FFFFFFFF 4 00 00 00 08 BUSHEAVY"),
        ("1.3.trc", TRC.format(1.3), "{0}) {0}00.0 1 Rx 00B4 - 8", "4) 400.0 1 Error 0008 - 4 00 19 08 08"),
        ("2.1.trc", TRC.format(2.1) + COLUMNS, "{0} {0}00.0 DT 1 00B4 Rx - 8", "4 400.0 ER 1 - Rx - 5 04 00 02 00 00"),
    ],
)
def test_a_line_cut_in_the_middle_of_a_log_gives_no_value(tmp_path, name, header, frame, no_frame):
    lines = [f"{frame.format(n)} 00 00 00 00 00 0E {end}" for n, end in enumerate(["10 00", "1", "10 00"], 1)]
    (path := tmp_path / name).write_text(header + "\n".join([*lines, no_frame, ""]))
    found, warnings = read(path, RAV4)
    assert found["speed"][:, 1] == pytest.approx([10, 10])
    assert f"skipped 1 unreadable line, from line {len(header.splitlines()) + 2}" in warnings[0]


@pytest.mark.parametrize("suffix", FORMATS)
@given(edits=st.lists(st.tuples(st.integers(0, 1999), st.binary(max_size=3)), max_size=5))
def test_a_mangled_log_reads_in_order_or_is_refused(written, suffix, edits):
    content = bytearray((written / f"drive.{suffix}").read_bytes()[:2000])
    for place, replacement in edits:
        content[place : place + 1] = replacement
    (path := written / f"mangled.{suffix}").write_bytes(content)
    with suppress(UserError):
        assert all((np.diff(rows[:, 0]) >= 0).all() for rows in read(path, RAV4)[0].values())


def test_an_asc_date_that_python_can_refuses(tmp_path):
    body = "base hex  timestamps absolute\n 0.5 1  B4  Rx   d 8 00 00 00 00 00 0E 10 00\n"
    (tmp_path / "a.asc").write_text(f"date Sat Sep 30 15:06:13.191 pm 2017\n{body}")
    (tmp_path / "b.asc").write_text(f"date Sam Okt 1 03:06:13.191 pm 2017\n{body}")
    first, second = (read(tmp_path / name, RAV4)[0]["speed"][0] for name in ("a.asc", "b.asc"))
    assert second - first == pytest.approx([86400, 0])


def test_candump_screen_output_fd_error_and_remote_frames(tmp_path):
    (path := tmp_path / "a.txt").write_text(" (1.0)  can0  0B4   [8]  00 00 00 00 00 0E 10 00\n")
    assert read(path, RAV4)[0]["speed"].tolist() == [[1, pytest.approx(10)]]
    path.write_text(f"(1.0) can0 200000B4#{'11' * 8}\n(1.1) can0 0B4#R\n(1.2) can0 0B4##1{'00' * 5}0E10{'00' * 9}\n")
    found, warnings = read(path, RAV4)
    assert (found["speed"].tolist(), warnings) == ([[1.2, pytest.approx(10)]], [])


def test_channels_find_their_buses_unless_ambiguous(tmp_path):
    (path := tmp_path / "a.log").write_text("(1) x 001#05\n(1) y 001#07\n(1) y 002#09\n")
    signals = '[signals.a]\nfrom = "A.V"\nbus = "{0}"\n[signals.b]\nfrom = "B.V"\nbus = "body"'
    assert read(path, write_profile(tmp_path, TWO_BUSES, signals.format("body")))[0]["a"][:, 1] == [7]
    assert read(path, write_profile(tmp_path, TWO_BUSES, signals.format("x")))[0]["a"][:, 1] == [5]
    with pytest.raises(UserError, match="channels x, y"):
        read(path, write_profile(tmp_path, TWO_BUSES, '[signals.a]\nfrom = "A.V"'))


@pytest.mark.parametrize("suffix", ["asc", "trc", "blf"])
@pytest.mark.parametrize("bus", [1, 2])
def test_numbered_buses_count_from_one(tmp_path, suffix, bus):
    can = import_can()
    with can.Logger(path := tmp_path / f"a.{suffix}") as writer:
        for number in (1, 2, 3):
            writer(can.Message(START, 1, is_extended_id=False, data=[number], channel=number - 1))
    profile = write_profile(tmp_path, TWO_BUSES, f'[signals.a]\nfrom = "A.V"\nbus = "{bus}"')
    assert read(path, profile)[0]["a"][:, 1].tolist() == [bus]


def test_a_missing_or_wrong_profile_names_the_right_one(data):
    for profile in (None, load_profile("j1939"), load_profile("honda_civic")):
        with pytest.raises(UserError, match="--vehicle toyota_rav4"):
            read(data / "can/toyota_rav4/can.log.gz", profile)


@pytest.mark.parametrize("piece", [300, 1_000_000])
@pytest.mark.parametrize(("step", "gap", "outcome"), [(5, 0.1, "carry on"), (3600, 600, "a new trip")])
def test_a_clock_that_steps_back_loses_nothing(tmp_path, monkeypatch, piece, step, gap, outcome):
    monkeypatch.setattr(text, "PIECE_CHARS", piece)
    frames = ((time - step * (time >= START + 10), *rest) for time, *rest in rav4_frames(1000))
    (path := tmp_path / "a.log").write_text(candump(frames))
    found, (warning,) = read(path, RAV4)
    assert found["speed"][:, 1] == pytest.approx(np.arange(1000) % 200 / 10, abs=0.01)
    assert np.diff(found["speed"][:, 0]) == pytest.approx(np.where(np.arange(999) == 499, gap, 0.02), abs=1e-4)
    assert outcome in warning


@given(first=st.integers(0, 197), count=st.integers(1, 3), error=st.sampled_from([-1e6, -9, 9, 1e6]))
def test_garbled_times_move_no_other_frame(written, first, count, error):
    assume(first > count if error < 0 else first < 200 - 2 * count)  # at the ends, they look like a gap
    frames = [frame for frame in rav4_frames() if frame[1] == 0xB4]
    frames[first : first + count] = [(time + error, *rest) for time, *rest in frames[first : first + count]]
    (path := written / "strays.log").write_text(candump(frames))
    with mock.patch.object(text, "PIECE_CHARS", 300):
        times = read(path, RAV4)[0]["speed"][:, 0]
    assert times - START == pytest.approx(np.delete(np.arange(200), range(first, first + count)) / 50, abs=1e-4)


def test_a_log_that_mixes_clocks_is_refused(tmp_path):
    frames = ((time + 100 * (row // 200 % 2), *rest) for row, (time, *rest) in enumerate(rav4_frames(5000)))
    (path := tmp_path / "a.log").write_text(candump(frames))
    with pytest.raises(UserError, match="several clocks"):
        read(path, RAV4)


def test_the_rav4_agrees_with_its_publisher(data):
    found, _ = read(data / "can/toyota_rav4/can.log.gz", RAV4)
    reference = np.genfromtxt(data / "can/toyota_rav4/reference.csv.gz", delimiter=",", names=True)
    for name in ("wheel_speed", "steering_angle"):
        assert found[name][:, 1] == pytest.approx(reference[name][np.isfinite(reference[name])], abs=0.01)


@pytest.mark.parametrize(
    ("log", "profile", "signal", "highest"),
    [
        ("obd2_j1939_mf4/drive_2024/00000001.MF4", "canedge_obd2", "latitude", 56.11),
        ("obd2_j1939_mf4/drive_2021/00000001-60FE3F04.MF4", "obd2", "engine_speed", 3113.5),
        ("obd2_j1939_mf4/j1939_idle/00000001.MF4", "j1939", "engine_speed", 653.75),
        ("honda_civic_ford_gt350/gt350/vsslog.trc.gz", "ford_fusion", "speed", 49.35 / 3.6),
        ("honda_civic_ford_gt350/civic_type_r/turnonanddrive.log.gz", "honda_civic", "steering_angle", 156.5),
    ],
)
def test_real_logs(data, log, profile, signal, highest):
    assert read(data / "can" / log, load_profile(profile))[0][signal][:, 1].max() == pytest.approx(highest, abs=0.01)


@pytest.mark.parametrize(
    ("log", "profile", "size"),
    [
        ("drive_2021/00000001-60FE3F04.MF4", "obd2", 1_900_001),
        ("drive_2024/00000001.MF4", "obd2", 700_001),
        ("j1939_idle/00000001.MF4", "j1939", 700_001),
        ("j1939_idle/00000001.MF4", "j1939", 700_020),  # between a frame and its payload
    ],
)
def test_a_cut_mf4_keeps_its_good_part(data, tmp_path, log, profile, size):
    source = data / "can/obd2_j1939_mf4" / log
    (path := tmp_path / "cut.mf4").write_bytes(source.read_bytes()[:size])
    (whole, quiet), (kept, warnings) = (read(one, load_profile(profile)) for one in (source, path))
    rows = kept["engine_speed"]
    assert 0.3 < len(rows) / len(whole["engine_speed"]) < 0.7
    np.testing.assert_array_equal(rows, whole["engine_speed"][: len(rows)])
    assert "kept the frames up to" in warnings[0]
    assert not any("cut" in warning for warning in quiet)


def test_an_mf4_without_its_payloads_is_refused_plainly(cli, data, tmp_path):
    content = (data / "can/obd2_j1939_mf4/drive_2021/00000001-60FE3F04.MF4").read_bytes()
    (path := tmp_path / "cut.mf4").write_bytes(content[:700_001])
    assert "cut or damaged" in cli("replay", path, "--vehicle", "obd2", "--db", tmp_path / "x.db", ok=False).stderr


def test_an_extra_signal_reaches_the_export(cli, tmp_path):
    write_profile(tmp_path, TWO_BUSES, '[signals.speed]\nfrom = "A.V"\n[signals.assist_state]\nfrom = "B.V"')
    (log := tmp_path / "a.log").write_text(candump((START + n / 20, 1 + n % 2, b"\x03") for n in range(100)))
    cli("replay", log, "--vehicle", tmp_path / "car.toml", "--db", tmp_path / "x.db")
    rows = list(csv.DictReader(io.StringIO(cli("export", "ticks", "--db", tmp_path / "x.db").stdout)))
    assert float(rows[10]["assist_state"]) == float(rows[10]["speed"]) == 3
    cli("export", "ticks", "--db", tmp_path / "x.db", "--output", tmp_path / "ticks.csv")
    cli("replay", tmp_path / "ticks.csv", "--db", tmp_path / "again.db")
    assert export(cli, "ticks", tmp_path / "again.db")[10]["assist_state"] == "3.0"


@pytest.mark.parametrize("suffix", ["log", "asc", "csv", "blf"])
def test_extended_ids_and_fd_frames(tmp_path, suffix):
    dbc = 'BO_ 305419896 WIDE: 64 X\n SG_ V : 496|16@1+ (1,0) [0|0] "" X\n'
    profile, can = write_profile(tmp_path, dbc, '[signals.v]\nfrom = "WIDE.V"'), import_can()
    with can.Logger(path := tmp_path / f"a.{suffix}") as writer:
        for step in range(6):
            data = bytes(62) + bytes([step, 1])
            writer(can.Message(START + step, 0x12345678 + step % 2, data=data, is_fd=True, channel=0))
    assert read(path, profile)[0]["v"][:, 1].tolist() == [256, 258, 260]
