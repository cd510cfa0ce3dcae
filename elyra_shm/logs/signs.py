"""The lines that show each cause, and the lines that only look as if they did."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple
from urllib.parse import unquote

from elyra_shm.logs import causes
from elyra_shm.logs.facts import Cause, Stage
from elyra_shm.logs.quoting import shortened
from elyra_shm.units import GB, GIB, MIB


class Row(NamedTuple):
    """A kind of line, and its cause. A line that has the clue and fits the pattern shows it."""

    #: None is for a line that shows nothing, though a later row would fit it.
    cause: Cause | None
    #: Words in lower case. Looking for them in a whole block is far quicker than any pattern.
    clue: str
    #: It ignores case. Its group `name` goes into the cause's words, `all` is the whole need of a
    #: program, and `part` is a single allocation.
    pattern: str = ""
    #: The stages in which it counts, if not all. None is a log that does not show its stages.
    stages: tuple[Stage | None, ...] = ()


class Sign(NamedTuple):
    """What one line shows."""

    cause: Cause
    clue: str
    #: Whether the cause's `asked_bytes` is all that the program wants, and not one allocation.
    is_whole_need: bool


_ENOSPC = "no space left on device"
_NO_SPACE = "no space left"
_NUMBER = r"\d{1,15}(?:\.\d{1,20})?"
_ALL = rf"(?P<all>{_NUMBER}) ?(?P<unit>[mg]i?b?)"
_PART = r"(?P<part>\d{1,15})"
_UNITS = {"": 1, "mi": MIB, "mib": MIB, "gi": GIB, "gib": GIB, "gb": GB}
_QUOTED = r"""\\*["'](?P<name>[^"'\\]+)\\*["']"""
_UNREACHABLE = "(?:connection timed out|no route to host|network is unreachable)"
_NO_NODES = "nodes are available"
# Every cluster has these taints, on nodes that are not meant for steps or are not ready for them.
_TAINT = r"had (?:untolerated )?taints?(?!\W+node(?:-role)?\.(?:kubernetes|cloudprovider))"
_FATAL = r"^F\d{4} .* main\.go:\d+\] "
_SETUP: tuple[Stage | None, ...] = (None, "shell", "bootstrapper")
_STORAGE: tuple[Stage | None, ...] = ("bootstrapper", "inputs", "outputs")
_S3_OBJECT = r"nosuchkey.* resource: /[^/]*/[^/]*/"
_STATUS = r"(?:exit ?code|exit status|with code|with status|return ?code)\W+"
_LONGEST_NAME = 100


def _status(signal: int) -> str:
    """Return the pattern of an exit status that stands for a signal."""
    return rf"{_STATUS}(?:{128 + signal}|-{signal})\b"


_WATCHER = (
    Row(causes.HUNG, "elyra-shm:", r"elyra-shm: (?:hung|ending):"),
    Row(causes.REFUSED, "elyra-shm:", r"elyra-shm: (?:refused:|out-of-shm: .* was refused\.)"),
    Row(causes.FAILED_WHILE_FULL, "elyra-shm:", "elyra-shm: out-of-shm:"),
    Row(causes.OOM_KILLED, "elyra-shm:", "elyra-shm: out-of-ram:"),
    Row(causes.IDLE, "elyra-shm:", "elyra-shm: idle:"),
    Row(causes.NEARLY_FULL, "elyra-shm:", "elyra-shm: nearly-full:"),
    Row(causes.MAYBE_REFUSED, "elyra-shm:", "elyra-shm: maybe-refused:"),
    Row(causes.LOW_RAM, "elyra-shm:", "elyra-shm: low-ram:"),
    Row(None, "elyra-shm:", r"^elyra-shm: (?:ok|failed|lost):"),
)

_POD_START = (
    Row(causes.CLAIM_MISSING, "not found", rf"persistentvolumeclaims? {_QUOTED} not found"),
    Row(causes.SECRET_MISSING, "not found", rf"\bsecrets? {_QUOTED} not found"),
    Row(causes.CONFIG_MAP_MISSING, "not found", rf"\bconfigmaps? {_QUOTED} not found"),
    Row(causes.KEY_MISSING, "couldn't find key", r"find key (?P<name>\S+) in (?:secret|configmap)"),
    Row(causes.IMAGE_PULL, "back-off pulling image", rf"pulling image {_QUOTED}"),
    Row(causes.IMAGE_PULL, "failed to pull", rf"failed to pull(?: and unpack)? image {_QUOTED}"),
    Row(causes.IMAGE_PULL, "errimage"),
    Row(causes.IMAGE_PULL, "imagepullbackoff"),
    Row(causes.IMAGE_PULL, "invalidimagename"),
    Row(causes.RUNS_AS_ROOT, "container has runasnonroot"),
    Row(causes.CONTAINER_CONFIG, "createcontainer", r"createcontainer(?:config)?error"),
    # These commands are not the step's own.
    Row(causes.CONTAINER_START, "exec: ", r"exec: \W+(?:var/run/argo|kfp-launcher)/"),
    Row(
        causes.NO_ENTRY_POINT, "exec: ", rf"exec: {_QUOTED}: (?:executable file not|stat .*no such)"
    ),
    Row(causes.CONTAINER_START, "oci runtime", "oci runtime (?:create|start) failed"),
    Row(causes.CONTAINER_START, "containercannotrun"),
    Row(causes.CONTAINER_START, "starterror", r"\bstarterror\b"),
    Row(causes.CONTAINER_START, "argument list too long", r"^exec \S+: argument"),
    # The kubelet says this of pods that have ended.
    Row(None, "for volume", r"failed for volume .* not registered"),
    Row(causes.VOLUME_IN_USE, "for volume", rf"multi-attach error for volume {_QUOTED}"),
    Row(
        causes.SECRET_MOUNT, "for volume", rf"failed for volume {_QUOTED}.*(?:~secret|secret cache)"
    ),
    Row(causes.MOUNT, "for volume", rf"volume\.\w+ failed for volume {_QUOTED}"),
    Row(causes.MOUNT, "unable to attach or mount"),
    Row(causes.CLAIM_UNBOUND, "pod has unbound"),
    Row(causes.GPU_TAINT, _NO_NODES, rf"^(?=.*{_TAINT}).*insufficient \S*gpu"),
    Row(causes.NO_NODE, _NO_NODES, r"insufficient (?P<name>[\w./-]*\w)"),
    Row(causes.NO_NODE, "enough resource", r"didn't have enough resource: (?P<name>[\w./-]*\w)"),
    Row(
        causes.NO_MATCHING_NODE,
        _NO_NODES,
        r"didn'+t match.* (?:selector|affinity)|affinity conflict",
    ),
    Row(causes.TAINT, _NO_NODES, _TAINT),
    Row(causes.UNSCHEDULABLE, _NO_NODES, r"\b0/\d+ nodes"),
    Row(causes.QUOTA, "forbidden", r"exceeded quota(?:.*? requested: (?P<name>[\w./-]+)=)?"),
    Row(
        causes.QUOTA_WANTS_VALUES, "forbidden", r"failed quota: .*must specify (?P<name>[\w.,/-]+)"
    ),
    Row(causes.LIMIT_RATIO, "forbidden", r"(?P<name>\w+) max limit to request ratio per"),
    Row(
        causes.LIMIT_RANGE, "forbidden", r"m(?:ax|in)imum (?P<name>\S+) usage per (?:container|pod)"
    ),
    Row(causes.POD_REFUSED, "forbidden", r'\bpods? \\*"[^"]*" is forbidden: (?!user )'),
    Row(causes.POD_REFUSED, '" is invalid', r'\bpod \\*"[^"]*" is invalid'),
    Row(causes.POD_REFUSED, "admission webhook", "errored: admission webhook .* denied"),
    Row(causes.NODE_PRESSURE, "had condition", r"node had condition: \[[\w ]*memorypressure"),
    Row(causes.NODE_DISK_PRESSURE, "had condition", r"node had condition: \[[\w ]*diskpressure"),
    Row(causes.WORKFLOW_TOO_LARGE, "workflow is longer than maximum"),
    Row(
        causes.WORKFLOW_TOO_LARGE,
        "too large",
        r"etcdserver: request is too large|entity too large: limit",
    ),
)

_LOOK_ALIKES = (
    Row(causes.OPEN_FILES, "too many open files"),
    Row(causes.OPEN_FILES, "received 0 items of ancdata"),
    Row(
        causes.SYSTEM_V,
        _NO_SPACE,
        rf"could not create (?:shared memory segment|semaphores): {_ENOSPC}",
    ),
    Row(
        causes.SYSTEM_V, "shmget", rf"shmget\b.*(?:{_ENOSPC}|shared memory limits)|call was shmget"
    ),
    Row(causes.SYSTEM_V, "semget", rf"semget\b.*{_ENOSPC}|call was semget"),
    Row(
        causes.GPU_KERNEL,
        "shared ",
        r"out of resource: shared memory|uses too much shared (?:data|memory)",
    ),
    Row(causes.GPU_MEMORY, "out of memory", r"(?:cuda|hip)(?: error:)? out of memory"),
    Row(causes.GPU_MEMORY, "oom when allocating", r"device:gpu|allocator gpu"),  # TensorFlow
    Row(causes.LOCKS, "shared ", r"(?:error|warning): +out of shared memory"),
    Row(causes.LOCKS, "_locks_per", r"increase \W?max_(?:pred_)?locks_per"),
    Row(causes.MAPPINGS, "allocate memory", r"unable to mmap \d+ bytes .*cannot allocate memory"),
    Row(causes.WATCHES, "inotify", rf"inotify.*(?:{_ENOSPC}|watch limit reached)"),
    # A peer that has died refuses or resets, so only these faults are the network's own.
    Row(
        causes.NETWORK,
        "nccl",
        rf"nccl warn .*(?:connect.* : {_UNREACHABLE}|no socket interface found)",
    ),
)

_SHARED_MEMORY = (
    # Ray. Its "gb" is Docker's, which is binary.
    Row(
        causes.FELL_BACK,
        "/dev/shm",
        rf"instead of /dev/shm because.*--shm-size=(?P<all>{_NUMBER})(?P<docker>gb)",
    ),
    Row(causes.FELL_BACK, "/dev/shm", "instead of /dev/shm because"),
    Row(causes.SHM_FULL, "/dev/shm", rf"object store size \({_ALL}\) exceeds /dev/shm size"),
    Row(
        causes.SHM_FULL,
        "/dev/shm",
        r"exceeds memory available in /dev/shm(?:. the request is for (?P<all>\d{1,15}) b)?",
    ),
    # vLLM
    Row(causes.SHM_FULL, "/dev/shm", rf"insufficient space in /dev/shm(?:: {_ALL} required)?"),
    # NCCL
    Row(
        causes.SHM_FULL,
        "/dev/shm",
        rf"failed to extend /dev/shm/\S+ to {_PART} bytes(?!, error: (?!no space))",
    ),
    Row(
        causes.SHM_FULL,
        "shared ",
        rf"creating shared memory segment \S+ \(size {_PART}\), error: {_ENOSPC}",
    ),
    Row(causes.SHM_FULL, _NO_SPACE, rf"nccl warn call to posix_fallocate failed ?: {_ENOSPC}"),
    Row(
        causes.NO_SEGMENT,
        "shared ",
        rf"while creating shared memory segment \S+ \(size {_PART}\)(?!, error)",
    ),
    # Triton server and Postgres
    Row(
        causes.SHM_FULL,
        _NO_SPACE,
        rf"shared memory (?:key|pool|segment) .*?(?:to |size \(){_PART} bytes.*{_ENOSPC}",
    ),
    Row(causes.SHM_FULL, "shared ", r"because it r[au]n out of shared memory"),
    # UCX and Open MPI
    Row(
        causes.SHM_FULL, "/dev/shm", rf"not enough memory to write total of {_PART} bytes.*/dev/shm"
    ),
    Row(causes.SHM_FULL, "/dev/shm", "not enough space for /dev/shm"),
    Row(causes.DISK, "as if there is not enough space for /"),
    # PyTorch, whose old releases give no reason. Python's multiprocessing names its files psm_.
    Row(causes.SHM_FULL, "</torch_", r"unable to write to file </torch_\w+>(?!:)"),
    Row(causes.SHM_FULL, _NO_SPACE, rf"(?:shared memory|</torch_|/dev/shm|semlock).*{_ENOSPC}"),
    Row(causes.SHM_FULL, _NO_SPACE, rf"{_ENOSPC}(?:.* ->)?\W+(?:dev/shm(?!.* -> )|psm_)"),
    Row(causes.NO_SEGMENT, "shared ", r"unable to allocate shared memory\(shm\)"),
)

_KUBELET_AND_KERNEL = (
    Row(
        causes.EVICTED_FOR_SHM,
        "usage of emptydir",
        r"volume \W*[\w-]{0,63}shm[\w-]{0,63}\W* exceeds the limit",
    ),
    Row(causes.EVICTED_FOR_VOLUME, "usage of emptydir", r"volume .* exceeds the limit"),
    Row(
        causes.DISK,
        "ephemeral",
        r"low on resource: ephemeral-storage|ephemeral local storage usage exceeds",
    ),
    Row(causes.DISK, "ephemeral", "exceeded its local ephemeral storage limit"),
    Row(causes.EVICTED_FOR_RAM, "low on resource: memory"),
    Row(causes.OOM_KILLED, "killed", r"\bmain: oomkilled"),
    Row(causes.LAUNCHER_OOM, "killed", r"\b(?:kfp-launcher|init|wait): oomkilled"),
    Row(causes.LAUNCHER_OOM, "killed", r"oomkilled(?!\W+false)", ("launcher",)),
    Row(causes.OOM_KILLED, "killed", r"oomkilled(?!\W+false)"),
    Row(causes.OOM_KILLED, "out of memory", "out of memory: kill"),
    Row(
        causes.OOM_KILLED,
        "killed",
        r"killed due to (?:the node running low on memory|memory pressure)",
    ),  # Ray
    Row(
        causes.PREEMPTED,
        "preempt",
        r"preempted (?:by|in order)|preempting to acc|reason\W+preempt(?:ing|ed|ionby)",
    ),
    Row(causes.PREEMPTED, "imminent node shutdown"),
    Row(causes.PREEMPTED, "pod deleted", r"(?:^|: +)pod deleted(?: during operation)?\W*$"),
    Row(
        causes.DEADLINE,
        " deadline",
        r"step exceeded its deadline|exceeded workflow deadline|longer than the specified deadline",
    ),
)

_FULL_DISK = (
    # These name a file outside /dev/shm.
    Row(causes.DISK, _NO_SPACE, rf"""{_ENOSPC}: b?\\?['"]|(?:/[^\s:/]*|['"]): {_ENOSPC}"""),
    Row(causes.DISK, _NO_SPACE, "could not install packages"),
    Row(causes.DISK, "disk quota exceeded"),
)

_AROUND_THE_JOB = (
    Row(
        causes.READ_ONLY_FOLDER,
        "bootstrapper.py",
        r"failed to (?:create|open) the file bootstrapper\.py",
    ),
    Row(causes.DOWNLOAD, "curl: (", r"curl: \(\d+\)", ("shell",)),
    Row(causes.DOWNLOAD, "bootstrapper.py", r"can't open file \S*bootstrapper\.py"),
    # odh-elyra's command has a test that only bash knows, and goes on without it.
    Row(None, "not found", r": \[\[: not found"),
    Row(causes.NO_SCRIPT, "can't open file", rf"python[\d.]*: can't open file {_QUOTED}"),
    Row(
        causes.NO_COMMAND,
        "not found",
        r"^(?:/\S*/)?(?:ba)?sh: (?:(?:line )?\d+: )?(?P<name>\S+): (?:command )?not found",
        _SETUP,
    ),
    Row(causes.WRONG_PLATFORM, "exec format error"),
    Row(causes.PYTHON_VERSION, "not supported for elyra", rf"version of python {_QUOTED}"),
    Row(
        causes.PIP,
        "error: ",
        r"^error: (?:cannot install|resolutionimpossible|no matching distribution"
        r"|could not (?:find a version|install packages|build wheels)"
        r"|externally-managed|subprocess-exited|cannot uninstall)",
        _SETUP,
    ),
    Row(causes.PIP, "no module named pip", "", _SETUP),
    Row(causes.PIP, "error: ", r"calledprocesserror: .*'pip', 'install'", ("bootstrapper",)),
    Row(
        causes.ARCHIVE_MISSING, "nosuchkey", rf"{_S3_OBJECT}(?P<path>[^,]+\.tar\.gz),", ("inputs",)
    ),
    Row(
        causes.WILDCARD_INPUT,
        "nosuchkey",
        rf"{_S3_OBJECT}(?P<path>[^,]*(?:%2a|%3f|\*)[^,]*)",
        ("inputs",),
    ),
    Row(causes.INPUT_MISSING, "nosuchkey", rf"{_S3_OBJECT}(?P<path>[^,]+)|nosuchkey", ("inputs",)),
    Row(causes.OUTPUT_MISSING, "error: ", rf"^filenotfounderror: .*: {_QUOTED}", ("outputs",)),
    Row(
        causes.STORAGE_LOGIN,
        "error: ",
        r"code: (?:accessdenied|invalidaccesskeyid|signaturedoesnotmatch)|: no minio credentials",
        _STORAGE,
    ),
    Row(
        causes.STORAGE_UNREACHABLE,
        "error: ",
        r"^urllib3\.exceptions\.maxretryerror(?!.*error responses)",
        _STORAGE,
    ),
    Row(causes.BUCKET_MISSING, "nosuchbucket", "", _STORAGE),
    Row(causes.NO_COMMAND, "error: ", r"^filenotfounderror: .*: '(?P<name>Rscript|python3|tar)'$"),
    Row(causes.NOT_UTF8, "error details: ", r"^error details: 'utf-8' codec can't decode"),
    Row(causes.NO_KERNEL, "no such kernel named", r"kernel named (?P<name>\S+)"),
    Row(
        causes.LAUNCHER_METADATA,
        "main.go:",
        rf"{_FATAL}failed to execute component: .*code = unavailable",
    ),
    # Argo warns of a permission that it can do without.
    Row(None, "forbidden", "level=(?:warn|info)"),
    Row(
        causes.SERVICE_ACCOUNT,
        "forbidden",
        rf"user \W+system:serviceaccount:.* cannot \w+ resource {_QUOTED}",
    ),
    Row(causes.ARGO, "failed to save outputs"),
    Row(causes.LAUNCHER, "main.go:", rf"{_FATAL}(?!.*(?:exit status \d+|signal: [a-z ()]+)$)"),
)

_VAGUE = (
    # PyTorch and PaddlePaddle add a guess at shared memory to every bus error. R just names it.
    Row(causes.BUS_ERROR, "bus error", r"(?<![\w-])(?<!pcie )(?<!can )(?<!i2c )bus error"),
    Row(causes.BUS_ERROR, "sigbus", r"\bsigbus"),
    Row(
        causes.BUS_ERROR,
        "shared ",
        r"insufficient shared (?:memory|storage)|workers are out of shared memory",
    ),
    Row(causes.NO_SPACE, _NO_SPACE, _ENOSPC),
    Row(causes.SHORT_WRITE, "not enough free space to write"),  # NumPy
    Row(causes.SHORT_WRITE, " requested and ", r"\d requested and \d+ written"),
    Row(causes.CHROME_LOW, "shared ", "free space in temporary directory for shared memory files"),
    Row(causes.TAB_CRASHED, " crash", r"because of page crash|\b(?:tab|page|target) crashed"),
    # Python's pools list the signals that might have killed a worker, which shows none of them.
    Row(causes.DIED, "terminatedworkererror", r"terminatedworkererror: (?!.*exit codes)"),
    Row(causes.SEGFAULT, "segmentation fault", r"(?<!by a )segmentation fault"),
    Row(causes.SEGFAULT, "sigsegv", r"\bsigsegv"),
    Row(causes.SEGFAULT, "caught segfault"),  # R
    Row(causes.ILLEGAL_INSTRUCTION, "illegal instruction", r"(?<!an )illegal instruction"),
    Row(causes.ILLEGAL_INSTRUCTION, "sigill", r"\bsigill\b"),
    # A launcher that ends the processes that are left, after one has failed
    Row(None, "sigkill", r"closing signal sigkill|forcefully exiting via"),
    Row(causes.KILLED, "sigkill", r"\bsigkill"),
    Row(causes.KILLED, "killed", r"signal: killed|(?:^|\d )killed(?:$|  )"),
    *(
        Row(cause, clue, _status(signal))
        for cause, signal in ((causes.BUS_ERROR, 7), (causes.KILLED, 9), (causes.SEGFAULT, 11))
        for clue in ("code", "status")
    ),
    Row(causes.NO_RAM, "memoryerror", r"\b(?:_array)?memoryerror(?::|$)"),
    Row(causes.NO_RAM, "allocate memory", "defaultcpuallocator: can't allocate memory"),
    Row(causes.NO_RAM, "oom when allocating", r"allocator (?:mkl)?cpu"),
    Row(causes.KERNEL_DIED, "kernel died", r"\bkernel died(?! before replying)"),
    Row(causes.DIED, "exited unexpectedly", r"dataloader worker .*exited unexpectedly"),
    Row(causes.DIED, "terminated abruptly", "process pool was terminated abruptly"),
    Row(causes.NCCL, "nccl", r"nccl.*unhandled system error|ncclsystemerror"),
)

#: The first row that fits a line decides, so the look-alikes come early and vague lines last.
TABLE = (
    *_WATCHER,
    *_POD_START,
    *_LOOK_ALIKES,
    *_SHARED_MEMORY,
    *_KUBELET_AND_KERNEL,
    *_FULL_DISK,
    *_AROUND_THE_JOB,
    *_VAGUE,
)
CLUES = frozenset(row.clue for row in TABLE)


def sign_of(line: str, stage: Stage | None, rows: Iterable[Row] = TABLE) -> Sign | None:
    """Return what a line shows in this stage of a step, if anything."""
    lowered = line.lower()
    for row in rows:
        if row.clue not in lowered or (row.stages and stage not in row.stages):
            continue
        if matches := list(re.finditer(row.pattern or "^", line, re.IGNORECASE)):
            return _sign(row.cause, row.clue, matches) if row.cause else None
    return None


def _sign(cause: Cause, clue: str, matches: list[re.Match[str]]) -> Sign:
    groups = matches[0].groupdict("")
    names = " or ".join(dict.fromkeys(filter(None, map(_name_in, matches))))
    if names:
        what = cause.what.replace("{name}", shortened(names, _LONGEST_NAME))
    else:
        what = cause.what.replace(" {name}", "")
    cause = replace(cause, what=what, asked_bytes=_asked_bytes(groups))
    return Sign(cause, clue, is_whole_need=bool(groups.get("all")))


def _name_in(match: re.Match[str]) -> str:
    groups = match.groupdict("")
    return groups.get("name") or unquote(groups.get("path", ""))


def _asked_bytes(groups: dict[str, str]) -> int | None:
    number = groups.get("all") or groups.get("part")
    unit = GIB if groups.get("docker") else _UNITS.get(groups.get("unit", "").lower())
    if not number or not unit:
        return None
    return math.ceil(Decimal(number) * unit) or None
