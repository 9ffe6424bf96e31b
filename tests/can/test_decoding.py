import cantools
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_agent.errors import UserError
from edge_agent.records import Packet
from edge_agent.simulation.can import CanEncoder
from edge_agent.sources.can.decoder import CanDecoder
from edge_agent.sources.can.frames import Frames
from edge_agent.vehicles import load_profile, shipped_profiles
from edge_agent.vehicles.dbc import Dbc
from edge_agent.vehicles.messages import EXTENDED, Words
from tests.can.helpers import collect, decode, write_profile

DBC = """BO_ 256 FRONT: 8 X
 SG_ SPEED : 0|16@1+ (0.01,0) [0|250] "km/h" X
 SG_ OK : 16|1@1+ (1,0) [0|1] "" X
CM_ SG_ 256 "a comment that never ends
BO_ 257 REAR: 8 X
 SG_ SPEED : 0|16@1+ (0.01,0) [0|250] "km/h" X
 SG_ BROKEN : what
BO_ 258 PAGES: 8 X
 SG_ PAGE M : 0|8@1+ (1,0) [0|0] "" X
 SG_ 1ST m1 : 8|8@1+ (1,0) [0|0] "" X
VAL_ 999 NOTHING 0 "x";
"""
AVERAGE = (
    '[signals.speed]\nfrom = ["FRONT.SPEED", "REAR.SPEED"]\nvalid = "FRONT.OK"\n[signals.state]\nfrom = "PAGES.1ST"'
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("dbc")


@given(st.integers(0, 2**32))
def test_fields_agree_with_cantools(folder, seed):
    rng = np.random.default_rng(seed)
    length = int(rng.choice([8, 12, 64]))
    text, floats = 'VERSION ""\n', ""
    for index in range(12):
        bits, little = int(rng.choice([rng.integers(1, 65), 32, 64])), rng.integers(2)
        first = int(rng.integers(0, 8 * length - bits + 1))
        text += f"BO_ {index} M{index}: {length} X\n SG_ S : {first if little else first ^ 7}|{bits}@{little}"
        text += f'{rng.choice(["+", "-"])} (0.25,-3.5) [0|0] "" X\n'
        floats += f"SIG_VALTYPE_ {index} S : {bits // 32};\n" * (bits in (32, 64) and index % 2)
    (folder / "random.dbc").write_text(text + floats)
    oracle = cantools.database.load_string(text + floats)
    data = [rng.bytes(length) for _ in range(5)]
    words = Words(Frames.of(range(5), range(5), data).payloads)
    for field in Dbc(folder / "random.dbc").fields:
        expected = [oracle.decode_message(field.message.name, one, scaling=False)["S"] for one in data]
        np.testing.assert_equal(field.raw(words, np.arange(5)).tolist(), expected)


@pytest.mark.parametrize("path", sorted(shipped_profiles()["obd2"].parent.glob("*.dbc")), ids=lambda path: path.name)
def test_shipped_dbcs_agree_with_cantools(path):
    oracle = cantools.database.load_file(path, strict=True)
    rng = np.random.default_rng(0)
    for field in Dbc(path).fields:
        bits = sum(branch.multiplexer.encode(branch.ranges[0][0]) for branch in field.branches)
        data = rng.bytes(field.message.length)
        if path.stem == "obd2":
            data = (bits | 0x0C4100 * (len(field.branches) < 3)).to_bytes(3, "little") + data[3:]
        frame = Words(Frames.of([0], [0], [data]).payloads), np.arange(1)
        assert field.selected(*frame)[0]
        expected = oracle.decode_message(field.message.name, data, decode_choices=False)[field.name]
        assert field.physical(field.raw(*frame))[0] == pytest.approx(expected)


def test_every_real_dbc_loads_whole(data):
    for path in data.glob("can/**/*.dbc"):
        lines = [line.split() for line in path.read_text(errors="replace").splitlines()]
        dbc = Dbc(path)
        assert len(dbc.messages) == sum(words[:1] == ["BO_"] and len(words) > 2 for words in lines)
        assert len(dbc.fields) == sum(words[:1] == ["SG_"] and len(words) > 2 for words in lines)


def test_unavailable_invalid_short_and_unknown_frames_give_nothing(tmp_path):
    profile = write_profile(tmp_path, DBC, AVERAGE)
    frames = [(256, "ffff01"), (256, "100e00"), (256, "10"), (258, "0709"), (258, "01"), (256 | EXTENDED, "100e01")]
    decoder = CanDecoder(profile)
    assert decoder.decode([Packet(0, bytes.fromhex(data), address) for address, data in frames]) == []
    assert decoder.rejected == 3


def test_messages_are_averaged_until_one_is_stale(tmp_path):
    decoder = CanDecoder(write_profile(tmp_path, DBC, AVERAGE))
    packets = [Packet(0, b"\x20\x1c", 257), Packet(0.1, b"\x10\x0e\x01", 256), Packet(9, b"\x10\x0e\x01", 256)]
    assert decoder.decode(packets)[0].values == pytest.approx([15, 10])


@given(
    st.lists(st.tuples(st.integers(256, 258), st.binary(max_size=4), st.floats(0, 1)), max_size=40), st.integers(1, 9)
)
def test_block_size_changes_nothing(folder, frames, size):
    profile = write_profile(folder, DBC, AVERAGE)
    times = np.cumsum([step for *_, step in frames])
    packets = [Packet(time, data, address) for time, (address, data, _) in zip(times, frames, strict=True)]
    decoder = CanDecoder(profile)
    parts = [one for first in range(0, len(packets), size) for one in decoder.decode(packets[first : first + size])]
    assert collect(parts) == collect(CanDecoder(profile).decode(packets))


@pytest.mark.parametrize("name", ["toyota_rav4", "alfa_giulia", "ford_fusion"])
def test_encoded_values_come_back(name):
    values = {"speed": 12.3, "wheel_speed": 12, "steering_angle": -47.3, "accel_long": -1.5, "accel_lat": 2}
    values |= {"yaw_rate": -9, "brake": 20, "accelerator": 30, "engine_speed": 2000, "reverse": 1, "brake_pressed": 0}
    profile = load_profile(name)
    found = decode(profile, *((address, data.hex()) for address, data in CanEncoder(profile).encode(values)))
    assert {signal: rows[0] for signal, rows in found.items()} == pytest.approx(values, abs=0.2)


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_a_relative_steering_angle_finds_each_new_zero(size):
    profile = load_profile("ford_fusion")
    others = [Packet(0, data, id_) for id_, data in CanEncoder(profile).encode({"speed": 10, "yaw_rate": 0})]
    packets = []
    for time, zero in [(0, 205), (0.1, 205), (60, -18), (60.1, -18)]:
        steering = Packet(0, (32000 + 10 * zero).to_bytes(2, "big") + bytes(6), 0x85)
        packets += [packet._replace(time=time) for packet in (*others, steering)]
    decoder = CanDecoder(profile)
    found = collect(one for at in range(0, len(packets), size) for one in decoder.decode(packets[at : at + size]))
    assert [angle for _, angle in found["steering_angle"]] == pytest.approx([0] * 4, abs=0.01)


def test_j1939_matches_by_pgn_and_drops_reserved_values():
    frames = [(0x0CF00417, "ffffff4014ffffff"), (0x18F00400, "ffffff00feffffff"), (0x0CF00500, "ffffff4014ffffff")]
    found = decode(load_profile("j1939"), *((address | EXTENDED, data) for address, data in frames))
    assert found == {"engine_speed": [648]}


def test_obd_takes_any_responder_and_prefers_the_pedal():
    throttle, pedal = (0x7E8, "034111ff"), (0x7E9, "03415a33")
    found = decode(
        load_profile("obd2"), throttle, pedal, throttle, (0x18DAF110 | EXTENDED, "03410d24"), (0x7E8, "21410d24")
    )
    assert found == {"accelerator": pytest.approx([100, 20]), "speed": pytest.approx([10])}


def test_files_as_windows_saves_them(tmp_path):
    (tmp_path / "car.dbc").write_bytes(b"\xef\xbb\xbf" + DBC.replace(" SG_", "\tsg_").replace("\n", "\r\n").encode())
    (tmp_path / "car.toml").write_bytes(
        b'\xef\xbb\xbfDBC = "car.dbc"\r\n[Signals.Speed]\r\nFrom = "front.speed"\r\nunit = "KPH"'
    )
    assert decode(load_profile(tmp_path / "car.toml"), (256, "100e")) == {"speed": pytest.approx([10])}


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ('[signals.speed]\nfrom = "FRONT.SPED"', "line 2.*did you mean 'FRONT.SPEED'"),
        ('[signals.yawrate]\nfrom = "FRONT.SPEED"', "did you mean 'yaw_rate'"),
        ('[signals.yaw_rate]\nfrom = "FRONT.SPEED"', "not a unit of yaw_rate"),
        ('[signals.wheel_speed]\nfrom = "FRONT.SPEED"\nunit = "rad/s"', "wheel_radius"),
        ('[signals.speed]\nfrom = "REAR.BROKEN"', "car.dbc, line 7"),
    ],
)
def test_profile_errors_name_the_cause(tmp_path, toml, message):
    with pytest.raises(UserError, match=message):
        write_profile(tmp_path, DBC, toml)


@given(st.lists(st.tuples(st.integers(0, len(DBC)), st.text('0123456789|@+-(),:mM"e \n', max_size=3)), max_size=6))
def test_a_mangled_dbc_decodes_or_is_refused(folder, edits):
    text = DBC
    for place, replacement in edits:
        text = text[:place] + replacement + text[place + 1 :]
    try:
        profile = write_profile(folder, text, AVERAGE)
    except UserError:
        return
    found = decode(profile, *((address, "01" * size) for address in (256, 257, 258) for size in (0, 8, 64)))
    assert all(np.isfinite(values).all() for values in found.values())
