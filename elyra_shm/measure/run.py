"""One run of a job under the supervisor."""

import contextlib
import json
import os
import selectors
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from elyra_shm.errors import UserError, quote
from elyra_shm.measure.jobs import Job
from elyra_shm.measure.output import Output
from elyra_shm.measure.processes import send
from elyra_shm.measure.status import Order, Status
from elyra_shm.pod.shm import Curve

# Isolated, with our folder and psutil's last on the path, so that no other file hides a module.
_START_SUPERVISOR = (
    "import sys; sys.path += sys.argv[2:]; "
    f"from {__package__}.supervisor import main; main(int(sys.argv[1]))"
)
_MOST_BYTES_READ = 65_536


@dataclass
class LocalRun:
    """A run so far."""

    job: Job
    cap: int | None
    status: Status = field(default_factory=Status)
    output: Output = field(default_factory=Output)
    curve: Curve = field(default_factory=Curve)
    seconds: float = 0
    #: When it last printed, changed its use of /dev/shm, or was paused.
    last_change: float = 0
    #: Whether it was ended on purpose, and not because it seemed to hang.
    stopped: bool = False

    @property
    def paused(self) -> bool:
        return bool(self.status.paused)


def run_job(
    run: LocalRun, should_end: Callable[[LocalRun], bool], *, private: bool, pause: bool
) -> None:
    """Run a job until it ends, or until `should_end`, asked ten times a second, says so."""
    job, start = run.job, time.monotonic()
    environment = {**os.environ, "PYTHONUNBUFFERED": "1", **job.environment}
    folder = str((job.folder or Path()).absolute())
    order = Order(list(job.command), folder, environment, private, run.cap, pause)

    def take(message: bytes) -> None:
        run.status = Status(**json.loads(message))
        if run.status.used != run.curve.latest or run.paused:
            run.last_change = run.seconds
        run.curve.add(run.seconds, run.status.used)

    with _supervised(order, take) as (output, report), selectors.DefaultSelector() as streams:
        streams.register(output, selectors.EVENT_READ)
        streams.register(report, selectors.EVENT_READ)
        going = True
        while going and (ready := streams.select(None if report in streams.get_map() else 0)):
            run.seconds = time.monotonic() - start
            for key, _ in ready:
                if not (data := os.read(key.fd, _MOST_BYTES_READ)):
                    streams.unregister(key.fd)
                elif key.fd == output:
                    run.output.add(data)
                    run.last_change = run.seconds
                else:
                    take(data)
                    going = run.status.final or not should_end(run)
            going &= run.status.final or report in streams.get_map()
    run.output.add(b"\n")
    if run.status.error:
        raise UserError(f"Cannot run {quote(job.command[0])}: {run.status.error}.")
    if not run.status.final:
        _end_abandoned(run.status)
        last = "".join(f" {line}" for line in run.output.last_lines[-1:])
        raise UserError(f"The process that watched the job was ended, so the job was too.{last}")


def try_private_shm() -> str:
    """Return why a job cannot have a /dev/shm of its own here; nothing if it can."""
    sent: list[bytes] = []
    with _supervised(Order([], "/", {}, private=True, cap=None, pause=False), sent.append):
        pass
    return Status(**json.loads(sent[-1])).error if sent else "the trial of one was ended"


@contextlib.contextmanager
def _supervised(order: Order, take: Callable[[bytes], None]) -> Iterator[tuple[int, int]]:
    """Yield the job's output and the supervisor's reports. Those left unread go to `take`."""
    report, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)  # one read is one report
    path = [Path(__file__).parents[2], Path(psutil.__file__).parents[1]]
    for end in (report, theirs):
        end.setblocking(True)  # whatever default time-out the server has set
    with report:
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-IS", "-c", _START_SUPERVISOR, str(theirs.fileno()), *path],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is ours to handle
            )
        assert process.stdin
        assert process.stdout
        try:
            process.stdin.write(json.dumps(vars(order)).encode() + b"\n")
            yield process.stdout.fileno(), report.fileno()
        finally:
            process.stdout.close()
            process.stdin.close()  # on which it ends the job
            while message := report.recv(_MOST_BYTES_READ):
                take(message)
            process.wait()


def _end_abandoned(status: Status) -> None:
    send(status.paused, signal.SIGKILL)
    if status.process:
        with contextlib.suppress(OSError):
            os.killpg(status.process, signal.SIGKILL)
