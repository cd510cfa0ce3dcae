"""What a job prints, read as any step's log is."""

import codecs
import re

from elyra_shm.errors import printable
from elyra_shm.logs.facts import LogFacts
from elyra_shm.logs.reader import LogReader
from elyra_shm.logs.text import MAX_LINE

_MOST_FAILED_COMMANDS = 5
# As notebook.py writes it.
_FAILED_COMMAND = re.compile(r"^elyra-shm: ((?:`!.*`|a cell) failed with .*)$", re.MULTILINE)


class Output:
    """Takes a job's output in pieces of any size, in memory that does not grow with it."""

    def __init__(self) -> None:
        #: A clause for each command of a notebook that failed and did not stop it.
        self.failed_commands: list[str] = []
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._reader = LogReader()
        self._unfinished_line = ""
        self._facts: LogFacts | None = None

    @property
    def facts(self) -> LogFacts:
        """What it shows so far."""
        if self._facts is None:
            self._facts = self._reader.facts()
        return self._facts

    @property
    def last_lines(self) -> list[str]:
        return [printable(line.text.expandtabs()) for line in self.facts.last_lines]

    def add(self, chunk: bytes) -> None:
        text = self._decoder.decode(chunk)
        self._reader.add(text)
        self._facts = None
        finished, _, rest = (self._unfinished_line + text).rpartition("\n")
        self._unfinished_line = rest[:MAX_LINE]
        commands = dict.fromkeys(self.failed_commands + _FAILED_COMMAND.findall(finished))
        self.failed_commands = list(commands)[:_MOST_FAILED_COMMANDS]

    def end(self, exit_code: int | None) -> None:
        """Take the job's exit code as a pod's status gives it, since a signal is a sign too."""
        self.add(b"\n")
        if exit_code:
            self._reader.add_status(f"exit code {exit_code}")
