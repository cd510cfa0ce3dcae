"""Reading reports, which anyone with the bucket's credentials may have written."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elyra_shm.cli.plot import Panel, plot
from elyra_shm.cli.usage_output import step_json
from elyra_shm.cluster.folders import Folders
from elyra_shm.cluster.reports import BadReport, read_report
from elyra_shm.pod.reporter import report_key
from elyra_shm.runs.attempt import Use
from elyra_shm.runs.history import Facts, histories_of
from elyra_shm.runs.rows import Row
from elyra_shm.runs.state import State
from elyra_shm.settings import SharedMemory
from elyra_shm.step import Step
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
    read = read_report(VERSION_1, 10**8)
    assert (read.run, read.pod, read.started) == ("7d1c", "train-x8", "2026-03-01T10:00:00Z")
    assert read.use == Use(
        State.FAILED,
        room=128 * MIB,
        peak=77074432,
        refused=77070400,
        ram_peak=420000000,
        ram_last=21000000,
        ram_limit=1999998976,
        seconds=9.4,
        curve=(0, 0, 77074432, 0),
    )


def test_keys_that_a_later_watcher_adds_are_ignored():
    assert read_report(encoded(gpu_bytes="many"), 0) == read_report(encoded(), 0)


def test_the_nodes_memory_in_an_older_report_is_no_limit():
    assert read_report(encoded(ram_limit_bytes=25273536512), 0).use.ram_limit is None
    assert read_report(encoded(ram_limit_bytes=2**31, mark="ab"), 0).use.ram_limit == 2**31


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (encoded()[:-9], "cut short"),
        (b"", "cut short"),
        (b"\x89PNG\r\n", "JSON"),
        (b"[" * 60_000, "JSON"),
        (encoded(run="x" * 70_000), "64 KiB"),
        (b'{"loss": 0.1}', "elyra-shm's"),
        (b"[]", "elyra-shm's"),
        (encoded(version=2, outcome="paused"), "newer"),
        (encoded(version=True), "version"),
        (encoded(seconds=float("nan")), "seconds"),
        (encoded(peak_bytes=-1, curve=[]), "peak_bytes"),
        (encoded(size_bytes=10**400), "size_bytes"),
        (encoded(size_bytes=MIB), "above"),
        (encoded(started="\x1b[2J"), "started"),
        (encoded(started="2999-01-01T00:00:00Z"), "future"),
        (encoded(curve=[1] * 129), "curve"),
        (encoded(curve=["1"]), "curve"),
        (encoded(curve=[-1]), "curve"),
        (b'{"format": "elyra-shm-usage", "version": 1}', "lacks"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_report_is_refused_with_its_reason(data, reason):
    with pytest.raises(BadReport, match=reason):
        read_report(data, 0)


@pytest.mark.parametrize(("age", "end"), [(30, "running"), (33, "lost")])
def test_a_run_is_lost_once_its_next_report_is_long_overdue(age, end):
    data = encoded(outcome="running", exit_status=None, seconds=60, next_seconds=66)
    assert read_report(data, age).use.end == end


ODD_VALUES = st.sampled_from([0, 1, 1.0, 0.5, 1e9, 1e18, 10**18, None, True, "", "\ud800", [], [0]])


@settings(max_examples=150)
@given(st.dictionaries(st.sampled_from(list(report())), ODD_VALUES, max_size=3))
def test_any_report_is_refused_or_can_be_shown(changes):
    try:
        read = read_report(json.dumps(report() | changes).encode(), 0)
    except BadReport:
        return
    [history] = histories_of(Facts(reports={"a": (read,)}), [Step("a", "a", "a.py")], {})
    row = Row(history, SharedMemory())
    assert "\n".join([row.headline, *row.remarks, *row.advice_lines]).encode()
    assert json.dumps(step_json(row), allow_nan=False)
    assert plot([Panel("a", read.use, True, row.advice.size)]).startswith("<svg")


def test_newer_keys_come_first():
    times = [1.7e9, 1.7e9 + 0.01, 1.8e9, 9.5e9]
    keys = [report_key("folder/", started, "run", "pod") for started in times]
    assert sorted(keys, reverse=True) == keys


@pytest.mark.parametrize(
    ("prefix", "file", "node_id", "folder"),
    [
        ("", "work/my.v2.pipeline", "4f2a", "elyra-shm/my.v2/4f2a/"),
        ("a//b/", "训练 1.pipeline", "4f2a", "a/b/elyra-shm/训练 1/4f2a/"),
        ("", "x.pipeline", "../y/z", "elyra-shm/x/.._y_z/"),
        ("", "x.pipeline", "..", "elyra-shm/x/_/"),
        ("", "x.pipeline", "", "elyra-shm/x/_/"),
    ],
)
def test_each_node_has_one_folder_of_its_own(prefix, file, node_id, folder):
    assert Folders(prefix, file).reports(node_id) == folder
