import pytest

from elyra_shm.logs.reader import LogReader
from elyra_shm.runs.attempt import Attempt, Given, Task, Use
from elyra_shm.runs.state import State
from elyra_shm.runs.verdict import verdict_of
from elyra_shm.units import GB, GIB, MIB

REFUSAL = (
    "RuntimeError: unable to allocate shared memory(shm) for file </torch_1_2_3>: "
    "No space left on device (28)"
)
KEY_ERROR = "KeyError: 'label'"
EVICTED = 'Usage of EmptyDir volume "elyra-shm" exceeds the limit "500M".'
FULL = {"room": 128 * MIB, "peak": 127 * MIB}
STUCK = FULL | {"stood_still": True}
NEAR_LIMIT = {"ram_last": int(0.95 * GB), "ram_limit": GB}


def attempt(task=None, end=None, log=None, status="", given=None, **figures):
    use = Use(State(end), **{"room": GIB, "peak": 10 * MIB} | figures) if end else None
    facts = None
    if log is not None or status:
        reader = LogReader()
        reader.add(f"{log or ''}\n")
        reader.add_status(status)
        facts = reader.facts()
    return Attempt(use, Task("a", "a", State(task)) if task else None, facts, given=given)


# Each is an attempt, its state, and whether that is certain.
CASES = {
    "a pass": (attempt("ok", "ok"), "ok", True),
    "a cache that filled its room": (attempt("ok", "ok", **STUCK), "ok", True),
    "a pass whose end was not reported": (attempt("ok", "lost"), "ok", True),
    "a notebook whose command was refused": (attempt("ok", "ok", refused=MIB), "out-of-shm", True),
    "a refusal in the log": (attempt("failed", log=REFUSAL), "out-of-shm", True),
    "a refusal in the report": (attempt(end="failed", refused=MIB), "out-of-shm", True),
    "a failure while full": (attempt("failed", "failed", "", **FULL), "out-of-shm", False),
    "an exception while full": (attempt("failed", "failed", KEY_ERROR, **FULL), "failed", True),
    "a bus error, unwatched": (attempt("failed", log="Bus error"), "out-of-shm", False),
    "a bus error while full": (
        attempt("failed", "failed", "Bus error", **FULL),
        "out-of-shm",
        True,
    ),
    "a bus error under auto": (
        attempt("failed", "failed", "Bus error", room=256 * GIB, no_cap=True),
        "failed",
        True,
    ),
    "a bus error under auto, unwatched": (
        attempt("failed", log="Bus error", given=Given(None)),
        "failed",
        True,
    ),
    "a bus error, seen nearly empty": (attempt("failed", "failed", "Bus error"), "failed", True),
    "a pass that printed the word": (attempt(end="ok", log="OOMKilled"), "ok", True),
    "an OOM kill": (attempt("failed", "lost", status="OOMKilled"), "out-of-ram", True),
    "an OOM kill while full": (
        attempt("failed", "lost", REFUSAL, "OOMKilled", **FULL),
        "out-of-ram",
        True,
    ),
    "a kill, unwatched": (attempt("failed", log="Killed"), "out-of-ram", False),
    "a kill that was not the kernel's": (attempt("failed", "failed", "Killed"), "failed", True),
    "silence near the limit": (attempt(end="lost", **NEAR_LIMIT), "out-of-ram", False),
    "silence": (attempt(end="lost"), "lost", True),
    "silence, and the backend knows": (attempt("failed", "lost"), "failed", True),
    "a hang": (attempt("running", "running", refused=MIB, **STUCK), "hung", True),
    "idle and full": (attempt("running", "running", **STUCK), "hung", False),
    "a refusal, and still at work": (attempt("running", "running", refused=MIB), "running", True),
    "an eviction": (attempt("failed", "lost", status=EVICTED, **STUCK), "out-of-shm", True),
    "an eviction, with no backend": (attempt(end="lost", **STUCK), "lost", True),
    "stopped": (attempt("stopped", "lost", "Killed", **FULL | NEAR_LIMIT), "stopped", True),
    "stopped after it had hung": (attempt("stopped", "lost", refused=MIB, **STUCK), "hung", True),
    "ended as hung": (attempt("failed", "failed", ended_as_hung=True, **STUCK), "hung", False),
    "a state that we cannot read": (attempt("unknown"), "unknown", True),
    "that hides no report": (attempt("unknown", "failed", refused=MIB), "out-of-shm", True),
    "the log of a pod that never began": (attempt(log="ImagePullBackOff"), "not-started", True),
    "a log with nothing in it": (attempt(log="epoch 1"), "unknown", True),
}


@pytest.mark.parametrize("name", CASES)
def test_the_verdict(name):
    facts, state, certain = CASES[name]
    verdict = verdict_of(facts)
    assert (verdict.state, verdict.certain) == (state, certain)


@pytest.mark.parametrize(
    ("status", "killed_at"),
    [("main: OOMKilled (exit code 1)", GB), ("The node was low on resource: memory.", None)],
)
def test_only_a_kill_is_blamed_on_the_limit(status, killed_at):
    verdict = verdict_of(attempt("failed", status=status, given=Given(None, ram_limit=GB)))
    assert (verdict.state, verdict.killed_at) == ("out-of-ram", killed_at)


@pytest.mark.parametrize(
    ("log", "given", "may_lack_shm"),
    [
        ("nbclient.exceptions.DeadKernelError: Kernel died", Given(64 * MIB), True),
        ("nbclient.exceptions.DeadKernelError: Kernel died", Given(None), False),
        (KEY_ERROR, Given(64 * MIB), False),
        ("", Given(64 * MIB), False),
    ],
)
def test_more_room_is_worth_a_try_only_where_it_could_be_the_cause(log, given, may_lack_shm):
    assert verdict_of(attempt("failed", log=log, given=given)).may_lack_shm == may_lack_shm
