"""Which steps get the watcher, and why one has none."""

from dataclasses import replace

import pytest

from elyra_shm.settings import InvalidSetting, SharedMemory, load_settings
from elyra_shm.step import CodeScan, Step, read_given_size
from elyra_shm.watched import Unwatched, is_wanted, why_no_report

PLAIN = Step("plain", filename="job.py")
SIZED = replace(PLAIN, name="sized", own=read_given_size({"size": "1Gi"}, "node"))
HINTED = replace(PLAIN, name="hinted", scan=lambda: CodeScan(uses=("Ray (line 1)",)))
UNREAD = replace(PLAIN, name="unread", scan=lambda: CodeScan(gap="job.py is missing"))
CUSTOM = replace(SIZED, name="custom", filename="")
STEPS = [PLAIN, SIZED, HINTED, UNREAD, CUSTOM]


@pytest.mark.parametrize(
    ("watch", "watch_all", "expected"),
    [
        ("likely", False, [SIZED, HINTED]),
        ("sized", False, [SIZED]),
        ("sized", True, [PLAIN, SIZED, HINTED, UNREAD]),
        ("off", True, []),
    ],
)
def test_the_steps_that_are_wanted(watch, watch_all, expected):
    settings = SharedMemory(watch=watch)
    assert [step for step in STEPS if is_wanted(step, settings, watch_all=watch_all)] == expected


@pytest.mark.parametrize(
    ("step", "watch", "was_watched", "expected"),
    [
        (CUSTOM, "all", False, Unwatched.CUSTOM_COMPONENT),
        (SIZED, "off", None, Unwatched.SITE_OFF),
        (PLAIN, "likely", None, Unwatched.NO_SIZE),
        (HINTED, "likely", False, Unwatched.LEFT_OUT),
        (HINTED, "likely", None, None),
        (PLAIN, "likely", True, None),
    ],
)
def test_why_a_step_has_no_report(step, watch, was_watched, expected):
    assert why_no_report(step, SharedMemory(watch=watch), was_watched=was_watched) is expected


@pytest.mark.parametrize(("typed", "seconds"), [("600", 600), ("90 s", 90), ("off", None)])
def test_stop_hung_after_is_off_or_seconds(monkeypatch, typed, seconds):
    assert load_settings().stop_hung_after is None
    monkeypatch.setenv("ELYRA_SHM_STOP_HUNG_AFTER", typed)
    assert load_settings().stop_hung_after == seconds


@pytest.mark.parametrize("typed", ["10m", "-5", "0.1", "true", "nan"])
def test_any_other_stop_hung_after_is_refused(monkeypatch, typed):
    monkeypatch.setenv("ELYRA_SHM_STOP_HUNG_AFTER", typed)
    with pytest.raises(InvalidSetting, match="ELYRA_SHM_STOP_HUNG_AFTER"):
        load_settings()
