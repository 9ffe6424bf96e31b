import gzip
import re
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_agent.errors import UserError
from edge_agent.sources.files import RecordingFile
from edge_agent.sources.tables import drive, rows
from tests.gps.helpers import NOON, read_with, same

CLEAN = "time,speed,engine_speed,reverse\n0.0,1.5,1234.5,0\n0.1,,900,1\n0.2,-2.25,1100,0\n"
SEMICOLONS = CLEAN.replace(",", ";")
HEADER, BODY = CLEAN.split("\n", 1)


@pytest.fixture
def read(tmp_path):
    return lambda content, name="drive.csv", **options: read_with(drive, tmp_path / name, content, **options)


def test_an_empty_cell_is_no_measurement(read):
    signals, warnings = read(CLEAN)
    assert np.array(signals["speed"]).tolist() == [[0, 0.2], [1.5, -2.25]]
    assert (signals["engine_speed"][1].tolist(), warnings) == ([1234.5, 900, 1100], "")


VARIANTS = {
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": CLEAN.replace(",,", ",nan,").replace(",", "   "),
    "spaces": CLEAN.replace(",", " , "),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1234", "1.234").replace("1100", "1.100"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"').replace("1100", '"1,100"'),
    "quoted decimal commas": re.sub(r"[^,\n]+", lambda cell: f'"{cell[0]}"', CLEAN).replace(".", ","),
    "letter case": CLEAN.upper().replace("E_S", "E S"),
    "camel case": CLEAN.replace("engine_speed", "EngineSpeed"),
    "title": "sep=,\nTest drive, time and speed\nStart time,12:00\n\n" + CLEAN,
    "units": f"{HEADER}\ns,m/s,1/min,-\n{BODY}",
    "commented header": "# " + CLEAN + "# the end, 3 rows\n",
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "repeated header": CLEAN.replace("0.2,", HEADER + "\n0.2,"),
    "totals": CLEAN + "Total,-0.75,3234.5,1\n",
    "trailing separators": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "words": CLEAN.replace(",,", ",#N/A,").replace(",0\n", ",FALSE\n").replace(",1\n", ",True\n"),
    "minus signs": CLEAN.replace("-", "−"),
    "notes with line breaks": f"{HEADER},note\n" + BODY.replace("\n", ',"a,\n""b"""\n'),
    "slightly out of order": "\n".join([HEADER, *BODY.split()[::-1]]),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_ordinary_variants_read_the_same(read, name):
    assert same(read(VARIANTS[name])[0], read(CLEAN)[0])


@pytest.mark.parametrize("header", ["Time (ms),Speed [km/h]", "time,speed\n[ms],[km/h]"])
def test_stated_units_are_converted(read, header):
    assert np.array(read(header + "\n500,36\n")[0]["speed"]).tolist() == [[0.5], [10]]


@pytest.mark.parametrize(
    "text",
    [
        "1782907200500",
        "2026-07-01T12:00:00.5Z",
        "2026-07-01 14:00:00.500+02:00",
        "2026-07-01 07:00:00.5 -0500",
        "2026/07/01 12:00:00.5 UTC",
        "01.07.2026 12:00:00,5",
        "1 Jul 2026 12:00:00.5",
        "July 1, 2026 12:00:00.5 PM",
        "Wed Jul 1 12:00:00.5 2026",
    ],
)
def test_date_spellings(read, text):
    assert read(f"time;speed\n{text};1\n")[0]["speed"][0].tolist() == [NOON + 0.5]


def test_a_later_date_settles_day_and_month(read):
    assert read("time,speed\n7/1/2026 12:00:00,1\n7/13/2026 12:00:00,1\n")[0]["speed"][0][0] == NOON


def test_a_time_of_day_takes_its_date_from_another_column_or_runs_past_midnight(read):
    assert read("Date,Time,Speed\n2026-07-01,12:00:00,1\n")[0]["speed"][0].tolist() == [NOON]
    assert read("time,speed\n23:59:59,1\n00:00:01,1\n")[0]["speed"][0].tolist() == [86_399, 86_401]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("900", "about 900"), "line 3, column 'engine_speed': 'about 900' is not a number"),
        ("time;engine_speed\n1;1,234\n", "line 2, column 'engine_speed': '1,234' is ambiguous"),
        ("time,speed\n01/07/2026 12:00:00,1\n", "line 2, column 'time': '01/07/2026 12:00:00' is ambiguous"),
        ("time,speed\n2026-07-01 12:00:00 CEST,1\n", "line 2, column 'time'"),
        ("time,speed\nJuly 1 12:00:00,1\n", "lacks the year"),
        ("time,speed\n12:30,1\n", "minutes and seconds"),
        ("time,speed\n12893233616460,1\n", "too large for seconds"),
        ("Time,Speed,Gear,Oil,Blinker\n0,50,1,1,1\n", "line 1: the unit of 'Speed' is ambiguous"),
        ("time,speed\n0,1\n60,1\n0,1\n", "line 4, column 'time': '0' is 60.0 s before"),
        ("time,speed\n0,1\n0,1,2,5\n", "line 3: 4 cells, but the table has 2 columns"),
        ('time,speed\n0,1\n1,"2\n2,3\n', "line 3: a quotation mark"),
        ("time,speed,Speed\n0,1,2\n", "columns 2 and 3 are both called 'speed'"),
        ("time,speed (furlongs)\n0,1\n", "'furlongs' is not a unit of speed"),
        ("time,velocity\n0,1\n", "line 1: none of the columns time, velocity is a signal"),
        ("seconds,speed\n0,1\n", "is called 'time'"),
        ("0,1\n1,2\n", "table.columns"),
        ("time,speed\n", "no data rows"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("time,speed\n0,1\n" + "1" * 700_000, "line 3: longer than the limit"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_bad_or_ambiguous_input_names_line_value_and_cause(read, content, message):
    with pytest.raises(UserError, match=re.escape(message)):
        read(content)


def test_a_misspelt_column_is_pointed_out(read):
    assert "'yaw_rat'" in read("time,speed,yaw_rat,color\n0,1,2,#000000\n")[1]


@pytest.mark.parametrize("ending", ["0.3,1", "0.3,1,900,-", "0.3,1,900,1\0\0\0", '0.3,1,900,"1'])
def test_a_cut_table_keeps_its_good_part(read, ending):
    signals, warnings = read(CLEAN + ending)
    assert same(signals, read(CLEAN)[0])
    assert "middle of line 5" in warnings


def test_a_cut_archive_never_gives_half_a_number(read):
    archive = gzip.compress(("time,speed\n" + "".join(f"{row},12.345678\n" for row in range(3000))).encode())
    for end in range(2000, 2010):
        signals, warnings = read(archive[:end], "drive.csv.gz")
        assert set(signals["speed"][1]) == {12.345678}
        assert "archive is cut" in warnings


def test_targets_are_read_only_when_asked_for(read):
    table = "time,speed,intention,gaze_x\n0,1,Left Turn,0.5\n1,1,,\n"
    assert read(table)[0].keys() == {"speed"}
    signals, _ = read(table, targets=True)
    np.testing.assert_array_equal([signals["intention"][1], signals["gaze_x"][1]], [[1, np.nan], [0.5, np.nan]])
    with pytest.raises(UserError, match="line 2, column 'intention': 'Left' is not one of following"):
        read(table.replace(" Turn", ""), targets=True)


def test_exported_trips_that_overlap_follow_each_other(read):
    signals, warnings = read("time,speed,trip\n0,1,a\n100,1,a\n0,2,b\n50,2,b\n9000,3,c\n")
    assert signals["speed"][0].tolist() == [0, 100, 3600, 3650, 9000]
    assert "trips overlap" in warnings


@given(st.lists(st.tuples(st.integers(-20, 20), st.none() | st.floats(-30, 110)), min_size=1), st.integers(1, 200))
def test_block_size_changes_nothing(read, monkeypatch, cells, size):
    measured = [(row + jitter / 10, speed) for row, (jitter, speed) in enumerate(cells)]
    monkeypatch.setattr(rows, "BLOCK_CHARACTERS", size)
    signals, _ = read("time,speed\n" + "".join(f"{time},{'' if v is None else v}\n" for time, v in measured))
    expected = sorted((pair for pair in measured if pair[1] is not None), key=lambda pair: pair[0])
    assert list(zip(*signals.get("speed", ()), strict=True)) == expected


def test_memory_does_not_grow_with_length(tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "BLOCK_CHARACTERS", 20_000)
    peaks = []
    for count in (10_000, 100_000):
        (path := tmp_path / "long.csv").write_text("time,speed\n" + "".join(f"{row},1.5\n" for row in range(count)))
        tracemalloc.start()
        assert sum(len(block.series[0].times) for block in drive.read(RecordingFile(path), None)) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


DAMAGE = st.binary(max_size=3) | st.sampled_from(
    [b'"', b",", b"\n", b"1e999", b"9" * 30, b"12:00:00", b"\0", b"(", b"#"]
)


@given(st.sampled_from(list(VARIANTS.values())), st.lists(st.tuples(st.floats(0, 1), DAMAGE), max_size=5))
def test_a_damaged_table_is_read_or_refused(read, table, edits):
    content = table.encode()
    for place, new in edits:
        start = int(place * len(content))
        content = content[:start] + new + content[start + 1 :]
    try:
        outcome = all(np.isfinite(pair).all() for pair in read(content)[0].values())
    except UserError as error:
        outcome = "drive.csv" in str(error)
    assert outcome


def test_slow_tables_overlap_even_if_they_share_no_second(cli, tmp_path):
    for first in (0, 1):
        (tmp_path / f"{first}.csv").write_text("time,speed\n" + "".join(f"{t},9\n" for t in range(first, 60, 2)))
    assert "--each" in cli("replay", *tmp_path.glob("*.csv"), "--db", tmp_path / "x.db", ok=False).stderr


def timed(form, rows=200, start=1_532_610_000):
    return "time,speed\n" + "".join(f"{form(start + row / 10)},{row / 10}\n" for row in range(rows))


@pytest.mark.parametrize("count", [30, 60, 200, 40_000])
def test_rows_that_share_whole_seconds_are_spread_over_them(read, count):
    (signals, warnings), (clean, _) = read(timed(int, count)), read(timed("{:.1f}".format, count))
    np.testing.assert_allclose(signals["speed"], clean["speed"], rtol=0, atol=1e-5)
    assert "whole seconds" in warnings


def test_a_last_burst_of_rows_does_not_spoil_a_clean_table(read):
    signals, warnings = read(timed(float, 6000) + "".join(f"1532610700,{row}\n" for row in range(12)))
    assert (len(signals["speed"][0]), warnings) == (6012, "")


COARSE = {
    "exponent": "{:.5E}".format,
    "minutes": lambda time: time // 60 * 60,
    "two seconds": lambda time: time // 2 * 2,
}


@pytest.mark.parametrize("form", COARSE.values(), ids=COARSE)
def test_times_that_lost_their_digits_are_refused(read, form):
    with pytest.raises(UserError, match=r"rows share the time 1532610000 s.*spreadsheet"):
        read(timed(form, 2000))


def test_rows_of_one_signal_each_and_repeated_rows_may_share_a_time(read):
    rows = "".join(f"{time},{time},\n{time},,{900 + time}\n{time},,{900 + time}\n" for time in range(0, 300, 5))
    signals, warnings = read("time,speed,engine_speed\n" + rows)
    assert (signals["speed"][0].tolist(), warnings) == (list(range(0, 300, 5)), "")
