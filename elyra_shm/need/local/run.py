"""One run of a job under the supervisor."""

import functools
import math
import os
import re
import selectors
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from elyra_shm.errors import UserError, printable, quote
from elyra_shm.need.evidence import Evidence
from elyra_shm.need.local.jobs import Job
from elyra_shm.need.symptoms import symptoms_in
from elyra_shm.size import MIB

_KEPT_OUTPUT_BYTES = 16_384
_SHOWN_LINES = 12
#: A job has stalled once it has blamed shared memory and then stood still for this long.
STALL_SECONDS = 30


@dataclass
class Run(Evidence):
    """The evidence of a run so far, with its cap and the end of its output."""

    cap: int | None = None
    _output: bytes = b""

    @property
    def last_lines(self) -> list[str]:
        text = re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", self._output.decode(errors="replace"))
        lines = [line for line in text.expandtabs().splitlines() if line.strip()]
        return [printable(line[:400]) for line in lines[-_SHOWN_LINES:]]

    def add_output(self, chunk: bytes) -> None:
        self.symptoms |= symptoms_in(self._output[-300:] + chunk)  # a message may span two chunks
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
    """Run a job under a cap; or with all the room there is, in the shared /dev/shm if need be."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    size = cap or (0 if private_shm_problem() else memory)
    run, start, last_change = Run(cap=cap), time.monotonic(), 0.0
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
            is_still = run.seconds - last_change > STALL_SECONDS
            stalled = end_stalls and is_still and "certain" in run.symptoms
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
