import gzip
from datetime import datetime, timezone

import numpy as np

from edge_agent.simulation import rig
from tests.core.drives import column, export
from tests.core.test_replay import NINE, assert_matches_toyota_reference
from tests.daemon.bench import steady_daemon


def recorded_messages(folder, can, gps):
    for line in gzip.decompress((folder / "can.log.gz").read_bytes()).decode().splitlines():
        time, _, frame = line.split()
        address, payload = frame.split("#")
        yield float(time.strip("()")), can, rig.slcan_line(int(address, 16), bytes.fromhex(payload))
    for line in (folder / "gps.nmea").read_text().splitlines():
        fields = line.split(",")
        time = datetime.strptime(fields[9] + fields[1], "%d%m%y%H%M%S.%f").replace(tzinfo=timezone.utc)
        yield time.timestamp(), gps, f"{line}\r\n".encode()


def test_the_toyota_recording_played_live_gives_what_its_replay_gives(cli, data, tmp_path, ports):
    folder, (can, gps, _) = data / "can/toyota_rav4", ports
    messages = sorted(recorded_messages(folder, can, gps), key=lambda message: message[0])
    with steady_daemon(tmp_path, rig.configuration("toyota_rav4", can, gps), devices=2):
        list(rig.play(messages))
    cli("replay", folder / "can.log.gz", folder / "gps.nmea", "--vehicle", "toyota_rav4", "--db", tmp_path / "x.db")
    live, replayed = export(cli, "ticks", tmp_path / "agent.db"), export(cli, "ticks", tmp_path / "x.db")

    wanted = [*NINE.split(), "latitude", "color", "action", "intention"]
    assert 590 <= sum(all(row[name] for name in wanted) for row in live) <= len(live) <= 610
    assert_matches_toyota_reference(live, data, shift=float(replayed[0]["time"]) - float(live[0]["time"]))
    pairs = list(zip(live, replayed, strict=False))
    for kind in ("action", "intention"):
        assert np.mean([one[kind] == other[kind] for one, other in pairs]) > 0.9
    colors = np.array([[list(bytes.fromhex(row["color"][1:])) for row in pair] for pair in pairs[5:-5]])
    assert np.median(np.abs(colors[:, 0] - colors[:, 1])) <= 4
    latitudes = [column(rows[:590], "latitude") for rows in (live, replayed)]
    assert np.nanmedian(np.abs(latitudes[0] - latitudes[1])) < 5e-5
    assert not any(command[:1] in (b"t", b"T", b"O") for command in can.received().split(b"\r")), "it must only listen"
