import ssl
from http.client import HTTPConnection

import pytest
import trustme
from pydantic import ValidationError

from edge_agent.config.sync import SyncConfig
from edge_agent.errors import UserError
from edge_agent.fleet.api import rates
from edge_agent.fleet.server import Listening
from edge_agent.fleet.tokens import list_tokens, revoke_tokens
from edge_agent.protocol import UPLOAD_PATH
from edge_agent.protocol.envelope import MAX_BODY_BYTES, MAX_JSON_BYTES, seal
from edge_agent.sync import check_server
from tests.fleet.support import Fleet, bearer


@pytest.fixture
def unhurried_fleet(tmp_path):
    with Fleet(tmp_path, rate=100_000) as running:
        yield running


def test_only_the_health_check_and_enrolling_answer_without_a_token_and_roles_hold(unhurried_fleet):
    http, vehicle = unhurried_fleet.http, unhurried_fleet.token("car")
    routes = [
        (method, path) for path, methods in http.get("/openapi.json").json()["paths"].items() for method in methods
    ]
    assert len(routes) > 15
    for method, path in [*routes, ("get", "/openapi.json"), ("get", "/docs"), ("get", "/"), ("get", "/health/")]:
        for header in ("", "Bearer", "Bearer wrong", f"Basic {vehicle}"):
            status = http.request(method, path, headers={"Authorization": header}).status_code
            assert (status == 401) == (path not in ("/health", "/api/v1/enrollment")), path
        if path.startswith("/api/v1/device/"):
            assert http.request(method, path).status_code == 403, path
        elif path not in ("/health", "/api/v1/enrollment", "/api/v1/identity", UPLOAD_PATH):
            assert http.request(method, path, headers=bearer(vehicle)).status_code == 403, path
    assert http.post(UPLOAD_PATH).status_code == 403


def test_tokens_are_stored_hashed_and_revoked_at_once(fleet):
    tokens = [fleet.token("car"), fleet.token("car"), fleet.token(user="car")]

    def statuses():
        return [fleet.http.get("/api/v1/identity", headers=bearer(token)).status_code for token in tokens]

    with fleet.engine.connect() as connection:
        stored = repr(connection.exec_driver_sql("SELECT * FROM tokens").all())
    assert not any(token[-30:] in stored for token in tokens)
    assert statuses() == [200, 200, 200]
    revoke_tokens(fleet.engine, id=tokens[0].split("_")[1])
    assert statuses() == [401, 200, 200]
    revoke_tokens(fleet.engine, role="vehicle", name="car")
    assert statuses() == [401, 401, 200]
    assert sum(revoked is not None for _, _, revoked in list_tokens(fleet.engine)) == 2
    with pytest.raises(UserError, match="no active token"):
        revoke_tokens(fleet.engine, role="vehicle", name="car")


def test_tls_with_a_custom_authority(tmp_path, car):
    authority, stranger = trustme.CA(), trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    stranger.cert_pem.write_to_path(tmp_path / "stranger.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
    car.drive("a")
    trusting = ssl.create_default_context(cafile=tmp_path / "ca.pem")
    with Fleet(tmp_path / "fleet", verify=trusting, tls_cert=tmp_path / "server.pem") as fleet:
        assert fleet.url.startswith("https://")
        for ca_file in (None, tmp_path / "stranger.pem"):
            with pytest.raises(UserError, match="certificate is not trusted"):
                check_server(fleet.config(ca_file=ca_file))
        with pytest.raises(UserError, match="not a PEM certificate"):
            check_server(fleet.config(ca_file=car.path))
        assert car.sync(fleet, ca_file=tmp_path / "ca.pem").trips == {"a"}


@pytest.mark.parametrize(
    "server",
    ["http://fleet.example.org", "HTTP://192.0.2.1", "http://localhost.example.org", "http://127.0.0.1@example.org"],
)
def test_the_configuration_refuses_plain_http_beyond_loopback(server):
    with pytest.raises(ValidationError, match=r"plain HTTP|user name"):
        SyncConfig(server=server)


def test_the_server_refuses_plain_http_beyond_loopback():
    with pytest.raises(UserError, match="--tls-cert"):
        Listening(host="192.0.2.1")


def test_a_proxy_in_the_environment_never_sees_a_plain_token(sqlite_fleet, tmp_path, monkeypatch):
    with Fleet(tmp_path / "posing as a proxy") as other:
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, other.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        check_server(sqlite_fleet.config())
        assert 'status="401"' not in other.http.get("/metrics").text


def test_check_server_names_the_cause(sqlite_fleet, monkeypatch):
    config = SyncConfig(server=sqlite_fleet.url)
    monkeypatch.delenv("EDGE_AGENT_TOKEN", raising=False)
    with pytest.raises(UserError, match="no token: set EDGE_AGENT_TOKEN"):
        check_server(config)
    causes = {sqlite_fleet.token(user="me"): "cannot upload", "old": "unknown or revoked", "two wörds": "token alone"}
    for token, cause in causes.items():
        monkeypatch.setenv("EDGE_AGENT_TOKEN", token)
        with pytest.raises(UserError, match=cause):
            check_server(config)


def test_size_limits(sqlite_fleet):
    connection = HTTPConnection(sqlite_fleet.url.removeprefix("http://"), timeout=60)
    headers = bearer(sqlite_fleet.token("car")) | {"Content-Length": str(MAX_BODY_BYTES + 1)}
    connection.request("POST", UPLOAD_PATH, headers=headers)  # refused before any of the body is sent
    assert connection.getresponse().status == 413
    connection.close()
    assert sqlite_fleet.post(iter([b"x" * MAX_BODY_BYTES, b"x"])).status_code == 413
    assert sqlite_fleet.post(seal(b" " * (MAX_JSON_BYTES + 1))).status_code == 413
    assert sqlite_fleet.post(seal(b"{}", version=9)).status_code == 415
    assert sqlite_fleet.post(seal(b"{}")).json() == {"code": "invalid", "detail": "source: Field required"}


def test_the_rate_limit_is_per_token(tmp_path):
    with Fleet(tmp_path, rate=1) as fleet:
        eager = bearer(fleet.token("eager"))
        answers = [fleet.http.get("/api/v1/identity", headers=eager) for _ in range(5)]
        assert (answers[0].status_code, answers[-1].status_code) == (200, 429)
        assert int(answers[-1].headers["Retry-After"]) >= 1
        check_server(fleet.config("calm"))


@pytest.mark.parametrize(
    ("method", "path", "token", "first"),
    [
        ("GET", "/api/v1/trips", "", 401),
        ("POST", UPLOAD_PATH, "Bearer wrong", 401),
        ("POST", "/session", "Bearer wrong", 401),
        ("POST", "/api/v1/enrollment", "", 422),
        ("GET", "/login", "", 200),
    ],
)
def test_requests_without_a_valid_token_are_limited_and_shut_nobody_out(tmp_path, car, method, path, token, first):
    with Fleet(tmp_path / "fleet", rate=5) as fleet:
        answers = [fleet.http.request(method, path, headers={"Authorization": token}) for _ in range(20)]
        assert answers[0].status_code == first
        refused = [answer for answer in answers if answer.status_code == 429]
        assert len(refused) > 5
        assert int(refused[-1].headers["Retry-After"]) >= 1
        car.drive("a")
        assert car.sync(fleet).trips == {"a"}  # from the same address, with a token that the server has yet to see
        assert fleet.http.post("/session").status_code == 204
        assert fleet.http.get("/health").status_code == 200
        behind_a_proxy = {"Authorization": token, "X-Forwarded-For": "192.0.2.7"}
        assert fleet.http.request(method, path, headers=behind_a_proxy).status_code == first


def test_a_rate_remembers_only_so_many_callers(monkeypatch):
    monkeypatch.setattr(rates, "MOST_CALLERS", 2)
    rate = rates.Rate(0.001)
    assert [rate.take(caller) > 0 for caller in "aabbcca"] == [False, True, False, True, False, True, False]
