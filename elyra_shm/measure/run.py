"""One run of a job under the supervisor."""

from __future__ import annotations

import functools
import math
import os
import re
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from elyra_shm.errors import UserError, printable, quote
from elyra_shm.measure.curve import Curve
from elyra_shm.measure.jobs import Job
from elyra_shm.size import MIB

_KEPT_OUTPUT_BYTES = 16_384
_SHOWN_LINES = 12
#: A job has stalled once it has blamed shared memory and then stood still for this long.
STALL_SECONDS = 30

# PyTorch also says "unable to allocate shared memory" when it runs out of file descriptors.
_BLAMES_SHM = re.compile(
    rb"(shared memory|</torch_|/dev/shm)[^\n]{0,200}No space left on device"
    rb"|No space left on device[^\n]{0,20}/dev/shm"
)
_SYMPTOM = re.compile(
    rb"No space left on device|Bus error|SIGBUS|(insufficient|out of) shared memory"
)


@dataclass
class Run:
    """A run so far. Its exit code stays None if we ended it."""

    cap: int | None
    curve: Curve = field(default_factory=Curve)
    seconds: float = 0
    #: What was free in /dev/shm at the start.
    room: int = 0
    exit_code: int | None = None
    blames_shm: bool = False
    _symptom: bool = False
    _output: bytes = b""

    @property
    def has_symptom(self) -> bool:
        """Whether it shows what a full /dev/shm causes, and other things cause too."""
        return self._symptom or self.exit_code in (-signal.SIGBUS, 128 + signal.SIGBUS)

    @property
    def nearly_filled(self) -> bool:
        return self.curve.peak >= 0.9 * self.room

    @property
    def last_lines(self) -> list[str]:
        text = re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", self._output.decode(errors="replace"))
        lines = [line for line in text.expandtabs().splitlines() if line.strip()]
        return [printable(line[:400]) for line in lines[-_SHOWN_LINES:]]

    def add_output(self, chunk: bytes) -> None:
        recent = self._output[-300:] + chunk  # a message may span two chunks
        self.blames_shm = self.blames_shm or bool(_BLAMES_SHM.search(recent))
        self._symptom = self._symptom or bool(_SYMPTOM.search(recent))
        self._output = (self._output + chunk)[-_KEPT_OUTPUT_BYTES:]


#: Called about ten times a second. It may raise, to end the run.
Watcher = Callable[[Run], None]


@functools.cache
def private_shm_problem() -> str | None:
    """Why a job cannot have a /dev/shm of its own here."""
    if sys.platform != "linux":
        raise UserError("Measuring needs Linux, as only there is shared memory at /dev/shm.")
    with _supervised(Job("probe", ()), MIB) as (_, report):
        return os.read(report, 4096).decode().removeprefix("error ").strip() or None


def run_job(
    job: Job, cap: int | None, watch: Watcher, *, timeout: float | None, end_stalls: bool = False
) -> Run:
    """Under a cap; or with all the room that there is, in the shared /dev/shm if need be."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    size = cap or (0 if private_shm_problem() else memory)
    run, start, last_change = Run(cap), time.monotonic(), 0.0
    with _supervised(job, size) as (output, report), selectors.DefaultSelector() as streams:
        streams.register(output, selectors.EVENT_READ)
        streams.register(report, selectors.EVENT_READ)
        while report in streams.get_map() or streams.select(0):
            for key, _ in streams.select():
                run.seconds, used = time.monotonic() - start, run.curve.latest
                if not (chunk := os.read(key.fd, 65_536)):
                    streams.unregister(key.fd)
                elif key.fd == output:
                    run.add_output(chunk)
                else:
                    _take_report(run, chunk, job)
                    watch(run)
                if key.fd == output or run.curve.latest != used:
                    last_change = run.seconds
            stalled = end_stalls and run.blames_shm and run.seconds - last_change > STALL_SECONDS
            if run.exit_code is None and (stalled or run.seconds > (timeout or math.inf)):
                break
    return run


def _take_report(run: Run, chunk: bytes, job: Job) -> None:
    for line in chunk.decode().splitlines():
        kind, _, value = line.partition(" ")
        if kind == "used":
            run.curve.add(run.seconds, int(value))
        elif kind == "room":
            run.room = int(value)
        elif kind == "exit":
            run.exit_code = int(value)
        elif kind == "error":
            raise UserError(f"Cannot run {quote(job.command[0])}: {value}.")


@contextmanager
def _supervised(job: Job, size: int) -> Iterator[tuple[int, int]]:
    """The descriptors of the job's output and of the supervisor's report."""
    report, its_end = os.pipe()
    script = Path(__file__).with_name("supervisor.py")
    with os.fdopen(report):
        with os.fdopen(its_end, "w"):
            process = subprocess.Popen(
                [sys.executable, "-IS", script, str(size), str(its_end), *job.command],
                cwd=job.folder,
                env={**os.environ, "PYTHONUNBUFFERED": "1", **job.environment},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[its_end],
                start_new_session=True,  # Ctrl-C is ours to handle
            )
        assert process.stdout
        try:
            yield process.stdout.fileno(), report
        finally:
            process.stdout.close()
            process.communicate()  # closes its input, and waits until it has ended the job
