import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elyra_shm.advice.evidence import Evidence
from elyra_shm.advice.plot import sparkline
from elyra_shm.advice.rule import Advice, advise, idle_ram, new_values, room_of
from elyra_shm.advice.store import store
from elyra_shm.advice.words import advice_lines
from elyra_shm.formats.nodes import steps_of
from elyra_shm.settings import SharedMemory
from elyra_shm.size import Size
from elyra_shm.step import NewValues
from elyra_shm.units import GB, GIB, MIB
from tests.support.pipelines import node, pipeline, save, volume


def step(size=None, default=None, **parameters):
    return steps_of(pipeline(node("a", size, **parameters), default=default))[0]


def run(outcome="ok", room=4096, peak=100, **more):
    return Evidence(outcome, room * MIB, peak * MIB, **more)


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


RAN_OUT = run("out-of-shm", 128, 120)


@pytest.mark.parametrize(
    ("has", "runs", "safer", "fitted"),
    [
        (None, [RAN_OUT], "auto", "auto"),
        ("off", [RAN_OUT], "auto", "auto"),
        ("4Gi", [RAN_OUT], "auto", "auto"),
        ("auto", [RAN_OUT], None, None),
        ("auto", [RAN_OUT, run()], None, "192Mi"),
        ("192Mi", [RAN_OUT, run()], None, None),
        (None, [run()], "160Mi", "160Mi"),
        (None, [run(peak=10)], None, None),
        ("8Mi", [run(peak=1)], "64Mi", "64Mi"),
        ("4Gi", [run()], None, "160Mi"),
        ("4Gi", [run(), run("failed")], None, None),
        ("4Gi", [run("stopped")], None, None),
        ("4Gi", [run(doubts=("A refusal.",))], None, None),
        ("4Gi", [run(is_current=False)], None, None),
        ("4Gi", [run(is_current=None)], None, None),
        ("4Gi", [run(peak=300, is_current=False), run()], None, "512Mi"),
        ("4Gi", [run(), run(peak=0, is_measured=False)], None, None),
        ("128Mi", [run(is_current=False)], "160Mi", "160Mi"),
    ],
)
def test_the_size_to_store(has, runs, safer, fitted):
    for each in (step(has), step(default=has)):
        assert new_values(advise(runs), each, SharedMemory()).size == safer
        assert new_values(advise(runs), each, SharedMemory(), fit=True).size == fitted


def test_a_small_need_gets_no_size_of_its_own():
    assert not new_values(advise([run(peak=1)]), step(default="auto"), SharedMemory(), fit=True)


@pytest.mark.parametrize(
    ("has", "settings_", "words"),
    [
        (step("128Mi"), {}, "set its shared memory to auto. It needs at least 256Mi"),
        (step("auto"), {}, "save and run again"),
        (step("auto"), {"max_size": Size("128Mi")}, "site's maximum of 128Mi is reached"),
        (step(mounted_volumes=volume()), {}, "remove its data volume"),
        (step("128Mi"), {"enabled": False}, "ask your admin"),
    ],
)
def test_the_words_after_a_shortage(has, settings_, words):
    [line] = advice_lines(advice := advise([RAN_OUT]), has, SharedMemory(**settings_))
    assert words in line
    assert bool(new_values(advice, has, SharedMemory(**settings_))) == words.startswith("set its")


@pytest.mark.parametrize(
    ("needs", "request_", "limit", "raised"),
    [
        (2.01, None, None, NewValues(memory=3)),
        (0.2, None, None, NewValues()),
        (2.01, 1, None, NewValues(memory=3)),
        (2.01, 1, 2, NewValues(memory=3, memory_limit=3)),
        (2.01, 1, 8, NewValues(memory=3)),
        (2.01, None, 2, NewValues(memory_limit=3)),
        (2.01, None, 8, NewValues()),
        (2.01, 16, 32, NewValues()),
    ],
)
def test_ram_is_raised_to_what_is_shown(needs, request_, limit, raised):
    advice, has = Advice(ram=int(needs * GB)), step(memory=request_, memory_limit=limit)
    assert new_values(advice, has, SharedMemory()) == raised
    assert [line[-8:] for line in advice_lines(advice, has, SharedMemory())] == ["to 3 GB."] * bool(
        raised
    )


@pytest.mark.parametrize(
    ("had", "has", "words"),
    [(GB, {"memory_limit": 4}, "save and run again"), (None, {"memory": 16}, "give it more RAM")],
)
def test_ram_is_said_to_be_raised_only_if_it_was(had, has, words):
    advice = advise([run("out-of-ram", ram_peak=GB, ram_limit=had)])
    assert words in advice_lines(advice, step("1Gi", **has), SharedMemory())[-1]


PASSED = run(ram_peak=762 * MIB, on_cluster=True)


@pytest.mark.parametrize(
    ("runs", "request_", "idle", "fitted"),
    [
        ([PASSED] * 3, 16, 14, 2),
        ([PASSED] * 2, 16, 14, None),
        ([replace(PASSED, on_cluster=False)] * 3, 16, 14, None),
        ([replace(PASSED, is_current=False), PASSED, PASSED], 16, 14, None),
        ([*[PASSED] * 3, replace(PASSED, outcome="failed")], 16, 0, None),
        ([PASSED] * 3, 2, 0, None),
    ],
)
def test_an_idle_request_is_told_and_lowered_after_three_passes(runs, request_, idle, fitted):
    has = step("160Mi", memory=request_, memory_limit=32)
    assert idle_ram(advise(runs), has) == idle * GB
    assert new_values(advise(runs), has, SharedMemory(), fit=True) == NewValues(memory=fitted)
    assert not new_values(advise(runs), has, SharedMemory())


AMOUNTS = st.sampled_from([0, 10, 64, 100, 128, 900, 2048, 30_000]).map(lambda n: n * MIB)
RUNS = st.builds(
    Evidence,
    st.sampled_from(["ok", "ok", "stopped", "out-of-shm", "out-of-ram", "failed", "lost"]),
    **dict.fromkeys(("room", "peak", "asked", "ram_peak"), AMOUNTS),
    ram_limit=st.none() | AMOUNTS,
    **dict.fromkeys(("no_cap", "on_cluster", "is_measured", "is_current"), st.booleans()),
)
SIZES = st.sampled_from([None, "off", "auto", "8Mi", "128Mi", "1G", "4Gi"])
GIGABYTES = st.sampled_from([None, 1, 2, 16])


@settings(max_examples=300)
@given(
    st.lists(RUNS, max_size=5), SIZES, SIZES, GIGABYTES, GIGABYTES, st.sampled_from([None, "4Gi"])
)
def test_write_never_takes_away_and_a_second_one_changes_nothing(
    tmp_path_factory, runs, size, default, request_, limit, maximum
):
    document = pipeline(node("a", size, memory=request_, memory_limit=limit), default=default)
    path = save(tmp_path_factory.getbasetemp() / "law.pipeline", document)
    settings_ = SharedMemory(max_size=maximum and Size(maximum))

    def has():
        [now] = steps_of(json.loads(path.read_text()))
        reserved = now.ram_request or now.ram_limit or 0
        return room_of(now, settings_), reserved, now.ram_limit or float("inf")

    def write():
        store(path, {"id-a": advise(runs)}, settings_, write=True, ram=True, fit=False)
        return path.read_text()

    before, written = has(), write()
    assert all(new >= old for new, old in zip(has(), before, strict=True))
    assert write() == written


def test_a_sparkline_keeps_a_short_peak():
    assert sparkline([1] * 3 + [999] + [1] * 500, 8) == "█▁▁▁▁▁▁▁"
