"""What a job prints: its last lines, and the symptoms in all of it."""

import re
from collections import deque

from elyra_shm.errors import printable
from elyra_shm.explain.logs import without_colour
from elyra_shm.explain.symptoms import MAX_LINE, Symptom, has_clue, symptom_of

_SHOWN_LINES = 12
_MOST_FAILED_COMMANDS = 5
_FAILED_COMMAND = re.compile(r"elyra-shm: ((?:`!.*`|a cell) failed with .*)")  # see notebook.py


class Output:
    def __init__(self) -> None:
        #: It said that it ran out of shared memory, or that it used a disk for lack of it.
        self.shortage = self.fell_back = False
        #: It printed an error that a full /dev/shm causes, and other things cause too.
        self.possible_shortage = False
        #: The most bytes that a message asked for.
        self.asked = 0
        #: A clause for each command of a notebook that failed and did not stop it.
        self.failed_commands: list[str] = []
        self._lines: deque[str] = deque(maxlen=_SHOWN_LINES)
        self._unfinished = b""

    @property
    def last_lines(self) -> list[str]:
        return [printable(line.expandtabs()[:400]) for line in self._lines]

    @property
    def last_symptom(self) -> Symptom | None:
        """The last one in its last lines, which may be what it died of."""
        return next(filter(None, map(symptom_of, reversed(self._lines))), None)

    def add(self, chunk: bytes) -> None:
        finished, _, rest = (self._unfinished + chunk).replace(b"\r", b"\n").rpartition(b"\n")
        self._unfinished = rest[:MAX_LINE]
        text = without_colour(finished.decode(errors="replace"))
        lines = list(filter(str.strip, text.split("\n")))
        for line in lines if has_clue(text) else lines[-_SHOWN_LINES:]:
            self._read(line[:MAX_LINE])

    def _read(self, line: str) -> None:
        if match := _FAILED_COMMAND.fullmatch(line):
            known = dict.fromkeys([*self.failed_commands, match[1]])
            self.failed_commands = list(known)[:_MOST_FAILED_COMMANDS]
            line = line.rpartition(" failed with ")[2]  # its exit status may be a symptom
        else:
            self._lines.append(line)
        if (symptom := symptom_of(line)) and symptom.cause == "out-of-shm":
            self.shortage |= symptom.certain and not symptom.fell_back
            self.fell_back |= symptom.fell_back
            self.possible_shortage |= not symptom.certain
            self.asked = max(self.asked, symptom.asked_bytes or 0)
