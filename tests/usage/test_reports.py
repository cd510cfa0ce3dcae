"""Reading reports, which anyone with the bucket's credentials may have written."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elyra_shm.advice.plot import plot, sparkline
from elyra_shm.pod.reporter import report_key
from elyra_shm.settings import SharedMemory
from elyra_shm.step import Step
from elyra_shm.usage.history import History
from elyra_shm.usage.reports import BadReport, read_report, reports_folder
from elyra_shm.usage.summary import summary, to_json
from tests.support.reports import MIB, report

# As version 1 of the watcher stored it. Every later release must read it.
VERSION_1 = (
    b'{"format":"elyra-shm-usage","version":1,"run":"7d1c","attempt":"train-x8","started":'
    b'"2026-03-01T10:00:00Z","outcome":"out-of-shm","exit_status":1,"seconds":9.4,"size_bytes":'
    b'134217728,"peak_bytes":77074432,"refused_bytes":77070400,"stood_still":false,"ram_bytes":'
    b'21000000,"ram_peak_bytes":420000000,"ram_limit_bytes":1999998976,"oom_kills":0,"curve":'
    b'[0,0,77074432,0],"next_seconds":null}'
)


def encoded(**fields):
    return json.dumps(report(**fields)).encode()


def test_version_1_is_read():
    run = read_report(VERSION_1, 10**8)
    assert run.name == "7d1c"
    assert run.started == "2026-03-01T10:00:00Z"
    expected = {"outcome": "out-of-shm", "room": 128 * MIB, "peak": 77074432, "asked": 77070400}
    expected |= {"ram_peak": 420000000, "ram_limit": 1999998976, "curve": (0, 0, 77074432, 0)}
    assert {name: getattr(run.evidence, name) for name in expected} == expected


def test_keys_that_a_later_watcher_adds_are_ignored():
    assert read_report(encoded(gpu_bytes="many"), 0) == read_report(encoded(), 0)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (encoded()[:-9], "cut short"),
        (b"", "cut short"),
        (b"\x89PNG\r\n", "not JSON"),
        (b"[" * 60_000, "not JSON"),
        (encoded(run="x" * 70_000), "larger than 64 KiB"),
        (b'{"loss": 0.1}', "not one of elyra-shm's"),
        (b"[]", "not one of elyra-shm's"),
        (encoded(version=2, outcome="paused"), "newer format. Upgrade"),
        (encoded(version=True), "its version is not valid"),
        (encoded(seconds=float("nan")), "its seconds is not valid"),
        (encoded(peak_bytes=-1, curve=[]), "its peak_bytes is not valid"),
        (encoded(size_bytes=10**400), "its size_bytes is not valid"),
        (encoded(started="\x1b[2J"), "its started is not valid"),
        (encoded(curve=[1] * 129), "its curve is not valid"),
        (b'{"format": "elyra-shm-usage", "version": 1}', "it lacks"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_report_is_refused_with_its_reason(data, reason):
    with pytest.raises(BadReport, match=reason):
        read_report(data, 0)


@pytest.mark.parametrize(
    ("stored", "age", "outcome"),
    [("running", 30, "running"), ("running", 33, "lost"), ("out-of-shm", 999, "out-of-shm")],
)
def test_a_run_is_lost_once_its_next_report_is_long_overdue(stored, age, outcome):
    data = encoded(outcome=stored, exit_status=None, seconds=60, next_seconds=66)
    assert read_report(data, age).evidence.outcome == outcome


ODD_VALUES = st.sampled_from([0, 1, 1.0, 0.5, 1e9, 1e18, 10**18, None, True, "", "\ud800", [], [0]])
OUTCOMES = st.sampled_from(["ok", "out-of-shm", "out-of-ram", "failed", "running", "lost"])


@settings(max_examples=150)
@given(st.dictionaries(st.sampled_from(list(report())), ODD_VALUES, max_size=2), OUTCOMES)
def test_any_report_is_refused_or_can_be_shown(changes, outcome):
    try:
        run = read_report(json.dumps(report(outcome=outcome) | changes).encode(), 0)
    except BadReport:
        return
    history = History(Step("train"), [run])
    assert "\n".join(summary(history, SharedMemory())).encode()
    assert json.dumps(to_json(history), allow_nan=False)
    assert len(sparkline(run.evidence.curve, 16)) <= 16
    assert plot([("train", run.evidence, history.advice)]).startswith("<svg")


def test_newer_keys_come_first():
    times = [1.7e9, 1.7e9 + 0.01, 1.8e9, 9.5e9]
    keys = [report_key("folder/", started, "run", "pod") for started in times]
    assert sorted(keys, reverse=True) == keys


@pytest.mark.parametrize(
    ("prefix", "file", "node_id", "folder"),
    [
        (None, "work/my.v2.pipeline", "4f2a", "elyra-shm/my.v2/4f2a/"),
        ("a//b/", "训练 1.pipeline", "4f2a", "a/b/elyra-shm/训练 1/4f2a/"),
        ("", "x.pipeline", "../y/z", "elyra-shm/x/.._y_z/"),
        ("", "x.pipeline", "..", "elyra-shm/x/_/"),
        ("", "x.pipeline", "", "elyra-shm/x/_/"),
    ],
)
def test_each_node_has_one_folder_of_its_own(prefix, file, node_id, folder):
    assert reports_folder(prefix, file, node_id) == folder
