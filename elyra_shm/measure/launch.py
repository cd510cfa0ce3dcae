"""Starting a job under the supervisor, and following it to its end."""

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
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil

from elyra_shm.errors import UserError, quote
from elyra_shm.measure.processes import send
from elyra_shm.measure.run import LocalRun
from elyra_shm.measure.status import Order, Status

# Isolated, with our folder and psutil's last on the path, so that no other file hides a module.
_START_SUPERVISOR = (
    "import sys; sys.path += sys.argv[2:]; "
    f"from {__package__}.supervisor import main; main(int(sys.argv[1]))"
)
_MOST_BYTES_READ = 65_536


class _Streams(NamedTuple):
    """The file descriptors of the job's output, and of the supervisor's reports."""

    output: int
    reports: int


def run_job(run: LocalRun, should_end: Callable[[LocalRun], bool], *, pause: bool) -> None:
    """Run a job until it ends, or until `should_end`, asked ten times a second, says so."""
    job = run.job
    order = Order(
        command=list(job.command),
        folder=str((job.folder or Path()).absolute()),
        environment={**os.environ, "PYTHONUNBUFFERED": "1", **job.environment},
        private=run.is_private,
        cap=run.cap,
        pause=pause,
    )
    with _supervised(order, partial(_take_report, run)) as streams:
        _follow(run, streams, should_end)
    run.output.end(run.status.exit_code)
    if run.status.error:
        raise UserError(f"Cannot run {quote(job.command[0])}: {run.status.error}.")
    if not run.status.final:
        _end_abandoned(run.status)
        said = "The process that watched the job was ended, so the job was too."
        raise UserError(" ".join([said, *run.output.last_lines[-1:]]))


def try_private_shm() -> str:
    """Return why a job cannot have a /dev/shm of its own here; nothing if it can."""
    reports: list[bytes] = []
    only_mount = Order(command=[], folder="/", environment={}, private=True, cap=None, pause=False)
    with _supervised(only_mount, reports.append):
        pass
    if not reports:
        return "the trial of one was ended"
    return Status(**json.loads(reports[-1])).error


def _follow(run: LocalRun, streams: _Streams, should_end: Callable[[LocalRun], bool]) -> None:
    """Read output and reports, until the run should end or the supervisor has gone."""
    start = time.monotonic()
    with selectors.DefaultSelector() as selector:
        selector.register(streams.output, selectors.EVENT_READ)
        selector.register(streams.reports, selectors.EVENT_READ)
        wait: float | None = None
        while True:
            ready = selector.select(wait)
            if not ready:
                return
            run.seconds = time.monotonic() - start
            for key, _ in ready:
                data = os.read(key.fd, _MOST_BYTES_READ)
                if not data:
                    selector.unregister(key.fd)
                elif key.fd == streams.output:
                    run.output.add(data)
                    run.last_change = run.seconds
                else:
                    _take_report(run, data)
                    if not run.status.final and should_end(run):
                        return
            if streams.reports not in selector.get_map():
                if not run.status.final:
                    return
                wait = 0  # only the output that is already there is left to read


def _take_report(run: LocalRun, message: bytes) -> None:
    run.status = Status(**json.loads(message))
    if run.status.used != run.curve.latest or run.paused:
        run.last_change = run.seconds
    run.curve.add(run.seconds, run.status.used)


@contextlib.contextmanager
def _supervised(order: Order, take_report: Callable[[bytes], None]) -> Iterator[_Streams]:
    """Have a supervisor carry out the order. On leaving, end it and take its last reports."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)  # one read is one report
    for end in (ours, theirs):
        end.setblocking(True)  # whatever default time-out the server has set
    with ours:
        with theirs:
            process = _start_supervisor(theirs.fileno())
        assert process.stdin
        assert process.stdout
        try:
            process.stdin.write(json.dumps(vars(order)).encode() + b"\n")
            yield _Streams(process.stdout.fileno(), ours.fileno())
        finally:
            process.stdout.close()
            process.stdin.close()  # on which it ends the job
            for message in iter(partial(ours.recv, _MOST_BYTES_READ), b""):
                take_report(message)
            process.wait()


def _start_supervisor(report_socket: int) -> subprocess.Popen[bytes]:
    import_path = [Path(__file__).parents[2], Path(psutil.__file__).parents[1]]
    return subprocess.Popen(
        [sys.executable, "-IS", "-c", _START_SUPERVISOR, str(report_socket), *import_path],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        pass_fds=[report_socket],
        start_new_session=True,  # Ctrl-C is ours to handle
    )


def _end_abandoned(status: Status) -> None:
    """Kill what a supervisor that was itself killed has left behind."""
    send(status.paused, signal.SIGKILL)
    if status.process:
        with contextlib.suppress(OSError):
            os.killpg(status.process, signal.SIGKILL)
