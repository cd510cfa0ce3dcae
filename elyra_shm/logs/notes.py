"""What is noted while a log is read. It does not grow with the log."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from elyra_shm.logs import causes
from elyra_shm.logs.facts import Cause, Line, WatcherLine
from elyra_shm.logs.quoting import LONGEST_QUOTE
from elyra_shm.logs.signs import Row, Sign, sign_of
from elyra_shm.logs.stages import Stages, is_chatter
from elyra_shm.logs.tracebacks import Tracebacks
from elyra_shm.size import InvalidSize, Size

#: Words, in lower case, of the other lines that are noted.
CLUES = ("/dev/shm", "elyra-shm:", "successfully assigned", "started container main")

# The watcher's last line keeps this form in every release.
_AMOUNT = r"[\d.]{1,9} [kKMGT]?i?B"
_WATCHER_END = re.compile(
    r"elyra-shm: (?P<outcome>ok|failed|lost|out-of-shm|out-of-ram): "
    rf"(?:/dev/shm peaked at (?P<peak>{_AMOUNT})(?: of (?P<room>{_AMOUNT})|, no cap), "
    rf"RAM at (?P<ram>{_AMOUNT})(?: of (?P<limit>{_AMOUNT}))?)?"
)
_NAMES_SHM = re.compile("['\"]/dev/shm")
_TRACEBACK_LINES = 20
# A pod's events keep the reasons for which it once waited.
_WAIT_IS_OVER = re.compile(r"\bScheduled\b.* Successfully assigned |Started container:? main$")


@dataclass
class Sighting:
    """All the lines that show one cause."""

    sign: Sign
    line: Line
    #: Where the last of them is, counted in the log's lines.
    position: int
    #: The line of code that failed, if it names /dev/shm.
    source: Line | None = None

    @property
    def cause(self) -> Cause:
        return self.sign.cause


class Notes:
    """Reads a log's lines in order, and notes what they show."""

    def __init__(self) -> None:
        self.stages = Stages()
        self.tracebacks = Tracebacks()
        #: By the cause's code.
        self.sightings: dict[str, Sighting] = {}
        #: The largest request to /dev/shm, where a whole need beats any single allocation.
        self.request: Sighting | None = None
        self.watcher: WatcherLine | None = None
        self.watcher_line: Line | None = None
        #: Where the watcher's last line is, if it tells of a pass.
        self.pass_position = 0
        #: How many lines have been read, and how many when the job last printed.
        self.position = 0
        self.job_position = 0
        self._names_shm: tuple[int, Line] | None = None

    @property
    def needs_every_line(self) -> bool:
        """Whether the next line matters even if it has no clue."""
        return self.tracebacks.is_open or self.stages.is_in_source

    def add(self, line: Line, rows: Iterable[Row]) -> None:
        """Read a line of the log. `rows` are those of the table whose clue it may have."""
        self.position += 1
        stage = self.stages.stage
        output = self.stages.add(line)
        has_moved_on = self.stages.stage != stage and not self.stages.script_has_failed
        if has_moved_on and self.stages.stage in ("job", "outputs"):
            self._forget_what_was_survived()
        if not output:
            return
        if self.stages.last_lines and self.stages.last_lines[-1] is output:
            self.job_position = self.position
        if _NAMES_SHM.search(output.text):
            self._names_shm = (self.position, output)
        if _WAIT_IS_OVER.search(output.text):
            self._forget_the_wait()
        if self.stages.is_own_error(output):
            self.tracebacks.close()
            return
        may_be_an_error = not self.stages.script_has_failed and not is_chatter(output.text)
        if may_be_an_error and self.tracebacks.add(output, self.position):
            return
        sign = sign_of(output.text, self.stages.stage, rows)
        if sign and not (sign.cause.stage == "pod" and self._has_started()):
            self._add_sign(sign, output)
        self._add_watcher_line(output)

    def add_status(self, line: Line) -> None:
        """Read a line of a pod's or a workflow's message."""
        self.position += 1
        if sign := sign_of(line.text, None):
            self._add_sign(sign, line)
        if not self.watcher_line:
            self._add_watcher_line(line)

    def _has_started(self) -> bool:
        """Return whether the step ran, so that a line about a pod's start is of another pod."""
        error = self.tracebacks.error
        has_raised = error is not None and error.is_a_programs
        return has_raised or self.stages.stage not in (None, "launcher")

    def _forget_what_was_survived(self) -> None:
        """Forget the errors of a stage that then ended well. A lack of memory is still news."""
        self.tracebacks = Tracebacks()
        self.sightings = {
            code: seen
            for code, seen in self.sightings.items()
            if seen.cause.kind != "other" and (seen.cause.certain or seen.cause.is_warning)
        }

    def _forget_the_wait(self) -> None:
        self.sightings = {
            code: seen for code, seen in self.sightings.items() if seen.cause.stage != "pod"
        }

    def _add_sign(self, sign: Sign, line: Line) -> None:
        code = sign.cause.code
        source = self._source() if code in (causes.NO_SPACE.code, causes.SHORT_WRITE.code) else None
        if code == causes.SHORT_WRITE.code and not source:
            return
        full_disk = self.sightings.get(causes.DISK.code)
        if code == causes.NO_SPACE.code and full_disk and not source:
            full_disk.position = self.position
            return
        new = Sighting(sign, line, self.position, source)
        seen = self.sightings.setdefault(code, new)
        seen.position = self.position
        seen.source = seen.source or source
        if _says_more(new, seen):
            self.sightings[code] = new
        if sign.cause.asked_bytes and (not self.request or _ask(new) > _ask(self.request)):
            self.request = new

    def _source(self) -> Line | None:
        if not self._names_shm:
            return None
        position, line = self._names_shm
        return line if self.position - position <= _TRACEBACK_LINES else None

    def _add_watcher_line(self, line: Line) -> None:
        match = _WATCHER_END.search(line.text)
        if not match:
            return
        self.watcher_line = line
        has_passed = match["outcome"] == "ok"
        self.pass_position = self.position if has_passed else 0
        if match["peak"]:
            self.watcher = WatcherLine(
                passed=has_passed,
                peak=_bytes_in(match["peak"]),
                room=_bytes_in(match["room"]) if match["room"] else None,
                ram_peak=_bytes_in(match["ram"]),
                ram_limit=_bytes_in(match["limit"]) if match["limit"] else None,
            )


def _says_more(new: Sighting, known: Sighting) -> bool:
    """Return whether a later line is better evidence of a cause than the one that is kept."""
    if len(new.cause.what) != len(known.cause.what):  # one of them has the name
        return len(new.cause.what) > len(known.cause.what)
    if known.line.text.lstrip().lower().startswith("reason:"):  # a pod's message follows it
        return new.cause.stage == "pod"
    return len(new.line.text) <= LONGEST_QUOTE < len(known.line.text)


def _ask(seen: Sighting) -> tuple[bool, int]:
    return seen.sign.is_whole_need, seen.cause.asked_bytes or 0


def _bytes_in(amount: str) -> int:
    try:
        return Size(amount).bytes or 0
    except InvalidSize:  # under a megabyte
        return 0
