import doctest

import pytest
from hypothesis import given
from hypothesis import strategies as st

from elyra_shm.advice import rule as advice_module
from elyra_shm.advice.evidence import Evidence
from elyra_shm.advice.plot import sparkline
from elyra_shm.advice.rule import Advice, advise, ram_to_store, size_to_store
from elyra_shm.settings import SharedMemory
from elyra_shm.size import Size
from elyra_shm.step import Step, read_given_size
from elyra_shm.units import GB, GIB, MIB


def run(outcome="ok", room=4096, peak=100, **more):
    return Evidence(outcome, room * MIB, peak * MIB, **more)


def test_the_examples():
    assert doctest.testmod(advice_module) == (0, 2)


@given(st.integers(50 * MIB, 2**44))
def test_a_size_is_round_and_has_bounded_headroom(peak):
    count = advise([Evidence("ok", 2**50, peak)]).size.bytes
    assert 1.5 * peak <= count < 1.88 * peak
    assert len(f"{count:b}".rstrip("0")) <= 3


@given(st.integers(128 * MIB, 2**44))
def test_ram_has_bounded_headroom(peak):
    assert 1.35 * peak <= advise([run(ram_peak=peak)]).ram < 1.4 * peak


@pytest.mark.parametrize(
    ("runs", "size"),
    [
        ([run(peak=1)], "64Mi"),
        ([run(peak=2, asked=160 * MIB)], "256Mi"),
        ([run(peak=300), run(peak=100)], "512Mi"),
        ([run("out-of-shm", 128, 10)], "256Mi"),
        ([run("hung", 128, 10, hung_for_shm=True)], "256Mi"),
        ([run("out-of-shm", 64, 0, asked=GIB)], "1536Mi"),
        ([run("out-of-shm", 128, 10), run(peak=60)], "192Mi"),
        ([run(peak=60), run("out-of-shm", 128, 10)], "256Mi"),
        ([run("failed", peak=300), run(peak=100)], "512Mi"),
    ],
)
def test_sizes(runs, size):
    assert advise(runs).size == Size(size)


@pytest.mark.parametrize("outcome", ["failed", "hung", "lost", "running", "out-of-ram"])
def test_another_failure_is_not_answered_with_a_size(outcome):
    assert advise([run(outcome)]).size is None


def test_a_run_out_of_ram_gets_twice_its_limit():
    assert advise([run("out-of-ram", ram_peak=900 * MIB, ram_limit=GIB)]).ram == 2 * GIB


@pytest.mark.parametrize(
    "newest", [run("stopped"), run("failed"), run(room=105), run(doubts=("No GPU.",))]
)
def test_only_a_whole_run_is_more_than_a_lower_bound(newest):
    assert advise([run(), newest]).at_least
    assert not advise([newest, run()]).at_least


@pytest.mark.parametrize(
    ("has", "advised", "at_least", "stored"),
    [
        (None, "160Mi", True, "160Mi"),
        (None, "64Mi", False, None),
        ("8Mi", "64Mi", False, "64Mi"),
        ("2Gi", "160Mi", False, "160Mi"),
        ("2Gi", "160Mi", True, None),
        ("2Gi", "64Mi", False, None),
        ("auto", "160Mi", False, "160Mi"),
        ("auto", "160Mi", True, None),
    ],
)
@pytest.mark.parametrize("place", ["own", "pipeline_default"])
def test_what_to_store(has, advised, at_least, stored, place):
    step = Step("a", **{place: read_given_size(has, "node")})
    advice = Advice(Size(advised), at_least=at_least)
    assert size_to_store(advice, step, SharedMemory()) == Size.parse(stored)


@pytest.mark.parametrize(
    ("request_", "limit", "raised"),
    [
        (None, None, {"memory": 3}),
        (1, None, {"memory": 3}),
        (1, 2, {"memory": 3, "memory_limit": 3}),
        (1, 8, {"memory": 3}),
        (None, 2, {"memory_limit": 3}),
        (None, 8, {}),
        (4, 8, {}),
    ],
)
def test_ram_is_raised_and_never_lowered(request_, limit, raised):
    step = Step("a", ram_request=request_ and request_ * GB, ram_limit=limit and limit * GB)
    assert ram_to_store(Advice(ram=2 * GIB), step) == raised


def test_a_sparkline_keeps_a_short_peak():
    assert sparkline([1] * 3 + [999] + [1] * 500, 8) == "█▁▁▁▁▁▁▁"
