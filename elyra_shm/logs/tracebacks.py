"""The exception that a job ended in, and where in the user's code it was raised."""

import re
from dataclasses import dataclass
from enum import IntEnum
from pathlib import PurePosixPath
from typing import NamedTuple

from elyra_shm.logs.facts import Line

#: Words, in lower case, of the lines that can begin a traceback or name an error.
CLUES = ("traceback", 'file "', "error:", "error in ", "exception")
#: What is printed within this many lines of an exception may be its consequence.
NEARBY_LINES = 100

_START = re.compile(r"Traceback \(most recent call last\)")
_CHAIN = re.compile(r"During handling of the above exception|The above exception was the direct")
_IGNORED = re.compile(r"Exception ignored (?:in|on|while)|--- Logging error ---")
_FRAME = re.compile(r'\s*File "(?P<file>[^"]+)", line (?P<line>\d+)(?:, in (?P<function>\S+))?$')
_IPYTHON_FRAME = re.compile(r"\s*File (?P<file>[^\s\"]+):(?P<line>\d+)(?:, in .*)?$")
_CELL_FRAME = re.compile(r'\s*(?:Cell In ?\[|Input In \[|Exception encountered at "In \[)(\d+)\]')
# IPython's tracebacks have lines that are not indented.
_IPYTHON_BODY = re.compile(r"-+(?:>|$)|\d+ |\S+ in \S+\(|<ipython-input|\(\.\.\.\)")
_GROUP_MARGIN = re.compile(r"^ +[|+] ")  # of an ExceptionGroup
_RAISED = re.compile(r"(?P<name>[A-Za-z_][\w.<>]*)(?::\s*(?P<message>.*))?$")
_NAMED_ERROR = re.compile(
    r"(?<![\w.])(?P<name>(?:\w+\.)*(?:[A-Z]\w*(?:Error|Exception)|exceptions\.[A-Z]\w*))"
    r": (?P<message>.*)"
)
_PLAIN_ERROR = re.compile(r"(?P<name>Error|Exception)(?::| (?=in .*:))\s*(?P<message>.*)")
_NOT_THE_USERS = re.compile(r"-packages/|/lib/python\d|^<|\.pyx$|(?:^|/)bootstrapper\.py$")
_NOTEBOOK_FILE = re.compile(r"ipykernel_\d+/\d+\.py$")
# These only pass on the news that another process failed.
_RELAYED = re.compile(
    r"(?:CalledProcess|PapermillExecution|ChildFailed|CellExecution|ProcessExited)(?:Error|Exception)"
    r"|ExceptionGroup|AirflowException"
)
# These say that a process that the job talked to has died, which a full /dev/shm can cause.
_WORKER_DIED = re.compile(
    r"DataLoader (?:worker|timed out)|Engine ?(?:core|Dead|process)|WorkerCrashed|ActorDied"
    r"|BrokenProcessPool|TerminatedWorker|DeadKernel|unhandled system error|ncclSystemError",
    re.IGNORECASE,
)
_PIPE_CLOSED = ("BrokenPipeError", "EOFError", "ConnectionResetError", "Empty")


class Weight(IntEnum):
    """How surely an error is the one that matters."""

    #: A line that only says "Error".
    LOOSE = 0
    #: It follows from the failure of another process.
    SECOND_HAND = 1
    WITHOUT_TRACEBACK = 2
    WITH_TRACEBACK = 3


class Place(NamedTuple):
    """A line of the user's code, and the line of the log that names it."""

    file: str
    number: int
    line: Line


@dataclass(frozen=True)
class Raised:
    """An exception, or a line that reports an error."""

    name: str
    message: str
    line: Line
    weight: Weight
    #: Counted in the log's lines: where its first traceback began, and where it ended.
    began: int
    ended: int
    place: Place | None = None
    #: IPython's count for the cell that raised it.
    execution_count: int | None = None
    worker_died: bool = False

    @property
    def is_a_programs(self) -> bool:
        """Whether a program raised it. Kubernetes' own reasons can end in "Error" too."""
        has_module = "." in self.line.text.partition(":")[0]
        return self.weight == Weight.WITH_TRACEBACK or (has_module and self.weight != Weight.LOOSE)


@dataclass
class _Traceback:
    began: int
    is_ignored: bool = False
    place: Place | None = None
    execution_count: int | None = None
    #: The spaces before each of its lines, if a program that passed it on indented it.
    margin: str = ""
    is_in_multiprocessing: bool = False
    #: Whether another process has printed since its last frame.
    was_interrupted: bool = False


class Tracebacks:
    """Reads a log's lines in order, and keeps the error that matters most."""

    def __init__(self) -> None:
        self.error: Raised | None = None
        self._open: _Traceback | None = None
        self._last: _Traceback | None = None

    @property
    def is_open(self) -> bool:
        """Whether the next line may belong to a traceback."""
        return self._open is not None

    def add(self, line: Line, position: int) -> bool:
        """Read a line. Return whether it is a traceback's frame or code, which shows no cause."""
        text = line.text
        if self._open:
            text = _GROUP_MARGIN.sub("", text).removeprefix(self._open.margin)
        if _CHAIN.match(text) and self._last:
            self._open = _Traceback(self._last.began, self._last.is_ignored)
        elif _IGNORED.match(text):
            self._open = _Traceback(position, is_ignored=True)
        elif _START.search(text):
            self._open = self._open or _Traceback(position)
        elif frame := _FRAME.match(text) or (self._open and _IPYTHON_FRAME.match(text)):
            self._add_frame(frame, line, position)
            return True
        elif cell := _CELL_FRAME.match(text):
            self._open = self._open or _Traceback(position)
            self._open.execution_count = self._open.execution_count or int(cell[1][:9])
        elif self._open and (text[:1].isspace() or _IPYTHON_BODY.match(text)):
            return True
        else:
            self._end(text, line, position)
        return False

    def close(self) -> None:
        """End a traceback that was cut short."""
        self._open = None

    def _add_frame(self, frame: re.Match[str], line: Line, position: int) -> None:
        self._open = self._open or _Traceback(position)  # a SyntaxError has no heading
        self._open.was_interrupted = False
        self._open.margin = _margin_of(line.text)
        file = frame["file"]
        self._open.is_in_multiprocessing |= "/multiprocessing/" in file
        if not _NOT_THE_USERS.search(file) and not _NOTEBOOK_FILE.search(file):
            self._open.place = Place(PurePosixPath(file).name, int(frame["line"][:9]), line)

    def _end(self, text: str, line: Line, position: int) -> None:
        traceback = self._open
        match = _RAISED.match(text)
        follows_a_frame = traceback is not None and not traceback.was_interrupted
        if traceback and match and _is_class(match["name"], follows_a_frame=follows_a_frame):
            self._last = traceback
            self._open = None
            if not traceback.is_ignored:
                self._keep(_raised(match, line, position, traceback, Weight.WITH_TRACEBACK))
        elif match := _NAMED_ERROR.search(text):
            self._last = traceback or _Traceback(position)
            self._open = None
            weight = Weight.WITHOUT_TRACEBACK if match.start() == 0 else Weight.LOOSE
            if not self._last.is_ignored:
                self._keep(_raised(match, line, position, self._last, weight))
        elif match := _PLAIN_ERROR.match(text):
            self._open = None
            self._keep(_raised(match, line, position, _Traceback(position), Weight.LOOSE))
        elif traceback and position - traceback.began > NEARBY_LINES:
            self._open = None
        elif traceback:
            traceback.was_interrupted = True

    def _keep(self, error: Raised) -> None:
        known = self.error
        if not known or error.weight >= known.weight or error.began - known.ended > NEARBY_LINES:
            self.error = error


def _margin_of(frame: str) -> str:
    """Return the spaces before a frame, but for the two that Python puts there."""
    indent = len(frame) - len(frame.lstrip(" "))
    return " " * (indent - 2)


def _is_class(name: str, *, follows_a_frame: bool) -> bool:
    """Return whether a word can name an exception, as `KeyError` and `socket.timeout` do."""
    if "." in name:
        return not name.endswith(".")
    if follows_a_frame:
        return name[0].isupper() and not name.isupper()
    return name.endswith(("Error", "Exception", "Exit", "Interrupt"))


def _raised(
    match: re.Match[str], line: Line, position: int, traceback: _Traceback, weight: Weight
) -> Raised:
    name = match["name"].rpartition(".")[2]
    pipe_closed = name in _PIPE_CLOSED and traceback.is_in_multiprocessing
    worker_died = pipe_closed or bool(_WORKER_DIED.search(line.text))
    if worker_died or _RELAYED.search(name):
        weight = min(weight, Weight.SECOND_HAND)
    return Raised(
        name,
        match["message"] or "",
        line,
        weight,
        traceback.began,
        position,
        traceback.place,
        traceback.execution_count,
        worker_died,
    )
