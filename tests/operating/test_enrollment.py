import shutil
import ssl
from datetime import datetime, timezone

import pytest
import trustme

from edge_agent.config import load_config
from edge_agent.errors import UserError
from edge_agent.fleet.database import writing
from edge_agent.fleet.schema import invitations
from edge_agent.sync import sync_now
from edge_agent.sync.client import ServerError
from tests.fleet.support import Fleet, ServerProcess, Vehicle, assert_holds
from tests.fleet.test_commands import run
from tests.operating.support import Desk


def enrolled(fleet, config_file, name="car"):
    run("enroll", fleet.url, run("fleet", "invite", *fleet.options, name), "--config", config_file)
    return load_config(config_file).sync


def test_a_code_works_once_and_becomes_token_and_configuration(fleet, car, tmp_path):
    config, settings = tmp_path / "agent.toml", tmp_path / "settings.toml"
    config.write_text('# my car\ndatabase = "car.db"\n\n[Sync]\nServer = "https://old.example"\nca_file = "old.pem"\n')
    settings.write_text('[coaching]\nvehicle_class = "van"\n[sync]\nmonthly_budget_mb = 50\n')
    stale = run("fleet", "invite", *fleet.options, "car")
    code = run("fleet", "invite", *fleet.options, "car", "--settings", settings)
    assert "unknown, used or expired" in run("enroll", fleet.url, stale, "--config", config, ok=False)
    assert "not a whole code" in run("enroll", fleet.url, code[:-1], "--config", config, ok=False)
    assert "Enrolled as car." in run("enroll", fleet.url, code.lower().replace("-", " "), "--config", config)
    loaded = load_config(config)
    assert (loaded.coaching.vehicle_class, loaded.sync.monthly_budget_mb, loaded.sync.ca_file) == ("van", 50, None)
    assert loaded.sync.token_file.stat().st_mode & 0o777 == 0o600
    assert config.read_text().startswith("# my car\n")
    assert loaded.sync.token_file.read_text().strip() not in config.read_text()
    car.drive("a")
    run("sync", "--config", config)
    assert_holds(fleet, car.store)
    assert "used" in run("enroll", fleet.url, code, "--config", tmp_path / "second.toml", ok=False)
    assert not (tmp_path / "second.toml").exists()


def test_a_code_expires_and_is_not_spent_on_a_broken_configuration(sqlite_fleet, tmp_path):
    fleet, config = sqlite_fleet, tmp_path / "agent.toml"
    code = run("fleet", "invite", *fleet.options, "car")
    config.write_text("nonsense = 1\n")
    assert "nonsense" in run("enroll", fleet.url, code, "--config", config, ok=False)
    run("enroll", fleet.url, code, "--config", tmp_path / "new" / "agent.toml")
    code = run("fleet", "invite", *fleet.options, "car")
    with writing(fleet.engine) as connection:
        connection.execute(invitations.update().values(expires=invitations.c.expires - 48 * 3600))
    assert "expired" in run("enroll", fleet.url, code, "--config", tmp_path / "new" / "agent.toml", ok=False)


@pytest.mark.parametrize(
    "text",
    ["[[can]]\npoll_obd = true", '[camera]\ndevice = "x"', 'database = "x"', '[sync]\nserver = "https://x.example"'],
)
def test_neither_side_takes_settings_that_reach_devices_or_files(sqlite_fleet, tmp_path, text):
    fleet, config = sqlite_fleet, tmp_path / "agent.toml"
    (tmp_path / "settings.toml").write_text(text)
    invite = ["fleet", "invite", *fleet.options, "car"]
    assert "may not set" in run(*invite, "--settings", tmp_path / "settings.toml", ok=False)
    code = run(*invite)
    with writing(fleet.engine) as connection:
        connection.execute(invitations.update().values(settings={"can": {"poll_obd": True}}))
    assert "may not set" in run("enroll", fleet.url, code, "--config", config, ok=False)
    assert not config.exists()


def test_the_code_vouches_for_the_fleets_own_authority(car, tmp_path):
    authority, data, config = trustme.CA(), ["--data", tmp_path / "fleet"], tmp_path / "agent.toml"
    chain = authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.bytes() + authority.cert_pem.bytes()
    (tmp_path / "server.pem").write_bytes(chain)
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    foreign = run("fleet", "invite", "--data", tmp_path / "other", "car", "--ca", tmp_path / "other.pem")
    with ServerProcess(*data, "--port", 0, "--tls-cert", tmp_path / "server.pem") as server:
        assert "not the one that the code names" in run("enroll", server.url, foreign, "--config", config, ok=False)
        run("enroll", server.url, run("fleet", "invite", *data, "car"), "--config", config)
        assert load_config(config).sync.ca_file.read_bytes() == authority.cert_pem.bytes()
        car.drive("a")
        assert sync_now(car.path, load_config(config).sync).trips == {"a"}


def test_a_code_is_not_sent_to_a_server_that_its_authority_does_not_vouch_for(tmp_path):
    real, config = trustme.CA(), tmp_path / "agent.toml"
    real.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
    real.cert_pem.write_to_path(tmp_path / "real.pem")
    trustme.CA().cert_pem.write_to_path(tmp_path / "named.pem")
    trusting = ssl.create_default_context(cafile=tmp_path / "real.pem")
    with Fleet(tmp_path / "fleet", verify=trusting, tls_cert=tmp_path / "server.pem") as fleet:
        code = run("fleet", "invite", *fleet.options, "car", "--ca", tmp_path / "named.pem")
        assert "not trusted" in run("enroll", fleet.url, code, "--config", config, ok=False)
        run("enroll", fleet.url, code, "--config", config, "--ca", tmp_path / "real.pem")
        assert len(run("fleet", "invite", *fleet.options, "car", "--no-ca")) < len(code)


def test_a_replacement_keeps_the_history_and_a_thiefs_uploads_are_set_aside(fleet, car, tmp_path):
    old = enrolled(fleet, tmp_path / "old.toml")
    car.drive("honest", events=["harsh_braking"], driver="driver-1")
    sync_now(car.path, old)
    stolen_at = datetime.now(timezone.utc).isoformat()
    car.drive("joyride", events=["impact"], driver="driver-1", start=1e9)  # a thief's clock proves nothing
    sync_now(car.path, old)
    set_aside = ["fleet", "set-aside", *fleet.options, "car"]
    assert "revoke the device first" in run(*set_aside, "--since", stolen_at, ok=False)
    with Vehicle(tmp_path / "new.db") as replacement:
        replacement.drive("later", driver="driver-1")
        sync_now(replacement.path, enrolled(fleet, tmp_path / "new.toml"))
    with pytest.raises(ServerError, match="revoked"):
        sync_now(car.path, old)

    def known():
        hits = {hit["trip"] for hit in fleet.get("search", query="action=brake", top=1000)}
        assert hits == {trip["id"] for trip in fleet.items("trips")}
        assert fleet.get("drivers/profile", name="driver-1")["trips"] == len(hits)
        return hits, len(fleet.items("events"))

    assert known() == ({"honest", "joyride", "later"}, 2)
    assert run(*set_aside, "--since", stolen_at) == "Trips set aside: 1"
    assert known() == ({"honest", "later"}, 1)
    assert not fleet.items("vehicles")[0]["duplicated"]
    assert fleet.get("vehicles/devices", name="car")["set_aside"] == 1
    assert run(*set_aside, "--undo") == "Trips brought back: 1"
    assert known() == ({"honest", "joyride", "later"}, 2)
    assert len(Desk(fleet).audited("uploads.")) == 2


def test_a_copied_card_is_noticed_and_loses_no_trip(fleet, car, tmp_path):
    car.drive("before")
    car.sync(fleet)
    car.store.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    with Vehicle(shutil.copy(car.path, tmp_path / "copy.db"), seed=1) as copy:
        copy.drive("of-the-copy")
        copy.sync(fleet)
    assert not fleet.items("vehicles")[0]["duplicated"]  # so far, it could be a replacement
    car.drive("of-the-original")
    car.sync(fleet)
    assert fleet.items("vehicles")[0]["duplicated"]
    assert len(fleet.items("trips")) == 3
    sync_now(car.path, enrolled(fleet, tmp_path / "agent.toml"))
    assert not fleet.items("vehicles")[0]["duplicated"]
    with pytest.raises(UserError, match="revoked"):
        sync_now(tmp_path / "copy.db", fleet.config("car"))
