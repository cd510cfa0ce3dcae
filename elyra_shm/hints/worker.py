"""A process for scans, whose millions of objects would stall the server that held them."""

import faulthandler
import gc
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

#: It ends when one job takes this long, and when it has had none for as long.
SECONDS = 60

_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"

Result = TypeVar("Result")


class Worker:
    """Runs one job at a time. It starts with the first, and ends with us at the latest."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._last_job = 0.0

    def run(self, job: Callable[[], Result]) -> Result | None:
        """Return the job's result, or None if it took too long or the process failed."""
        with self._lock:
            if time.monotonic() - self._last_job > SECONDS / 2:
                self._stop()
            try:
                process = self._process = self._process or _start()
                assert process.stdin and process.stdout
                process.stdin.write(pickle.dumps(job))
                process.stdin.flush()
                result: Result = pickle.load(process.stdout)
            except (OSError, EOFError, pickle.UnpicklingError):
                self._stop()
                return None
            self._last_job = time.monotonic()
            return result

    def _stop(self) -> None:
        if self._process:
            with suppress(OSError), self._process:
                self._process.kill()
            self._process = None


def _start() -> "subprocess.Popen[bytes]":
    # Without the current folder, from which it could import the user's code.
    path = [each for each in sys.path if Path(each).absolute() != Path.cwd()]
    # Without the site's start-up hooks, which could print into its replies.
    command = [sys.executable, "-IS", "-c", _START, *path, str(Path(__file__).parents[3])]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )


def serve() -> None:
    """Run the jobs that come on standard input, until that ends."""
    gc.set_threshold(200_000)  # a scan keeps nearly all that it makes
    while True:
        faulthandler.dump_traceback_later(SECONDS, exit=True)
        job = pickle.load(sys.stdin.buffer)
        faulthandler.dump_traceback_later(SECONDS, exit=True)
        sys.stdout.buffer.write(pickle.dumps(job()))
        sys.stdout.buffer.flush()
