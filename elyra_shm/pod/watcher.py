"""Watch a step's shared memory and RAM from inside its pod, and report what it used.

This file is copied into the pod, so it runs on Python 3.8 and imports nothing of elyra_shm.
The first half takes samples, and `elyra-shm measure` uses it too. The second half is the program
that runs in the pod. It never signals the job, changes its files or sees its output.
"""

from __future__ import annotations

import contextlib
import io
import itertools
import json
import os
import re
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

_MOST_FILES = 2000  # looked at in one listing of /dev/shm
_NO_LIMIT = 2**60  # cgroup v1 writes "no limit" as a number near 2**63


class Curve:
    """The most in use in each of a bounded number of equal slots of time, which widen."""

    def __init__(self, most_points: int = 512) -> None:
        self._most_points = most_points
        self.points: list[int] = []
        self.latest = 0
        self.slot_seconds = 0.125

    def add(self, seconds: float, used: int) -> None:
        while seconds >= self.slot_seconds * self._most_points:
            self.points = [max(self.points[i : i + 2]) for i in range(0, len(self.points), 2)]
            self.slot_seconds *= 2
        slot = int(seconds / self.slot_seconds)
        self.points += [self.latest] * (slot - len(self.points))
        self.points[slot:] = [max([used, *self.points[slot:]])]
        self.latest = used

    @property
    def peak(self) -> int:
        return max(self.points, default=0)


class Shm:
    """A job's use of /dev/shm, in bytes.

    What is there at the start belongs to others, unless the job has `already_started`.
    """

    def __init__(self, path: str = "/dev/shm", *, already_started: bool = False) -> None:
        self._folder = os.open(path, os.O_RDONLY)
        self._start = os.fstatvfs(self._folder)
        self._older = set() if already_started else set(self._empty_files())
        self._empty: dict[str, int] = {}
        self.size = self._start.f_blocks * self._start.f_frsize
        #: What the job can have.
        self.room = self.size if already_started else self._start.f_bfree * self._start.f_frsize
        #: The most that `used` has returned.
        self.peak = 0

    def used(self) -> int:
        """Return the bytes in use now. It takes one system call."""
        # Not from a listing, because PyTorch unlinks its files.
        used = max(0, self.room - os.fstatvfs(self._folder).f_bfree * self._start.f_frsize)
        self.peak = max(self.peak, used)
        return used

    def refused(self, *, ended: bool = False) -> list[int]:
        """Return the size of each allocation that /dev/shm has refused.

        A failed allocation leaves a file with a size and no blocks. So does one that is under
        way, so a file counts when two calls have seen it, or once the job has ended. So does one
        that was interrupted, so none counts if all would have fitted on top of the peak.
        """
        before = self._empty
        self._empty = {k: size for k, size in self._empty_files().items() if k not in self._older}
        sizes = [size for name, size in self._empty.items() if ended or name in before]
        return sizes if self.peak + sum(sizes) > self.room else []

    def _empty_files(self) -> dict[str, int]:
        found = {}
        with os.scandir(self._folder) as entries:
            for entry in itertools.islice(entries, _MOST_FILES):
                with contextlib.suppress(OSError):
                    file = entry.stat(follow_symlinks=False)
                    mine = entry.is_file(follow_symlinks=False) and file.st_uid == os.geteuid()
                    if mine and file.st_size and not file.st_blocks:
                        found[entry.name] = file.st_size
        return found


class Cgroup:
    """The memory cgroup of this process, v1 or v2. In a container, it is the container's."""

    def __init__(self, folders: list[Path]) -> None:
        #: Its own folder, then those of the parents that can be seen from here.
        self.folders = folders

    @classmethod
    def find(cls, process: Path = Path("/proc/self")) -> Cgroup | None:
        """Return the cgroup, or None where no memory controller can be read."""
        groups = {}
        for line in _read(process / "cgroup").splitlines():
            _, controllers, path = line.split(":", 2)
            groups.update(dict.fromkeys(controllers.split(","), path))
        v1 = "memory" in groups
        own = Path(groups.get("memory" if v1 else "", "/"))
        for line in _read(process / "mountinfo").splitlines():
            fields = line.split(" ")
            root, top, kind, options = Path(fields[3]), Path(fields[4]), fields[-3], fields[-1]
            fits = kind == "cgroup" and "memory" in options.split(",") if v1 else kind == "cgroup2"
            if fits and root in (own, *own.parents):
                inner = own.relative_to(root)
                folders = [top / each for each in (inner, *inner.parents)]
                # In v2, a group without the controller is charged to its nearest parent with it.
                folders = [each for each in folders if _read(each / "memory.stat")]
                return cls(folders) if folders else None
        return None

    def used(self) -> int:
        """Return its processes' own memory plus shared memory, without page cache."""
        return _charged(self.folders[0])

    def limit(self) -> int | None:
        """Return the lowest limit on it or on a parent."""
        return min(filter(None, map(_limit, self.folders)), default=None)

    def free(self) -> int | None:
        """Return how much more it can use before a limit is reached."""
        limits = ((_limit(each), each) for each in self.folders)
        return min((limit - _charged(each) for limit, each in limits if limit), default=None)

    def oom_kills(self) -> int:
        """Return how many of its processes the kernel has ever killed for lack of memory."""
        own = self.folders[0]
        counts = _numbers(own / "memory.events") or _numbers(own / "memory.oom_control")
        return counts.get("oom_kill", 0)


def ram_of(processes: Iterable[int], shm_used: int) -> int:
    """Return what a cgroup of just these processes would give as `used`.

    The kernel walks their page tables for this, which takes some milliseconds a GiB.
    """
    own = shared = 0
    for process in processes:
        # Pss splits each page among those who map it, so forked workers count it once.
        kib = _numbers(Path(f"/proc/{process}/smaps_rollup"))
        own += kib.get("Pss_Anon", kib.get("Pss", 0)) * 1024  # old kernels give only the total
        shared += kib.get("Pss_Shmem", 0) * 1024
    return own + max(shared, shm_used)


def _charged(cgroup: Path) -> int:
    stat = _numbers(cgroup / "memory.stat")
    names = ("total_rss", "total_shmem") if "total_rss" in stat else ("anon", "shmem")
    return sum(stat.get(name, 0) for name in names)


def _limit(cgroup: Path) -> int | None:
    v2 = _read(cgroup / "memory.max").strip()
    v1 = _numbers(cgroup / "memory.stat").get("hierarchical_memory_limit", _NO_LIMIT)
    limit = int(v2) if v2.isdigit() else v1
    return limit if limit < _NO_LIMIT else None


def _numbers(path: Path) -> dict[str, int]:
    """Return the "name number" lines of a kernel file."""
    return {name: int(n) for name, n in re.findall(r"(?m)^(\w+):?\s+(\d+)", _read(path))}


def _read(path: Path) -> str:
    """Return a kernel file's text, or nothing if it is gone or forbidden."""
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


# The program in the pod.

FORMAT, VERSION = "elyra-shm-usage", 1
NEARLY = 0.9  # of /dev/shm or of the RAM limit

_SAMPLE_SECONDS = 0.025  # each wake-up takes time from the job
_CLOSE_SAMPLE_SECONDS = 0.002
_LOOK_SECONDS = 0.4
_CLOSE_LOOK_SECONDS = 0.05
_STILL_SECONDS = 30
_IDLE_SHARE = 0.02  # of one core
_LAST_UPLOAD_SECONDS = 4  # the step's shell waits 6 s for us


class Watch:
    """What has been seen of the step, which runs under the process `shell`."""

    def __init__(
        self, shm: Shm, cgroup: Cgroup | None, shell: int, say: Callable[[str], None]
    ) -> None:
        self._shm, self._cgroup, self._shell, self._say = shm, cgroup, shell, say
        self._curve = Curve(128)
        self._seconds = 0.0
        self._ram = self._ram_peak = self._refused = self._oom_kills = 0
        self._ram_limit = cgroup.limit() if cgroup else None
        self._older_oom_kills = cgroup.oom_kills() if cgroup else 0
        self._still_since, self._stood_still = 0.0, False
        self._still_cpu: float | None = None
        self._said: set[str] = set()
        self._exit_status: int | None = None
        self._ended = False
        #: How long the next look can wait.
        self.wait_seconds = _LOOK_SECONDS

    def look(self, seconds: float, used: int) -> None:
        """Take in the most of /dev/shm that was used since the last look, and check the rest."""
        moved = used != self._curve.latest
        self._seconds = seconds
        self._curve.add(seconds, used)
        self._refused = max(self._shm.refused(ended=self._ended), default=0)
        before = self._ram
        if self._cgroup:
            self._ram = self._cgroup.used()
            self._oom_kills = self._cgroup.oom_kills() - self._older_oom_kills
        else:
            self._ram = ram_of(_family(self._shell), self._shm.used())
        limit, missed = self._ram_limit or _NO_LIMIT, max(0, used - self._shm.used())
        self._ram_peak = max(self._ram_peak, min(self._ram + missed, limit))
        # The kernel may kill us with the job, so RAM that heads for the limit is followed closely.
        is_filling = self._ram - before > max(limit - self._ram, limit / 20) / 10
        self.wait_seconds = _CLOSE_LOOK_SECONDS if is_filling else _LOOK_SECONDS
        if not self._ended:
            self._check_stillness(moved)
            self._warn()

    def end(self, seconds: float, exit_status: int | None) -> str:
        """Take the last look, and return the line that sums the run up."""
        self._ended, self._exit_status = True, exit_status
        self.look(seconds, self._shm.used())
        outcome = self._outcome()
        line = f"{outcome}: /dev/shm peaked at {self._shm_use()}, RAM at {self._ram_use()}."
        if outcome == "out-of-ram":
            line += " The kernel killed a process for lack of memory. Raise the step's RAM limit;"
            line += " shared memory counts against it."
        elif outcome == "out-of-shm":
            if self._refused:
                line += f" An allocation of {_amount(self._refused)} was refused."
            line += f" Raise the step's {self._cure()}."
        elif outcome == "failed":
            seen = "/dev/shm was nearly full" if self._nearly_full() else "no shortage was seen"
            line += f" It ended with status {exit_status}, and {seen}."
        elif outcome == "lost":
            line += " The step was ended from outside."
        return line

    def facts(self) -> dict[str, Any]:
        """Return the measured part of the report."""
        return {
            "outcome": self._outcome(),
            "exit_status": self._exit_status,
            "seconds": round(self._seconds, 1),
            "size_bytes": self._shm.size,
            "peak_bytes": self._shm.peak,
            "refused_bytes": self._refused,
            "stood_still": self._stood_still,
            "ram_bytes": self._ram,
            "ram_peak_bytes": self._ram_peak,
            "ram_limit_bytes": self._ram_limit,
            "oom_kills": self._oom_kills,
            "curve": list(self._curve.points),
        }

    def _outcome(self) -> str:
        # A shortage counts whatever the exit status: a notebook passes when its !command fails.
        if self._oom_kills:
            return "out-of-ram"
        # A write that finds no room leaves no trace but that /dev/shm was full.
        if self._refused or (self._exit_status and self._shm.peak >= 0.99 * self._shm.size > 0):
            return "out-of-shm"
        if self._exit_status is None:
            return "lost" if self._ended else "running"
        return "failed" if self._exit_status else "ok"

    def _check_stillness(self, moved: bool) -> None:
        """After a shortage, a job whose /dev/shm and processes both rest has probably hung."""
        if moved or not (self._refused or self._curve.latest >= NEARLY * self._shm.size > 0):
            self._still_since, self._still_cpu, self._stood_still = self._seconds, None, False
        elif self._still_cpu is None:
            self._still_cpu = sum(_family(self._shell).values())
        elif self._seconds - self._still_since >= _STILL_SECONDS:
            cpu = sum(_family(self._shell).values())
            self._stood_still = abs(cpu - self._still_cpu) < _IDLE_SHARE * _STILL_SECONDS
            self._still_since, self._still_cpu = self._seconds, cpu

    def _warn(self) -> None:
        still = f"the step has stood still for {_STILL_SECONDS} s"
        if self._refused:
            refusal = (
                f"/dev/shm refused an allocation of {_amount(self._refused)}, "
                f"with a peak of {self._shm_use()}."
            )
            self._say_once("refused", f"{refusal} Raise the step's {self._cure()}.")
            if self._stood_still:
                cure = f"It has probably hung. Stop it, and raise its {self._cure()}."
                self._say_once("still", f"{still} since {refusal} {cure}")
        elif self._nearly_full():
            full = f"nearly full: {self._shm_use()}."
            cure = "If the step fails or hangs, raise its shared memory."
            self._say_once("full", f"/dev/shm is {full} {cure}")
            if self._stood_still:
                cure = f"If it has hung, stop it, and raise its {self._cure()}."
                self._say_once("still", f"{still} with /dev/shm {full} {cure}")
        if self._ram_limit and self._ram >= NEARLY * self._ram_limit:
            use = f"RAM is nearly used up: {self._ram_use()}, shared memory included."
            self._say_once("ram", f"{use} If the step is killed, raise its RAM limit.")

    def _say_once(self, subject: str, line: str) -> None:
        if subject not in self._said:
            self._said.add(subject)
            self._say(line)

    def _nearly_full(self) -> bool:
        return self._shm.peak >= NEARLY * self._shm.size > 0  # a size of 0 is no limit

    def _shm_use(self) -> str:
        return f"{_amount(self._shm.peak)} of {_amount(self._shm.size)}"

    def _ram_use(self) -> str:
        limit = f" of {_amount(self._ram_limit)}" if self._ram_limit else ""
        return _amount(self._ram_peak) + limit

    def _cure(self) -> str:
        wanted = max(2 * self._shm.size, self._shm.peak + self._refused)
        return f"shared memory to {-(-wanted // 2**20)}Mi or more"


class Reporter:
    """Stores one run's report again and again, in a thread, so that S3 never delays a sample."""

    def __init__(self, step: dict[str, str]) -> None:
        started = time.time()
        self._step = step
        run = os.environ.get("ELYRA_RUN_NAME", "unknown")[:200]
        attempt = (os.environ.get("KFP_POD_NAME") or os.uname().nodename)[:200]
        self._names = {
            "format": FORMAT,
            "version": VERSION,
            "run": run,
            "attempt": attempt,
            "started": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(started)),
        }
        self._key = report_key(step["folder"], started, run, attempt)
        self._latest: dict[str, Any] = {}
        self._due = threading.Event()
        self._problem: str | None = "no answer"
        self._thread = threading.Thread(target=self._keep_storing, daemon=True)
        self._thread.start()

    def update(self, facts: dict[str, Any]) -> None:
        """Store the facts if they are news, or if it is time to show that the step still lives."""
        last = self._latest
        if not last or _is_news(facts, last) or facts["seconds"] >= last["next_seconds"]:
            wait = min(max(facts["seconds"] / 10, 5), 60)
            self._send(facts, round(facts["seconds"] + wait, 1))

    def finish(self, facts: dict[str, Any]) -> str | None:
        """Store the last report. Return why that failed, or None."""
        self._send(facts, None)
        self._thread.join(_LAST_UPLOAD_SECONDS)
        return self._problem

    def _send(self, facts: dict[str, Any], next_seconds: float | None) -> None:
        self._latest = {**self._names, **facts, "next_seconds": next_seconds}
        self._due.set()

    def _keep_storing(self) -> None:
        client = None
        while self._due.wait():
            self._due.clear()
            report = self._latest
            data = json.dumps(report, separators=(",", ":")).encode()
            try:
                client = client or _storage_client(self._step["endpoint"])
                client.put_object(
                    bucket_name=self._step["bucket"],
                    object_name=self._key,
                    data=io.BytesIO(data),
                    length=len(data),
                    content_type="application/json",
                )
                problem = None
            except Exception as error:  # only its name, as its text may quote a credential
                problem = type(error).__name__
            if report["next_seconds"] is None:
                self._problem = problem
                return


def report_key(folder: str, started: float, run: str, attempt: str) -> str:
    """Return a report's key. S3 lists keys in order, so a countdown puts the newest first."""
    names = (re.sub(r"[^A-Za-z0-9.-]+", "-", name)[-80:] for name in (run, attempt))
    return f"{folder}{10**13 - int(started * 1000):013}_{'_'.join(names)}.json"


def _is_news(facts: dict[str, Any], last: dict[str, Any]) -> bool:
    """Whether a reader would be misled by the last report, were we killed now."""

    def ram_is_short(report: dict[str, Any]) -> bool:
        return bool(report["ram_bytes"] >= NEARLY * (report["ram_limit_bytes"] or _NO_LIMIT))

    return (
        any(facts[name] != last[name] for name in ("outcome", "stood_still"))
        or any(facts[name] > 1.1 * last[name] for name in ("peak_bytes", "ram_peak_bytes"))
        or ram_is_short(facts) > ram_is_short(last)
    )


def _storage_client(endpoint: str) -> Any:
    """Return a client with the credentials that Elyra's bootstrapper would choose."""
    import certifi
    import minio
    import urllib3
    from minio.credentials import providers

    credentials: Any
    if {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"} <= set(os.environ):
        credentials = providers.EnvAWSProvider()
    elif {"AWS_ROLE_ARN", "AWS_WEB_IDENTITY_TOKEN_FILE"} <= set(os.environ):
        credentials = providers.IamAwsProvider()
    else:
        raise PermissionError
    # Minio's own pool waits five minutes for an answer, six times over.
    pool = urllib3.PoolManager(
        timeout=10,
        retries=urllib3.Retry(2, backoff_factor=0.2, status_forcelist=[500, 502, 503, 504]),
        cert_reqs="CERT_REQUIRED",
        ca_certs=os.environ.get("SSL_CERT_FILE") or certifi.where(),
    )
    url = urlparse(endpoint)
    secure = url.scheme == "https"
    return minio.Minio(
        endpoint=url.netloc, secure=secure, credentials=credentials, http_client=pool
    )


def _family(ancestor: int) -> dict[int, float]:
    """Return the CPU seconds of a process and of each descendant but this one, by process id."""
    children: dict[int, list[int]] = {}
    ticks = {}
    for process in map(int, filter(str.isdigit, os.listdir("/proc"))):  # noqa: PTH208
        fields = _read(Path(f"/proc/{process}/stat")).rpartition(")")[2].split()
        if fields and process != os.getpid():
            children.setdefault(int(fields[1]), []).append(process)
            ticks[process] = sum(map(int, fields[11:15]))  # its own, and its ended children's
    family = [ancestor]
    for process in family:
        family += children.pop(process, [])
    return {process: ticks.get(process, 0) / os.sysconf("SC_CLK_TCK") for process in family}


def _amount(count: float) -> str:
    unit = "B"
    for larger in ("KiB", "MiB", "GiB", "TiB"):
        if count >= 1024:
            count, unit = count / 1024, larger
    return f"{count:.0f} {unit}" if count >= 100 else f"{count:.3g} {unit}"


def _most_used(shm: Shm, seconds: float) -> int:
    """Return the most of /dev/shm that is in use in the coming seconds."""
    until, most = time.monotonic() + seconds, 0
    while time.monotonic() < until:
        peak, used = shm.peak, shm.used()
        most = max(most, used)
        # A job that fills /dev/shm dies and frees it within milliseconds, so follow it closely.
        is_filling = used > peak and 4 * used - 3 * peak > shm.size / 2
        time.sleep(_CLOSE_SAMPLE_SECONDS if is_filling else _SAMPLE_SECONDS)
    return most


def _append(file: int | str, line: str) -> None:
    with contextlib.suppress(OSError):
        opened = os.dup(file) if isinstance(file, int) else os.open(file, os.O_WRONLY | os.O_APPEND)
        with os.fdopen(opened, "w") as output:
            output.write(f"elyra-shm: {line}\n")


def main(shell: int) -> None:
    """Watch until the step's shell writes the job's exit status beside our folder, or dies.

    Descriptor 3 is the step's log. Our own output, a traceback too, goes nowhere.
    """
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # to outlast a job that is told to stop
    folder = Path(__file__).absolute().parent
    step = json.loads((folder / "step.json").read_bytes())
    status_file = folder.with_name(folder.name + ".end")
    shell_program = Path(f"/proc/{shell}/exe")  # a zombie has none

    start, shm, reporter = time.monotonic(), Shm(already_started=True), Reporter(step)
    watch = Watch(shm, Cgroup.find(), shell, lambda line: _append(3, line))
    while not (status := _read(status_file)) and os.access(shell_program, os.F_OK):
        used = _most_used(shm, watch.wait_seconds)
        watch.look(time.monotonic() - start, used)
        reporter.update(watch.facts())

    exit_status = int(status) if status else None
    line = watch.end(time.monotonic() - start, exit_status)
    _append(3, line)
    if exit_status != 0:
        _append("/dev/termination-log", line)
    if problem := reporter.finish(watch.facts()):
        _append(3, f"the report was not stored ({problem}).")


if __name__ == "__main__":
    main(int(sys.argv[1]))
