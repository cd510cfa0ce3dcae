import pytest

from elyra_shm.logs import causes
from elyra_shm.logs.facts import Cause
from elyra_shm.logs.reader import LogReader, read_status
from elyra_shm.logs.signs import TABLE, sign_of
from tests.support.log_lines import (
    CERTAIN,
    HARMLESS,
    KILLED,
    LIKELY,
    LOOK_ALIKES,
    MAYBE_KILLED,
    WAITING,
)


def cause_of(line):
    """Return the cause of a line that is far from the end of a log, where only a clue finds it."""
    reader = LogReader()
    reader.add(line + "\nstep" * 200 + "\n")
    return reader.facts().cause


@pytest.mark.parametrize("program", CERTAIN)
def test_a_certain_shortage(program):
    line, asked = CERTAIN[program]
    cause = cause_of(line)
    assert (cause.kind, cause.certain, cause.asked_bytes) == ("out-of-shm", True, asked)
    assert (cause.code == "fell-back") == program.endswith("on disk")


@pytest.mark.parametrize("line", LIKELY)
def test_a_likely_shortage(line):
    cause = cause_of(line)
    assert (cause.kind, cause.certain) == ("out-of-shm", False)


@pytest.mark.parametrize("line", KILLED + MAYBE_KILLED)
def test_a_lack_of_ram(line):
    cause = cause_of(line)
    assert (cause.kind, cause.certain) == ("out-of-ram", line in KILLED)


@pytest.mark.parametrize(("line", "code"), LOOK_ALIKES)
def test_a_look_alike(line, code):
    cause = cause_of(line)
    assert (cause.code, cause.kind, cause.may_be_shm) == (code, "other", False)


@pytest.mark.parametrize("line", HARMLESS)
def test_a_harmless_line(line):
    assert sign_of(line, None) is None


@pytest.mark.parametrize(("message", "code", "name", "needs_a_person"), WAITING)
def test_a_pod_that_does_not_start(message, code, name, needs_a_person):
    facts = read_status(message)
    assert (facts.stage, facts.cause.code) == ("pod", code)
    assert name in facts.cause.what
    assert "{" not in facts.cause.what
    assert facts.cause.needs_a_person == needs_a_person
    assert (facts.cause.kind, facts.cause.may_be_shm) == ("other", False)
    assert cause_of(message).what == facts.cause.what


@pytest.mark.parametrize(
    ("message", "code"),
    [
        ("main: OOMKilled (exit code 1)", "oom-killed"),
        ("kfp-launcher: OOMKilled (exit code 137)", "launcher-oom"),
        ("main: OOMKilled (exit code 137); wait: OOMKilled (exit code 137)", "oom-killed"),
        ("main: Error (exit code 137)", "killed"),
        ("main: Error (exit code 139)", "segfault"),
        ('Usage of EmptyDir volume "elyra-shm" exceeds the limit "500M". ', "evicted-for-shm"),
        ("The node was low on resource: memory. Threshold quantity: 100Mi", "evicted-for-ram"),
        ("Preempted in order to admit critical pod", "preempted"),
        ("Pod was terminated in response to imminent node shutdown.", "preempted"),
        ("pod deleted", "preempted"),
        ("Step exceeded its deadline", "deadline"),
        ("failed to save outputs: timed out waiting for the condition", "argo"),
        (
            'forbidden: User "system:serviceaccount:a:b" cannot patch resource "pods"',
            "service-account",
        ),
        ("main: Error (exit code 1): elyra-shm: out-of-shm: 48 MiB was refused.", "refused"),
        ("main: Error (exit code 1): elyra-shm: out-of-shm: any words", "failed-while-full"),
        ("main: Error (exit code 1): elyra-shm: failed: any words", None),
        ("main: Error (exit code 1)", None),
        ("omitted: depends condition not met", None),
    ],
)
def test_a_pod_that_ended(message, code):
    facts = read_status(message)
    assert (facts.cause and facts.cause.code) == code
    assert facts.stage != "pod"
    assert facts.return_code is None  # the launcher's is not the job's


def test_every_cause_has_a_sign_and_those_not_about_memory_have_a_fix():
    named = {value for value in vars(causes).values() if isinstance(value, Cause) and value.what}
    assert named == {row.cause for row in TABLE if row.cause}
    assert [cause.code for cause in named if cause.kind == "other" and not cause.fix] == []
