import json
import logging

import pytest

from edge_agent.daemon.benchmark import judge
from tests.fleet.test_commands import run


@pytest.mark.parametrize(("slow", "status"), [(0.05, "ok"), (0.18, "warn"), (0.21, "fail")])
def test_the_slow_steps_decide_whether_a_rate_holds(slow, status):
    check = judge("camera", "step", [0.02] * 18 + [slow] * 2, 5, "Cool it")
    assert check.status == status
    assert "5 Hz: a step takes 20.0 ms of its 200" in check.message
    assert ("Cool it" in check.message) == (status != "ok")


def test_it_needs_neither_a_configuration_nor_a_detector(tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.WARNING, "edge_agent")  # puts back the level that the command changes
    monkeypatch.setenv("EDGE_AGENT_CONFIG", str(tmp_path / "absent.toml"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    # Against a rate that even a machine that stalls can hold.
    monkeypatch.setattr("edge_agent.daemon.benchmark.judge", lambda *given: judge(*given[:3], 0.01, given[4]))
    models, camera = json.loads(run("doctor", "--benchmark", "--seconds", "1", "--json"))
    assert (models["subject"], camera["status"]) == ("models", "warn")
    assert "a tick takes" in models["message"]
    assert "edge-agent models fetch" in camera["message"]
