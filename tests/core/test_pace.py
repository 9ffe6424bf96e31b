import numpy as np
import pytest

from edge_agent.sources.pace import PERIODS_S, SERIAL_BYTES, Pace

TERMINAL_BYTES = 4096


def reads(pace, rates, start=100.0):
    """The bytes that each read finds, when the stream has each of these rates in turn."""
    now, found = start, []
    for rate in rates:
        waited = pace.period - round(now * 1000) % round(pace.period * 1000) / 1000
        now += waited
        found.append(rate * waited)
        pace.follow(found[-1] / SERIAL_BYTES, now)
    return found


@pytest.mark.parametrize("seed", range(20))
def test_a_stream_that_starts_at_any_rate_never_fills_the_terminal(seed):
    random = np.random.default_rng(seed)
    rates = [0] * 3 + [random.uniform(100, 300_000)] * 50
    assert max(reads(Pace(), rates * 2, start=100 + random.integers(100) / 100)) < TERMINAL_BYTES


@pytest.mark.parametrize(("rate", "period"), [(1000, 0.05), (55_000, 0.05), (100_000, 0.025), (180_000, 0.01)])
def test_a_steady_stream_is_read_as_seldom_as_is_safe(rate, period):
    reads(pace := Pace(), [rate] * 20)
    assert pace.period == period


def test_the_longest_period_holds_and_a_silence_starts_over():
    reads(pace := Pace(longest=0.025), [10] * 20)
    assert pace.period == 0.025
    reads(pace, [0])
    assert pace.period == PERIODS_S[0]
