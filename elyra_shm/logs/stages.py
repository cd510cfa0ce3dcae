"""How far a step got, from the lines that KFP, Argo and Elyra's bootstrapper write around a job."""

import re
from collections import deque

from elyra_shm.logs.facts import Line, Stage

#: Words, in lower case, of the lines that mark a stage or the end of one.
CLUES = (
    "':'",
    "bootstrapper.py",
    "processing file: ",
    "executing cell",
    "return code: ",
    "unexpected error: ",
    "failed to execute ",
    "containers:",
)
LAST_LINES = 12

# papermill's progress bar ends in no newline, so a record can follow it.
_RECORD = re.compile(r"(?:^|cell/?s?\])\[(?P<level>[DIWEC]) \d\d:\d\d:\d\d\.\d{3}\] ?")
_OPERATION = re.compile(r"'.*':'.*' - ")
_STEP_FILE = re.compile(
    r" using '(?:(?:python3|Rscript) (.+?)' to '|(?:python3|Rscript) (\S+)'"
    r"|papermill (.+?\.ipynb) )"
)
_OPERATION_STAGES: dict[str, Stage] = {
    "starting operation": "bootstrapper",
    "Installing packages": "bootstrapper",
    "processing dependencies": "inputs",
    "executing ": "job",
    "notebook execution completed": "outputs",
    "python script execution completed": "outputs",
    "R script execution completed": "outputs",
    "processing outputs": "outputs",
}
# A log that is cut short, or has Elyra's notices turned off, shows its stage in a traceback.
_OWN_FRAME = re.compile(r'\s*File "(?:.*/)?bootstrapper\.py", line \d+, in (\w+)')
_FUNCTION_STAGES: dict[str, Stage] = {
    "package_install": "bootstrapper",
    "get_instance": "bootstrapper",
    "process_dependencies": "inputs",
    "process_outputs": "outputs",
    "process_output_file": "outputs",
}
_DOWNLOADING = re.compile(r"(?:\+ echo '?)?Downloading \S+bootstrapper\.py|bootstrapper\.py file ")
_RETURN_CODE = re.compile(r"Return code: (-?\d{1,3})$")
_CELL = re.compile(r"Executing Cell (\d{1,9})-")
_LAUNCHER_STATUS = re.compile(r"\.go:\d+\] .*failed to execute \w+: exit status (\d{1,3})$")
# Elyra uploads a job's log or notebook even if the job never wrote it.
_NO_OWN_OUTPUT = re.compile(r"FileNotFoundError: .*: '(?:(?P<stem>[^/]*)\.log|.*-output\.ipynb)'$")
_NOT_THE_JOBS = re.compile(
    r"[IWF]\d{4} [\d:.]+ +\d+ \w+\.go:\d+\] "  # the launcher
    r"|E\d{4} .*\] Component failed to execute"
    r'|time=\S+ level=(?:(?i:debug|info|warn)|\w+ msg="cannot save )'  # Argo
    r"|Error: (?:exit status \d+|signal: [a-z ]+)$"
    r"|(?:main: )?Error \(exit code \d+\)(?::\s*elyra-shm: .*)?$"
    r"|elyra-shm: [a-z-]+: "
    r"|Executing: +\d+%|Ending Cell \d|(?:In|Out)put Notebook: |Executing notebook with kernel"
    r"|\[IPKernelApp\] WARNING"
)
_PROGRESS_BAR = re.compile(r"\d%\|")


class Stages:
    """Reads a log's lines in order, and follows the step through its stages."""

    def __init__(self) -> None:
        #: None until the log shows one.
        self.stage: Stage | None = None
        self.step_file: str | None = None
        #: The notebook's cell that began last, counted from 1.
        self.cell: int | None = None
        self.return_code: int | None = None
        #: Elyra's line with a script's return code. What Elyra raises after it is of no interest.
        self.return_line: Line | None = None
        #: Whether Elyra did all its work.
        self.is_complete = False
        #: Whether the next line may be a cell's source, which papermill logs too.
        self.is_in_source = False
        self.last_lines: deque[Line] = deque(maxlen=LAST_LINES)
        self._job_has_ended = False

    @property
    def script_has_failed(self) -> bool:
        return self.return_line is not None and self.return_code != 0

    def add(self, line: Line) -> Line | None:
        """Read a line. Return it without Elyra's prefix, or None if it can show no cause."""
        record = _RECORD.search(line.text)
        if not record:
            return None if self.is_in_source else self._add_output(line)
        line = line._replace(text=line.text[record.end() :])
        self.is_in_source = line.text == "Executing cell:"
        if record["level"] == "D":
            return None
        return self._add_record(line)

    def is_own_error(self, line: Line) -> bool:
        """Return whether a line is an error of Elyra's that only follows from the job's."""
        missing = _NO_OWN_OUTPUT.match(line.text)
        if not missing:
            return False
        if missing["stem"] is None:
            return True
        return self._job_has_ended

    def _add_record(self, line: Line) -> Line | None:
        text = line.text
        if operation := _OPERATION.match(text):
            self._add_operation(text[operation.end() :])
        elif text.startswith("Processing file: "):
            self.step_file = text.removeprefix("Processing file: ")
            self._enter("job")
        elif cell := _CELL.match(text):
            self.cell = int(cell[1])
        elif code := _RETURN_CODE.match(text):
            self.return_code = int(code[1])
            self.return_line = line
            self._job_has_ended = True
            self.stage = "job" if self.return_code else "outputs"
            return line
        elif text.startswith(("Unexpected error: ", "Error details: ")):
            self._job_has_ended = True
            return line
        elif output := text.removeprefix("Output:").removeprefix(" "):
            return self._add_output(line._replace(text=output))
        return None

    def _add_operation(self, action: str) -> None:
        for start, stage in _OPERATION_STAGES.items():
            if action.startswith(start):
                self._enter(stage)
        if file := _STEP_FILE.search(action):
            self.step_file = file[1] or file[2] or file[3]
        self.is_complete = action.startswith("operation completed")

    def _enter(self, stage: Stage) -> None:
        if stage == "job":
            self.last_lines.clear()
            self.return_code = None
            self.return_line = None
            self.cell = None
        self._job_has_ended = stage == "outputs"
        self.stage = stage

    def _add_output(self, line: Line) -> Line:
        text = line.text
        if frame := _OWN_FRAME.match(text):
            self.stage = _FUNCTION_STAGES.get(frame[1], self.stage)
        elif self.stage is None and _DOWNLOADING.match(text):
            self.stage = "shell"
        elif text == "Init Containers:":  # of `kubectl describe pod`
            self.stage = "launcher"
        elif text == "Containers:" and self.stage == "launcher":
            self.stage = None
        elif self.stage is None and (status := _LAUNCHER_STATUS.search(text)):
            self.return_code = int(status[1])
        if is_chatter(text):
            return line
        if self.cell and self.stage == "job":
            line = line._replace(cell=self.cell)
        if not self._job_has_ended:
            self._keep(line)
        return line

    def _keep(self, line: Line) -> None:
        if self.last_lines:
            before = self.last_lines[-1].text
            is_update = _PROGRESS_BAR.search(before) and _PROGRESS_BAR.search(line.text)
            if is_update or before == line.text:  # papermill prints each line twice
                self.last_lines.pop()
        self.last_lines.append(line)


def is_chatter(text: str) -> bool:
    """Return whether a line is one that Argo, the launcher, papermill or the watcher wrote."""
    return bool(_NOT_THE_JOBS.match(text))
