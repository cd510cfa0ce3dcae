"""What programs print when /dev/shm is too small, and the messages that only look like it."""

import math
import re
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal

from elyra_shm.units import GB, GIB, MIB

Cause = Literal["out-of-shm", "out-of-ram", "other"]

#: Of a longer line, only this many characters are read.
MAX_LINE = 4000


@dataclass(frozen=True)
class Symptom:
    """What one line of a program's output shows."""

    cause: Cause
    #: Whether nothing else prints this line.
    certain: bool
    #: What happened, as a clause: "a disk is full".
    what: str
    #: What to do where the advice rule does not apply, or what else prints an uncertain one.
    remedy: str = ""
    #: The program gave up on /dev/shm and went on more slowly.
    fell_back: bool = False
    #: Steps that pass print this line too.
    is_warning: bool = False
    #: A full /dev/shm and a lack of RAM both end like this.
    may_be_either: bool = False
    asked_bytes: int | None = None
    #: Whether `asked_bytes` is all that the program wants, and not just one of its allocations.
    asked_in_all: bool = False


_FULL = Symptom("out-of-shm", True, "/dev/shm was too small")
_FELL_BACK = replace(
    _FULL, what="/dev/shm was too small for Ray, which used a disk", fell_back=True, is_warning=True
)
_KILLED = Symptom("out-of-ram", True, "the step ran out of RAM")


def _maybe_full(what: str, else_: str) -> Symptom:
    return Symptom("out-of-shm", False, what, else_)


def _other(what: str, remedy: str) -> Symptom:
    return Symptom("other", True, what, remedy)


BUS_ERROR = _maybe_full(
    "a process died of a bus error", "A mapped file that was cut short causes one too."
)
NO_SPACE = _maybe_full("some device had no space left", "A full disk gives the same message.")
#: Counts only below a line that names /dev/shm.
SHORT_WRITE = _maybe_full("a write fell short, in code that names /dev/shm", NO_SPACE.remedy)
_NO_SEGMENT = _maybe_full("a shared memory segment could not be made", "The log omits why.")
_NEARLY_FULL = Symptom("out-of-shm", False, "/dev/shm was nearly full", is_warning=True)
SEEN_FULL = replace(_NEARLY_FULL, what="the watcher saw /dev/shm nearly full")
FAILED_FULL = _maybe_full("the step failed after it was short", "Another error may be the cause.")
_MAYBE_REFUSED = replace(_NEARLY_FULL, what="/dev/shm may have refused an allocation")
_HUNG = _maybe_full("the step stood still with /dev/shm nearly full", "It may only be waiting.")
_TAB_CRASHED = _maybe_full("a tab of Chrome crashed", "A lack of RAM crashes tabs too.")
_EVICTED = _maybe_full("an emptyDir outgrew its size", "It may be mounted somewhere else.")
_SIGNAL_9 = Symptom(
    "out-of-ram", False, "a process was killed", "A time-out or a person can kill one too."
)
_DIED = Symptom("out-of-ram", False, "a process died without a word", may_be_either=True)
EVICTED_FOR_RAM = replace(
    _KILLED,
    what="the step was evicted, as its node ran short of RAM",
    remedy="Raise the step's RAM request to what it uses. A higher limit does not prevent this.",
)
_LOW_RAM = Symptom("out-of-ram", False, "RAM was nearly used up", is_warning=True)
_NO_RAM = Symptom(
    "out-of-ram", False, "RAM could not be allocated", "A wrong shape can ask for too much."
)
_DISK = _other("a disk is full", "Write less, or mount a larger data volume there.")
_OPEN_FILES = _other(
    "too many files are open",
    "Raise the limit (ulimit -n). If the code keeps a data loader's batches, keep copies of them.",
)
_SYSTEM_V = _other(
    "a System V limit was reached",
    "See `ipcs -l`, and ask your admin to raise kernel.shmmni, kernel.shmall or kernel.sem.",
)
_MAPPINGS = _other(
    "a process could map no more memory",
    "Keep fewer shared tensors alive, or ask your admin to raise vm.max_map_count.",
)
_GPU_KERNEL = _other(
    "a GPU kernel wants more on-chip memory than the GPU has",
    "Use smaller blocks or fewer stages, or another GPU.",
)
_GPU_MEMORY = _other("the GPU ran out of memory", "Use a smaller batch or model.")
_LOCKS = _other("Postgres' lock table is full", "Raise max_locks_per_transaction.")
_WATCHES = _other("the inotify watches are used up", "Ask your admin to raise the limit.")
_NETWORK = _other("NCCL could not use the network", "Check its interface, and network policies.")
_QUOTA = _other(
    "the namespace's quota is too small for what the step requests, so it did not start",
    "Request less, wait for other pods to end, or ask your admin for a larger quota.",
)
_NO_NODE = _other(
    "no node had room for what the step requests, so it did not start",
    "Request less RAM, CPU or GPUs, or wait for other pods to end.",
)
_NODE_PRESSURE = _other(
    "its node was short of RAM, so the step did not start", "Submit it again, or tell your admin."
)

_ENOSPC = "no space left on device"
# A group named `all` holds the program's whole need, and one named `part` a single allocation.
_NUMBER = r"\d{1,15}(?:\.\d{1,20})?"
_ALL = rf"(?P<all>{_NUMBER}) ?(?P<unit>[mg]i?b?)"
_PART = r"(?P<part>\d{1,15})"
_BUS_ERROR = r"(?<![\w-])(?<!pcie )(?<!can )(?<!i2c )bus error"
_STATUS = r"(?:exit ?code|exit status|with code|with status|return ?code)\W+"
_UNREACHABLE = "(?:connection timed out|no route to host|network is unreachable)"
_UNITS = {"": 1, "mi": MIB, "mib": MIB, "gi": GIB, "gib": GIB, "gb": GB}

# Patterns are matched against the line in lower case. The first that matches decides, so the
# look-alikes come first and the vaguest messages last.
_TABLE = (
    # The watcher of 0.2, whose lines have no codes
    (rf"elyra-shm: (?:out-of-shm:|/dev/shm refused an alloc).{{0,300}} memory to {_ALL}", _FULL),
    (rf"elyra-shm: the step has stood still .* memory to {_ALL}", _HUNG),
    (r"elyra-shm: /dev/shm is nearly full", SEEN_FULL),
    (r"elyra-shm: ram is nearly used up", _LOW_RAM),
    # Our watcher
    (r"elyra-shm: (?:refused|hung|ending):", _FULL),
    (r"elyra-shm: out-of-shm:", FAILED_FULL),
    (r"elyra-shm: out-of-ram:", _KILLED),
    (r"elyra-shm: idle:", _HUNG),
    (r"elyra-shm: nearly-full:", SEEN_FULL),
    (r"elyra-shm: maybe-refused:", _MAYBE_REFUSED),
    (r"elyra-shm: low-ram:", _LOW_RAM),
    (r"elyra-shm: (?:ok|failed|lost):", None),
    # What the cluster says of a step that did not start
    (r"forbidden: exceeded quota", _QUOTA),
    (r"nodes are available: .*insufficient |node didn't have enough resource", _NO_NODE),
    (r"node had condition: \[[\w ]*memorypressure", _NODE_PRESSURE),
    # Look-alikes
    (r"too many open files|received 0 items of ancdata", _OPEN_FILES),
    (rf"could not create (?:shared memory segment|semaphores): {_ENOSPC}", _SYSTEM_V),  # Postgres
    (rf"s[he]mget\b.*(?:{_ENOSPC}|shared memory limits)|system call was s[he]mget", _SYSTEM_V),
    (r"out of resource: shared memory|uses too much shared (?:data|memory)", _GPU_KERNEL),
    (r"(?:cuda|hip)(?: error:)? out of memory", _GPU_MEMORY),
    (r"(?:error|warning): +out of shared memory|increase \W?max_(?:pred_)?locks_per", _LOCKS),
    (r"unable to mmap \d+ bytes .*cannot allocate memory", _MAPPINGS),  # PyTorch
    (rf"inotify.*(?:{_ENOSPC}|watch limit reached)", _WATCHES),
    # A peer that has died refuses or resets, so only these faults are the network's own.
    (rf"nccl warn .*(?:connect.* : {_UNREACHABLE}|no socket interface found)", _NETWORK),
    # Ray. Its "gb" is Docker's, which is binary.
    (rf"instead of /dev/shm because.*--shm-size=(?P<all>{_NUMBER})(?P<docker>gb)", _FELL_BACK),
    (r"instead of /dev/shm because", _FELL_BACK),
    (rf"object store size \({_ALL}\) exceeds /dev/shm size", _FULL),
    (r"exceeds memory available in /dev/shm(?:. the request is for (?P<all>\d{1,15}) b)?", _FULL),
    # vLLM
    (rf"insufficient space in /dev/shm(?:: {_ALL} required)?", _FULL),
    # NCCL
    (rf"failed to extend /dev/shm/\S+ to {_PART} bytes(?!, error: (?!no space))", _FULL),
    (rf"creating shared memory segment \S+ \(size {_PART}\), error: {_ENOSPC}", _FULL),
    (rf"nccl warn call to posix_fallocate failed ?: {_ENOSPC}", _FULL),
    (rf"error while creating shared memory segment \S+ \(size {_PART}\)(?!, error)", _NO_SEGMENT),
    # Triton server and Postgres
    (rf"shared memory (?:key|pool|segment) .*?(?:to |size \(){_PART} bytes.*{_ENOSPC}", _FULL),
    (r"because it r[au]n out of shared memory", _FULL),
    # UCX and Open MPI
    (rf"not enough memory to write total of {_PART} bytes.*/dev/shm", _FULL),
    (r"not enough space for /dev/shm", _FULL),
    (r"as if there is not enough space for /", _DISK),
    # PyTorch, whose old releases give no reason. Python's multiprocessing names its files psm_.
    (r"unable to write to file </torch_\w+>(?!:)", _FULL),
    (rf"(?:shared memory|</torch_|/dev/shm|semlock).*{_ENOSPC}", _FULL),
    (rf"{_ENOSPC}(?:.* ->)?\W+(?:dev/shm(?!.* -> )|psm_)", _FULL),
    (r"unable to allocate shared memory\(shm\)", _NO_SEGMENT),
    # The kubelet and the kernel
    (r"usage of emptydir volume \W*[\w-]{0,63}shm[\w-]{0,63}\W* exceeds the limit", _FULL),
    (r"usage of emptydir volume .* exceeds the limit", _EVICTED),
    (r"low on resource: ephemeral-storage|ephemeral local storage usage exceeds", _DISK),
    (r"exceeded its local ephemeral storage limit|node had condition: \[diskpressure", _DISK),
    (r"low on resource: memory", EVICTED_FOR_RAM),
    (r"oomkilled(?!\W+false)|out of memory: kill", _KILLED),
    (r"killed due to (?:the node running low on memory|memory pressure)", _KILLED),  # Ray
    # A message that names a file outside /dev/shm
    (rf"{_ENOSPC}: b?\\?['\"]|(?:/[^\s:/]*|['\"]): {_ENOSPC}|disk quota exceeded", _DISK),
    (rf"could not install packages.*{_ENOSPC}", _DISK),  # pip
    # PyTorch and PaddlePaddle add a guess at shared memory to every bus error. R just names it.
    (rf"{_BUS_ERROR}|\bsigbus|{_STATUS}(?:135|-7)\b", BUS_ERROR),
    (r"insufficient shared (?:memory|storage)|workers are out of shared memory", BUS_ERROR),
    (_ENOSPC, NO_SPACE),
    (r"not enough free space to write|\d requested and \d+ written", SHORT_WRITE),  # NumPy
    # Chrome
    (r"free space in temporary directory for shared memory files", _NEARLY_FULL),
    (r"because of page crash|\b(?:tab|page|target) crashed", _TAB_CRASHED),
    (r"\bsigkill|signal: killed|(?:^|\d )killed(?:$|  )", _SIGNAL_9),
    (rf"{_STATUS}(?:137|-9)\b", _SIGNAL_9),
    (r"\b(?:_array)?memoryerror(?::|$)|defaultcpuallocator: can't allocate memory", _NO_RAM),
    (r"\bkernel died|dataloader worker .*exited unexpectedly", _DIED),
)
_PATTERNS = tuple((re.compile(pattern), symptom) for pattern, symptom in _TABLE)

# Every line that the table knows has one of these words, and then matches the pattern beside it.
# Looking for the words is far quicker than the table.
_WORDS = (
    "elyra-shm:", "/dev/shm", "/torch_", "shared mem", "shared stor", "shared data", "quota",
    "no space left", "enough space", "enough free", "requested and", "emptydir", "ephemeral",
    "low on resource", "out of memory", "allocate memory", "memoryerror", "open files", "ancdata",
    "shmget", "semget", "_locks_per", "inotify", "bus error", "sigbus", "sigkill", "oomkilled",
    "crash", "kernel died", "exited unexp", "nodes are avail", "enough resource", "had condition",
    "nccl warn",
)  # fmt: skip
CLUES = {word: re.escape(word) for word in _WORDS} | {
    "killed": "killed(?<![a-z]killed)",
    "code": r"code\W+(?:13[57]|-[79])\b",
    "status": r"status\W+(?:13[57]|-[79])\b",
}


def clues_in(lowered: str) -> list[str]:
    """Return the patterns of the clues that a text in lower case has."""
    return [clue for word, clue in CLUES.items() if word in lowered and re.search(clue, lowered)]


def has_clue(text: str) -> bool:
    """Return False for text, of any length, in which no line shows a symptom."""
    return bool(clues_in(text.lower()))


def symptom_of(line: str) -> Symptom | None:
    """Return what a line of output shows, if it is about memory or looks as if it were."""
    line = line[:MAX_LINE].strip().lower()
    for pattern, symptom in _PATTERNS if clues_in(line) else ():
        if match := pattern.search(line):
            return symptom and _with_amount(symptom, match.groupdict(""))
    return None


def _with_amount(symptom: Symptom, groups: dict[str, str]) -> Symptom:
    number = groups.get("all") or groups.get("part")
    unit = GIB if groups.get("docker") else _UNITS.get(groups.get("unit", ""))
    if not number or not unit:
        return symptom
    asked = math.ceil(Decimal(number) * unit)
    return replace(symptom, asked_bytes=asked or None, asked_in_all="all" in groups)
