import json
import math
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elyra_shm.formats.files import save_nodes
from elyra_shm.formats.nodes import steps_of
from elyra_shm.logs.reader import read_status
from elyra_shm.runs.advice import advise
from elyra_shm.runs.attempt import Attempt, Given, Task, Use
from elyra_shm.runs.history import History
from elyra_shm.runs.new_values import idle_ram, new_values, room_of
from elyra_shm.runs.rows import Row
from elyra_shm.runs.state import State
from elyra_shm.settings import SharedMemory
from elyra_shm.size import Size
from elyra_shm.step import NewValues
from elyra_shm.units import GB, GIB, MIB
from tests.support.pipelines import node, pipeline, save, volume

DEFAULTS = SharedMemory()


def step(size=None, default=None, **parameters):
    return steps_of(pipeline(node("a", size, **parameters), default=default))[0]


def run(end="ok", room=4096, peak=100, **figures):
    return Attempt(Use(State(end), room * MIB, peak * MIB, **figures), is_current=True)


def here(*args, **figures):
    return replace(run(*args, **figures), on_cluster=False)


def row(has, *attempts, site=DEFAULTS):
    """The row of a step whose attempts are given oldest first."""
    return Row(History(has, attempts[-1], attempts[::-1]), site)


RAN_OUT = run("failed", 128, 120, refused=20 * MIB)
KILLED = run("failed", ram_peak=GB, ram_limit=GB, was_oom_killed=True)
UNSEEN = Use(State.LOST, GIB, 0, was_oom_killed=True)
PASSED = run(ram_peak=762 * MIB)


@given(st.integers(50 * MIB, 2**44))
def test_a_size_is_round_and_has_bounded_headroom(peak):
    count = advise([Attempt(Use(State.OK, 2**50, peak))]).size.bytes
    assert 1.5 * peak <= count < 1.88 * peak
    assert len(f"{count:b}".rstrip("0")) <= 3


@pytest.mark.parametrize(
    ("runs", "size"),
    [
        ([run(peak=1)], "64Mi"),
        ([run(peak=2, asked=160 * MIB)], "256Mi"),
        ([run(peak=300), run(peak=100)], "512Mi"),
        ([run("failed", peak=300), run(peak=100)], "512Mi"),
        ([RAN_OUT], "256Mi"),
        ([run("failed", 64, 0, refused=GIB)], "1536Mi"),
        ([run("failed", 256 * 1024, 10, refused=MIB, no_cap=True)], "64Mi"),
        ([RAN_OUT, run(room=128, peak=20)], "64Mi"),
        ([run("failed")], None),
        ([run("lost")], None),
        ([KILLED], None),
    ],
)
def test_the_need(runs, size):
    assert advise(runs).size == (size and Size(size))


@pytest.mark.parametrize(
    "newest", [here("stopped"), run("failed"), run(room=105), run(doubts=("No GPU.",))]
)
def test_only_a_whole_run_is_more_than_a_lower_bound(newest):
    assert advise([run(), newest]).at_least
    assert not advise([newest, run()]).at_least


@pytest.mark.parametrize(
    ("has", "runs", "stored"),
    [
        (None, [RAN_OUT], "auto"),
        ("off", [RAN_OUT], "auto"),
        ("auto", [RAN_OUT], None),
        ("128Mi", [RAN_OUT, run(room=128, peak=20)], None),
        ("640Mi", [run(room=640, peak=640)], None),
        ("640Mi", [run(room=640, peak=640, refused=MIB)], None),
        ("640Mi", [run(room=640, peak=640), run("failed", 640, 640)], None),
        ("128Mi", [RAN_OUT, replace(run(peak=1), has_default_parameters=False)], "auto"),
        ("128Mi", [RAN_OUT, replace(run(peak=1), is_current=False)], "auto"),
        (None, [run(room=64, peak=60)], None),
        ("4Gi", [run()] * 3, None),
        ("auto", [run()] * 3, None),
        (None, [here()], "160Mi"),
        (None, [here(peak=10)], None),
        ("8Mi", [here(peak=1)], "64Mi"),
        ("4Gi", [here()], None),
    ],
)
def test_the_size_to_store(has, runs, stored):
    for each in (step(has), step(default=has)):
        assert new_values(advise(runs), each, DEFAULTS, fit=True).size == stored


@pytest.mark.parametrize(
    ("has", "site"),
    [
        (step("auto"), {"max_size": Size("128Mi")}),
        (step(mounted_volumes=volume()), {}),
        (step("128Mi"), {"enabled": False}),
    ],
)
def test_no_size_is_stored_that_would_give_no_more_room(has, site):
    shown = row(has, RAN_OUT, site=SharedMemory(**site))
    assert not shown.apply
    assert not shown.needs_cure
    assert len(shown.advice_lines) == 1


def test_a_measured_size_stays_below_the_ram_limit():
    advice = advise([here(peak=600, ram_peak=700 * MIB)])
    has = step(memory_limit=1)
    assert new_values(advice, has, DEFAULTS) == NewValues("1Gi", memory_limit=2)
    assert not new_values(advice, has, DEFAULTS, ram=False)


@pytest.mark.parametrize(
    ("last", "request_", "limit", "raised"),
    [
        (run(ram_peak=int(1.6 * GB)), None, None, NewValues(memory=3)),
        (run(ram_peak=int(0.9 * GB)), None, None, NewValues()),
        (run(ram_peak=int(0.9 * GB)), 1, 3, NewValues()),
        (run(ram_peak=int(1.6 * GB)), 1, 8, NewValues(memory=3)),
        (run(ram_peak=int(1.6 * GB)), 2, 2, NewValues(memory=3, memory_limit=3)),
        (run(ram_peak=int(1.6 * GB)), None, 2, NewValues(memory_limit=3)),
        (run("failed", ram_peak=int(1.9 * GB)), 1, 2, NewValues()),
        (
            replace(run(ram_peak=int(1.55 * GB), ram_limit=2 * GIB), given=Given(None)),
            1,
            None,
            NewValues(None, 3, 3),
        ),
        (
            run("failed", ram_peak=3 * GB, ram_limit=64 * GB, was_oom_killed=True),
            2,
            64,
            NewValues(memory=5),
        ),
        (KILLED, 1, 1, NewValues(memory=2, memory_limit=2)),
        (KILLED, 16, 32, NewValues()),
        (replace(KILLED, given=Given(None)), None, None, NewValues(memory_limit=2)),
    ],
)
def test_the_ram_to_store(last, request_, limit, raised):
    has = step("4Gi", memory=request_, memory_limit=limit)
    assert new_values(advise([last]), has, DEFAULTS) == raised


def test_room_that_a_step_had_is_no_need_of_ram():
    site = SharedMemory(max_size=Size("16Gi"))
    short = run("failed", 16 * 1024, 16 * 1024, refused=MIB, ram_peak=17 * GB)
    passed = run(room=16 * 1024, peak=2000, ram_peak=3 * GB)
    assert row(step("auto"), short, passed, site=site).apply == NewValues(memory=5)


@pytest.mark.parametrize(
    ("runs", "request_", "idle", "fitted"),
    [
        ([PASSED] * 3, 16, 14, 2),
        ([PASSED] * 2, 16, 14, None),
        ([replace(PASSED, on_cluster=False)] * 3, 16, 14, None),
        ([replace(PASSED, is_current=False), PASSED, PASSED], 16, 14, None),
        ([replace(PASSED, has_default_parameters=False), PASSED, PASSED], 16, 14, None),
        ([*[PASSED] * 3, run("failed")], 16, 0, None),
        ([replace(PASSED, has_default_parameters=False)] * 3, 16, 0, None),
        ([run("failed", ram_peak=12 * GB), *[PASSED] * 3], 16, 0, None),
        (
            [
                PASSED,
                PASSED,
                replace(KILLED, given=Given(None, 16 * GB, 16 * GB), use=UNSEEN),
                PASSED,
            ],
            16,
            0,
            None,
        ),
        ([replace(run(ram_peak=20 * GB), is_current=False), *[PASSED] * 3], 16, 14, 2),
        ([PASSED] * 3, 2, 0, None),
    ],
)
def test_an_idle_request_is_told_and_lowered_after_three_passes(runs, request_, idle, fitted):
    has = step("auto", memory=request_, memory_limit=32)
    assert idle_ram(advise(runs), has) == idle * GB
    assert new_values(advise(runs), has, DEFAULTS, fit=True) == NewValues(memory=fitted)
    assert not new_values(advise(runs), has, DEFAULTS)


def test_fit_keeps_the_request_above_the_size_where_a_warning_is_an_error():
    has = step("8Gi", memory=16)
    assert row(has, *[PASSED] * 3, site=SharedMemory(strict=True)).fit == NewValues(memory=9)


def test_a_run_that_failed_for_another_cause_changes_no_memory():
    mistaken = replace(run("failed", room=2048), log=read_status("ErrImagePull"))
    assert not row(step("2Gi", memory_limit=1), run(ram_peak=GB), RAN_OUT, mistaken).apply


def test_advice_ends_once_it_is_followed():
    waiting = Attempt(task=Task("a", "a", State.PENDING))
    assert row(step("128Mi"), RAN_OUT).needs_cure
    assert not row(step("1Gi"), RAN_OUT).needs_cure
    assert not row(step("128Mi"), replace(RAN_OUT, is_current=False)).needs_cure
    assert row(step("auto"), RAN_OUT).advice_lines
    assert not Row(History(step("auto"), waiting, (RAN_OUT,)), DEFAULTS).advice_lines
    assert row(step(memory_limit=1), KILLED).needs_cure
    assert not row(step(memory_limit=2), KILLED).needs_cure


def test_a_pass_with_no_size_ends_the_hint_until_the_code_changes():
    unsized = run(room=64, peak=40)
    assert row(step(), unsized).passed_without_size
    assert not row(step(), replace(unsized, is_current=False)).passed_without_size
    assert not row(step(), run(room=1024, peak=40)).passed_without_size
    assert not row(step(), unsized, RAN_OUT).passed_without_size


def test_a_step_that_has_auto_is_not_told_to_try_it():
    died = read_status("nbclient.exceptions.DeadKernelError: Kernel died")
    unwatched = Attempt(task=Task("a", "a", State.FAILED), log=died)
    assert len(row(step(), unwatched).advice_lines) == 1
    assert not row(step("auto"), unwatched).advice_lines


def test_a_stopped_run_gets_no_advice():
    stopped = replace(run("lost", 128, 127, ram_peak=GB), task=Task("a", "a", State.STOPPED))
    shown = row(step("128Mi", memory_limit=1), stopped)
    assert (shown.state, shown.apply, shown.advice_lines) == ("stopped", NewValues(), ())


def test_ram_that_was_mostly_shared_memory_is_remarked_on():
    in_shm = replace(KILLED, use=replace(KILLED.use, peak=900 * MIB))
    assert any("900 MiB" in line for line in row(step("auto"), in_shm).remarks)
    assert not row(step("auto"), KILLED).remarks


@pytest.mark.parametrize(
    ("has", "last", "is_marked"),
    [
        ("4Gi", run(), False),
        ("1Gi", run(), True),
        ("4Gi", replace(run(), is_current=False), True),
        ("auto", replace(run(), given=Given(None)), False),
        ("500mb", replace(run(), given=Given(477 * MIB)), False),
    ],
)
def test_a_run_of_older_code_or_with_another_size_is_marked(has, last, is_marked):
    assert bool(row(step(has), last).change) == is_marked


AMOUNTS = st.sampled_from([0, 10, 64, 100, 128, 900, 2048, 30_000]).map(lambda n: n * MIB)
SIZES = st.sampled_from([None, "off", "auto", "8Mi", "128Mi", "1G", "4Gi"])
GIGABYTES = st.sampled_from([None, 1, 2, 16])


@st.composite
def attempts(draw, on_cluster):
    """A run that a real job could have: what is in /dev/shm is in its RAM too."""
    peak = draw(AMOUNTS)
    ram_peak = peak + draw(AMOUNTS) + 40 * MIB
    use = Use(
        draw(st.sampled_from([State.OK, State.OK, State.FAILED, State.LOST, State.STOPPED])),
        room=max(peak, draw(AMOUNTS | st.just(256 * GIB))),
        peak=peak,
        no_cap=draw(st.booleans()),
        refused=draw(st.just(0) | AMOUNTS),
        asked=0 if on_cluster else draw(st.just(0) | AMOUNTS),
        ram_peak=ram_peak,
        ram_last=draw(st.sampled_from([0, ram_peak])),
        ram_limit=draw(st.sampled_from([None, ram_peak, 2 * ram_peak])),
        was_oom_killed=draw(st.sampled_from([False, False, True])),
    )
    return Attempt(use, is_current=draw(st.booleans()), on_cluster=on_cluster)


@settings(max_examples=300)
@given(
    st.booleans().flatmap(lambda on_cluster: st.lists(attempts(on_cluster), max_size=5)),
    st.tuples(SIZES, SIZES, GIGABYTES, GIGABYTES),
    st.sampled_from([None, Size("4Gi")]),
    st.booleans(),
)
def test_advice_is_bounded_from_below_and_above_and_ends(
    tmp_path_factory, runs, values, maximum, with_ram
):
    size, default, request_, limit = values
    document = pipeline(node("a", size, memory=request_, memory_limit=limit), default=default)
    path = save(tmp_path_factory.getbasetemp() / "law.pipeline", document)
    site = SharedMemory(max_size=maximum)

    def advised(history):
        [has] = steps_of(json.loads(path.read_text()))
        return has, new_values(advise(history), has, site, ram=with_ram)

    before, stored = advised(runs)
    saved = save_nodes(path, lambda _: stored, site)
    after, again = advised(runs)

    assert room_of(after, site) >= room_of(before, site)
    assert (after.ram_limit or math.inf) >= (before.ram_limit or math.inf)
    assert (after.ram_request or after.ram_limit or 0) >= (
        before.ram_request or before.ram_limit or 0
    )
    uses = [each.use for each in runs]
    killed_at = [use.ram_limit or 0 for use in uses if use.was_oom_killed or use.ram_last]
    most = max([0, *killed_at, *(max(u.ram_peak, u.asked, u.peak + u.refused) for u in uses)])
    assert max(stored.memory or 0, stored.memory_limit or 0) <= math.ceil(2 * most / GB)
    if any(each.problem for each in saved):
        return  # the node had an error already, such as a request above its limit
    if stored.size not in (None, "auto"):
        assert Size(stored.size).bytes < (after.ram_limit or math.inf)
    assert not again
    if runs and (stored.size or stored.changes_ram) and with_ram:
        same_use = Use(State.OK, 2**50, uses[-1].peak, ram_peak=uses[-1].ram_peak)
        is_advised_from = advise(runs[-1:]).ram
        _, left = advised([*runs, replace(runs[-1], use=same_use)])
        assert not (is_advised_from and runs[-1].on_cluster and left)
