import numpy as np
import pytest

from edge_agent.commissioning.check import check_profile
from edge_agent.commissioning.suggest import suggest_profile
from edge_agent.errors import UserError
from edge_agent.simulation import town
from edge_agent.simulation.can import CanEncoder
from edge_agent.simulation.serial import nmea_sentences
from edge_agent.sources.files import RecordingFile
from edge_agent.sources.recording import merge, read_file
from edge_agent.vehicles import load_profile
from tests.can.helpers import candump, read, write_profile

# signal: the DBC's name, unit, and the scale that its values really need
CARS = {
    "german": {
        "speed": ("ESP_v_Signal", "Unit_KiloMeterPerHour", 1),
        "steering_angle": ("LWI_Lenkradwinkel", "Unit_DegreOfArc", 1),
        "yaw_rate": ("ESP_Gierrate", "Grad/Sek", -1),
        "accel_long": ("ESP_Laengsbeschl", "m/s2", -2),
        "accel_lat": ("ESP_Querbeschleunigung", "Unit_ForceOfGravi", 1),
    },
    "terse": {
        "speed": ("VehicleSpeed", "", 1 / 3.6),
        "steering_angle": ("SAS_Angle", "Deg", 1),
        "yaw_rate": ("YawRate", "", 57.29578),
        "accel_long": ("Sensor1", "m/s^2", 1),
        "accel_lat": ("Sensor2", "m/s^2", -0.5),
    },
}


def suggested(folder, log, dbc):
    (folder / "elsewhere").mkdir()
    (path := folder / "elsewhere/new.toml").write_text(suggest_profile([log], [dbc]), encoding="utf-8")
    return load_profile(path)


@pytest.mark.parametrize("car", CARS)
def test_an_invented_car_with_a_faulty_dbc(tmp_path, car):
    dbc = toml = ""
    for index, (signal, (name, unit, scale)) in enumerate(CARS[car].items()):
        dbc += f'BO_ {index + 1} M{index}: 4 X\n SG_ {name} : 0|32@1- (0.0001,0) [0|0] "{unit}" X\n'
        toml += f'[signals.{signal}]\nfrom = "M{index}.{name}"\nscale = {scale}\n'
        if (car, signal) == ("german", "steering_angle"):  # a magnitude and a sign
            dbc = dbc.replace(f"{name} : 0|32@1-", f"{name} : 0|31@1+")
            dbc += ' SG_ LWI_VZ_Lenkradwinkel : 31|1@1+ (1,0) [0|1] "" X\n'
            toml += f'sign_bit = "M{index}.LWI_VZ_Lenkradwinkel"\n'
    encoder = CanEncoder(true := write_profile(tmp_path, dbc, toml))
    drive = town.drive(120, seed=1)
    rows = ({name: values[row] for name, values in drive.items()} for row in range(0, len(drive["time"]), 2))
    (log := tmp_path / "a.log").write_text(candump((r["time"], *frame) for r in rows for frame in encoder.encode(r)))
    found, expected = read(log, suggested(tmp_path, log, tmp_path / "car.dbc"))[0], read(log, true)[0]
    for signal in CARS[car]:
        np.testing.assert_allclose(found[signal], expected[signal], rtol=1e-3, err_msg=signal)


@pytest.mark.parametrize(
    ("car", "dbc"), [("toyota_rav4", "toyota_new_mc_pt_generated.dbc"), ("alfa_giulia", "fca_giorgio.dbc")]
)
def test_real_cars_come_out_like_their_profiles(data, tmp_path, car, dbc):
    log = data / "can" / car / "can.log.gz"
    found = read(log, suggested(tmp_path, log, log.parent / "dbc" / dbc))[0]
    expected = read(log, load_profile(car))[0]
    assert found.keys() == expected.keys()
    for signal in ("speed", "wheel_speed", "steering_angle", "yaw_rate", "accel_long", "accel_lat", "engine_speed"):
        np.testing.assert_allclose(found[signal], expected[signal], err_msg=signal)


def test_check_names_each_fault_once(cli, data, tmp_path):
    log, good = data / "can/alfa_giulia/can.log.gz", load_profile("alfa_giulia")
    assert "wrong" not in {one.finding.verdict for one in check_profile([log], good)}
    text = good.path.read_text().replace("scale = -1", "scale = 1").replace("scale = 2 #", "#")
    (tmp_path / "bad.toml").write_text(text.replace("alfa_giulia.dbc", str(good.path.with_suffix(".dbc"))))
    result = cli("vehicle", "check", log, "--vehicle", tmp_path / "bad.toml", ok=False)
    assert "wrong signals: accel_long, yaw_rate" in result.stderr
    assert "multiply its scale by -1" in result.stdout


def test_a_loggers_own_gnss_and_imu_are_found(data, tmp_path):
    folder = data / "can/obd2_j1939_mf4"
    log = folder / "drive_2021/00000001-60FE3F04.MF4"
    found = read(log, suggested(tmp_path, log, folder / "dbc/canmod-gps.dbc"))[0]
    expected = read(log, load_profile("canedge_obd2"))[0]
    assert "accel_long" not in found
    for signal in ("latitude", "longitude", "heading", "imu_accel_x", "imu_gyro_z"):
        np.testing.assert_allclose(found[signal], expected[signal])


@pytest.mark.parametrize("name", ["lkas-long", "acc_on_speed_changing_from_80km_to_30km_per_hour"])
def test_the_ford_steers_straight_whatever_its_zero(data, tmp_path, name):
    folder = data / "can/ford_fusion"
    new = suggested(tmp_path, folder / "lkas-long.log.gz", folder / "dbc/ford_lincoln_base_pt.dbc")
    for profile in (new, load_profile("ford_fusion")):
        assert abs(np.median(read(folder / f"{name}.log.gz", profile)[0]["steering_angle"][:, 1])) < 15


def test_another_cars_dbc_is_refused(tmp_path):
    (log := tmp_path / "a.log").write_text("(1.0) can0 777#00\n")
    with pytest.raises(UserError, match="0x777"):
        suggest_profile([log], [load_profile("toyota_rav4").path.with_suffix(".dbc")])


def test_list_and_signals(cli):
    assert "canedge_obd2" in cli("vehicle", "list").stdout
    assert (
        "SPEED.SPEED km/h\n" in cli("vehicle", "signals", load_profile("toyota_rav4").path.with_suffix(".dbc")).stdout
    )


def test_a_drive_that_hardly_turns_does_not_condemn_a_right_scale(data):
    log = data / "can/ford_fusion/acc_on_speed_changing_from_80km_to_30km_per_hour.log.gz"
    assert "wrong" not in {one.finding.verdict for one in check_profile([log], load_profile("ford_fusion"))}


def test_another_cars_dbc_is_doubted_aloud(data, caplog):
    dbc = data / "can/honda_civic_ford_gt350/dbc/honda_civic_hatchback_ex_2017_can_generated.dbc"
    suggest_profile([data / "can/toyota_rav4/can.log.gz"], [dbc])
    assert "only wheel_speed found" in caplog.text


def test_a_shortened_name_is_not_passed_as_checked_and_rates_ignore_other_files(tmp_path):
    dbc = 'BO_ 1 M: 2 X\n SG_ ANGLE : 0|16@1- (0.1,0) [0|0] "deg" X\n'
    profile = write_profile(tmp_path, dbc, '[signals.steering]\nfrom = "M.ANGLE"\n')
    (log := tmp_path / "a.log").write_text(candump((row / 50, 1, bytes([row % 256, 0])) for row in range(1000)))
    (later := tmp_path / "b.csv").write_text("time,speed\n" + "".join(f"{row},1\n" for row in range(500, 560)))
    ((finding, rate, *_),) = check_profile([log, later], profile)
    assert (finding.verdict, rate) == ("unconfirmed", pytest.approx(50, rel=0.02))
    assert finding.evidence.endswith("did you mean steering_angle?")


@pytest.mark.parametrize(("gps_ahead_s", "parts"), [(0, 1), (0, 2), (7200, 1), (7200, 2), (-7200, 2)])
def test_a_gps_log_on_another_clock_is_named(tmp_path, caplog, gps_ahead_s, parts):
    profile, drive = load_profile("toyota_rav4"), town.drive(30, seed=1)
    encoder, files = CanEncoder(profile), []
    for part, numbers in enumerate(np.array_split(range(0, len(drive["time"]), 5), parts)):
        rows = [{name: values[row] for name, values in drive.items()} for row in numbers]
        files += (log := tmp_path / f"{part}.log"), (gps := tmp_path / f"{part}.nmea")
        log.write_text(candump((1.8e9 + row["time"], *frame) for row in rows for frame in encoder.encode(row)))
        fixes = (nmea_sentences(1.8e9 + gps_ahead_s + row["time"], 49, 8.4, row["speed"], 0) for row in rows)
        gps.write_bytes(b"".join(fixes))
    check_profile(files, profile)
    suggest_profile(files, [profile.path.with_suffix(".dbc")])
    list(merge({file: read_file(file, profile) for file in map(RecordingFile, files)}))
    assert caplog.text.count("shares no time with") == (3 * parts if gps_ahead_s else 0)
    assert caplog.text.count("=-7200.0 makes them start together") == (parts if gps_ahead_s else 0)
