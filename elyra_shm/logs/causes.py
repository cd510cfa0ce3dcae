"""The causes that we can name, each with its fix. `signs` has the lines that show them.

`{name}` stands for what the line names: a claim, a resource or a file.
"""

from dataclasses import replace

from elyra_shm.logs.facts import Cause, Stage


def _other(code: str, what: str, fix: str, stage: Stage | None = None) -> Cause:
    return Cause(code, "other", True, what, fix, stage=stage)


def _waits(code: str, what: str, fix: str) -> Cause:
    """Return a reason for waiting that may pass, as when a node is added."""
    return _other(code, what, fix, "pod")


def _stuck(code: str, what: str, fix: str) -> Cause:
    """Return a reason for waiting that someone has to remove."""
    return replace(_waits(code, what, fix), needs_a_person=True)


def _maybe_shm(code: str, what: str, what_else: str) -> Cause:
    return Cause(code, "out-of-shm", False, what, what_else)


def _shm_warning(code: str, what: str) -> Cause:
    return Cause(code, "out-of-shm", False, what, is_warning=True)


# The pod did not start

IMAGE_PULL = _stuck(
    "image-pull",
    "its image {name} could not be pulled",
    "Check the image's name and tag. A private image needs a pull secret.",
)
CLAIM_MISSING = _stuck(
    "claim-missing",
    "the volume claim {name} does not exist",
    "Create it in the run's namespace, or correct its name in the step's data volumes.",
)
CLAIM_UNBOUND = _waits(
    "claim-unbound",
    "one of its volume claims has no volume yet",
    "`kubectl describe pvc` says why. Check the claim's storage class and size.",
)
VOLUME_IN_USE = _waits(
    "volume-in-use",
    "its volume {name} is in use on another node",
    "Stop the pod or workbench that has it, or use a ReadWriteMany claim.",
)
SECRET_MISSING = _stuck(
    "secret-missing",
    "the secret {name} does not exist",
    "Create it in the run's namespace, or correct its name in the step's secrets.",
)
CONFIG_MAP_MISSING = _stuck(
    "config-map-missing",
    "the config map {name} does not exist",
    "Create it in the run's namespace, or correct its name.",
)
KEY_MISSING = _stuck(
    "key-missing",
    "a secret or config map lacks the key {name}",
    "Add the key, or correct its name in the step's secrets.",
)
SECRET_MOUNT = _waits(
    "secret-mount",
    "the secret in its volume {name} could not be mounted",
    "The fault is on the node. Submit it again, or show your admin the message.",
)
MOUNT = _waits(
    "mount",
    "its volume {name} could not be mounted",
    "Check the step's data volumes, or show your admin the message.",
)
RUNS_AS_ROOT = _stuck(
    "runs-as-root",
    "the cluster cannot tell that its image runs as a user other than root",
    "Use an image with a numeric USER other than 0.",
)
CONTAINER_CONFIG = _stuck(
    "container-config",
    "its container could not be made",
    "Check the step's secrets, variables and volumes against the message.",
)
CONTAINER_START = _other(
    "container-start",
    "the node could not start its container",
    "Check the step's image, command and volumes against the message, or show it to your admin.",
    "pod",
)
NO_ENTRY_POINT = _other(
    "no-command",
    "its command {name} was not found",
    "Use an image that has it, or correct the command.",
    "pod",
)
NO_NODE = _waits(
    "no-node",
    "no node has enough free {name} for it",
    "Request less, or wait for other pods to end or for a node to be added.",
)
GPU_TAINT = _waits(
    "taint",
    "the nodes with a free GPU may be those with a taint that it does not tolerate",
    "Add a toleration for that taint to the step.",
)
TAINT = _waits(
    "taint",
    "the nodes have a taint that it does not tolerate",
    "If the step is meant to run on them, add a toleration for that taint.",
)
NO_MATCHING_NODE = _waits(
    "no-matching-node",
    "no node matches its node selector, or the place of its volumes",
    "Check the step's node selector and data volumes.",
)
UNSCHEDULABLE = _waits(
    "unschedulable", "no node can take it", "Wait, or show your admin the message."
)
QUOTA = _waits(
    "quota",
    "the namespace's quota has too little {name} left for it",
    "Request less, wait for other pods to end, or ask your admin for a larger quota.",
)
QUOTA_WANTS_VALUES = _stuck(
    "quota-wants-values",
    "the namespace's quota wants every container to state {name}",
    "Set the step's CPU and RAM. KFP's own containers need defaults from your admin's LimitRange.",
)
LIMIT_RATIO = _stuck(
    "limit-ratio",
    "the namespace bounds the ratio of a container's {name} limit to its request",
    "Bring the request closer to the limit. If the container is KFP's own, tell your admin.",
)
LIMIT_RANGE = _stuck(
    "limit-range",
    "it asks for more or less {name} than the namespace's LimitRange allows",
    "Keep the step's request and limit within the bound in the message.",
)
POD_REFUSED = _stuck(
    "pod-refused",
    "the cluster refused its pod",
    "Change what the message names, or show it to your admin.",
)
NODE_PRESSURE = _waits(
    "node-pressure", "its node was short of RAM", "Submit it again, or tell your admin."
)
NODE_DISK_PRESSURE = _waits(
    "node-disk-pressure", "its node was short of disk", "Submit it again, or tell your admin."
)
WORKFLOW_TOO_LARGE = _stuck(
    "workflow-too-large",
    "the workflow is larger than Argo can store",
    "Split the pipeline into smaller ones.",
)

# KFP's own programs

LAUNCHER_OOM = _other(
    "launcher-oom",
    "one of KFP's own containers was killed for lack of RAM",
    "The step's RAM is not the cure. Ask your admin to raise that container's limit.",
    "launcher",
)
LAUNCHER_METADATA = _other(
    "launcher-metadata",
    "KFP's launcher lost its connection to one of KFP's servers",
    "The step's own code is not at fault. Run it again, and tell your admin if it recurs.",
    "launcher",
)
LAUNCHER = _other(
    "launcher",
    "KFP's launcher or driver failed",
    "If its message names nothing of the step's, show it to your admin.",
    "launcher",
)
ARGO = _other(
    "argo",
    "Argo could not collect the step's outputs",
    "If the step wrote them, show your admin the message and the log of the pod's wait container.",
    "launcher",
)
SERVICE_ACCOUNT = _other(
    "service-account",
    "its service account lacks a permission on {name}",
    "Ask your admin to grant what the message names.",
)

# The shell, and Elyra's bootstrapper

NO_COMMAND = _other(
    "no-command",
    "the command {name} was not found",
    "Use an image that has it, or correct the command.",
)
NO_SCRIPT = _other(
    "no-script",
    "Python could not open the script {name}",
    "Check its path in the command, and that the image has it.",
)
WRONG_PLATFORM = _other(
    "wrong-platform",
    "a program is not in a format that the node can run",
    "Build the image for the node's architecture. A script needs a #! line.",
)
DOWNLOAD = _other(
    "bootstrapper-download",
    "Elyra's bootstrapper or its requirements could not be downloaded",
    "Point ELYRA_BOOTSTRAP_SCRIPT_URL and ELYRA_REQUIREMENTS_URL, in the workbench, at copies "
    "that the pod can reach.",
    "shell",
)
READ_ONLY_FOLDER = _other(
    "read-only-folder",
    "Elyra's bootstrapper could not be saved in the image's working folder",
    "Use an image whose working folder its user may write to.",
    "shell",
)
PIP = _other(
    "pip",
    "pip could not install the requirements in this image, so the step's own code never ran",
    "Use an image that has them, or one whose Python they fit and that can reach a package index.",
    "bootstrapper",
)
PYTHON_VERSION = _other(
    "python-version",
    "Elyra's bootstrapper does not support the image's Python {name}",
    "Use an image with a Python that this Elyra supports.",
    "bootstrapper",
)
STORAGE_LOGIN = _other(
    "storage-login",
    "the object storage refused the step's credentials, or it had none",
    "Check the user, password or secret in the runtime configuration.",
)
STORAGE_UNREACHABLE = _other(
    "storage-unreachable",
    "the pod could not reach the object storage",
    "Give the runtime configuration an endpoint that pods can reach and whose certificate they "
    "trust.",
)
BUCKET_MISSING = _other(
    "bucket-missing",
    "the bucket does not exist",
    "Check the bucket in the runtime configuration, and export or submit the pipeline again.",
)
ARCHIVE_MISSING = _other(
    "archive-missing",
    "its archive {name} is not in the bucket",
    "Export or submit the pipeline again, which uploads it.",
    "inputs",
)
WILDCARD_INPUT = _other(
    "input-missing",
    "its input {name} is not in the bucket, as Elyra fetches a wildcard by its literal name",
    "In the earlier step's output files, name each file.",
    "inputs",
)
INPUT_MISSING = _other(
    "input-missing",
    "its input {name} is not in the bucket",
    "Check that an earlier step writes it, and declares it as a file and not as a folder.",
    "inputs",
)
OUTPUT_MISSING = _other(
    "output-missing",
    "it did not write its declared output {name}",
    "Write that file, relative to the working folder, or take it out of the step's output files.",
    "outputs",
)
NO_KERNEL = _other(
    "no-kernel",
    "the image lacks the notebook's kernel {name}",
    "Use an image that has the kernel, or save the notebook with one that the image has.",
    "job",
)
NOT_UTF8 = _other(
    "not-utf-8",
    "the script printed bytes that are not UTF-8, so Elyra dropped its output and failed",
    "Print text only, and send the output of other programs to a file.",
    "job",
)

# Shared memory

SHM_FULL = Cause("shm-full", "out-of-shm", True, "/dev/shm was too small")
FELL_BACK = Cause(
    "fell-back",
    "out-of-shm",
    True,
    "/dev/shm was too small for Ray, which used a disk",
    is_warning=True,
)
EVICTED_FOR_SHM = Cause(
    "evicted-for-shm", "out-of-shm", True, "it was evicted for filling /dev/shm"
)
EVICTED_FOR_VOLUME = _maybe_shm(
    "evicted-for-volume", "an emptyDir outgrew its size", "It may be mounted somewhere else."
)
BUS_ERROR = _maybe_shm(
    "bus-error", "a process died of a bus error", "A mapped file that was cut short causes one too."
)
NO_SPACE = _maybe_shm(
    "no-space", "some device had no space left", "A full disk gives the same message."
)
SHORT_WRITE = _maybe_shm(
    "short-write", "a write fell short, in code that names /dev/shm", NO_SPACE.fix
)
NO_SEGMENT = _maybe_shm(
    "no-segment", "a shared memory segment could not be made", "The log omits why."
)
TAB_CRASHED = _maybe_shm(
    "tab-crashed", "a tab of Chrome crashed", "A lack of RAM crashes tabs too."
)
CHROME_LOW = _shm_warning("chrome-low", "/dev/shm was nearly full")

# What our watcher says

REFUSED = Cause("refused", "out-of-shm", True, "/dev/shm refused an allocation")
HUNG = Cause("hung", "out-of-shm", True, "it stood still after /dev/shm had run out")
IDLE = _maybe_shm("idle", "it stood still with /dev/shm nearly full", "It may only be waiting.")
FAILED_WHILE_FULL = _maybe_shm(
    "failed-while-full", "it failed after /dev/shm had filled up", "Another error may be the cause."
)
NEARLY_FULL = _shm_warning("nearly-full", "the watcher saw /dev/shm nearly full")
MAYBE_REFUSED = _shm_warning("maybe-refused", "/dev/shm may have refused an allocation")
LOW_RAM = Cause("low-ram", "out-of-ram", False, "RAM was nearly used up", is_warning=True)
#: The watcher prints these when it likes, so their place in the log says nothing.
WATCHER_CODES = (REFUSED.code, IDLE.code, FAILED_WHILE_FULL.code)

# RAM

OOM_KILLED = Cause("oom-killed", "out-of-ram", True, "it ran out of RAM")
EVICTED_FOR_RAM = Cause(
    "evicted-for-ram",
    "out-of-ram",
    True,
    "it was evicted, as its node ran short of RAM",
    "Raise the step's RAM request to what it uses. A higher limit does not prevent this.",
)
KILLED = Cause(
    "killed", "out-of-ram", False, "a process was killed", "A time-out or a person kills one too."
)
NO_RAM = Cause(
    "no-ram", "out-of-ram", False, "RAM could not be allocated", "A wrong shape asks for too much."
)
DIED = Cause(
    "died",
    "out-of-ram",
    False,
    "a process died without a word",
    "It may have crashed in compiled code.",
    may_be_shm=True,
)
KERNEL_DIED = replace(DIED, what="the notebook's kernel died without a word")

# Other ends of a job, many of which look like a lack of memory

DISK = _other("disk", "a disk is full", "Write less, or mount a larger data volume there.")
OPEN_FILES = _other(
    "open-files",
    "too many files are open",
    "Raise the limit (ulimit -n). If the code keeps a data loader's batches, keep copies of them.",
)
SYSTEM_V = _other(
    "system-v",
    "a System V limit was reached",
    "See `ipcs -l`, and ask your admin to raise kernel.shmmni, kernel.shmall or kernel.sem.",
)
MAPPINGS = _other(
    "mappings",
    "a process could map no more memory",
    "Keep fewer shared tensors alive, or ask your admin to raise vm.max_map_count.",
)
GPU_KERNEL = _other(
    "gpu-kernel",
    "a GPU kernel wants more on-chip memory than the GPU has",
    "Use smaller blocks or fewer stages, or another GPU.",
)
GPU_MEMORY = _other("gpu-memory", "the GPU ran out of memory", "Use a smaller batch or model.")
LOCKS = _other("postgres-locks", "Postgres' lock table is full", "Raise max_locks_per_transaction.")
WATCHES = _other("inotify", "the inotify watches are used up", "Ask your admin to raise the limit.")
NETWORK = _other(
    "nccl-network", "NCCL could not use the network", "Check its interface, and network policies."
)
NCCL = Cause(
    "nccl",
    "other",
    False,
    "a system call of NCCL failed",
    "NCCL says why only with NCCL_DEBUG=WARN in the step's environment.",
    may_be_shm=True,
)
SEGFAULT = _other(
    "segfault",
    "a process died of a segmentation fault",
    "The fault is in compiled code. Set PYTHONFAULTHANDLER=1 to see where, and check that the "
    "libraries' versions fit each other.",
)
ILLEGAL_INSTRUCTION = _other(
    "illegal-instruction",
    "a program used an instruction that the node's CPU lacks",
    "Use a build of the library for older CPUs, or another node.",
)
PREEMPTED = _other(
    "preempted",
    "its pod was pre-empted or deleted, or its node went away",
    "The step's own code is not at fault. Run it again.",
)
DEADLINE = _other(
    "deadline",
    "it was stopped, or ran past its deadline",
    "If nobody stopped it, give the step or the run more time.",
)

# What is left when no row fits. Its `what` is made from the log.

EXCEPTION = Cause("exception", "other", False, "")
EXIT = Cause("exit", "other", False, "")
MISSING_MODULE_FIX = (
    "Use an image that has the module. If it is a file of yours, add it to the step's dependencies."
)
MISSING_FILE_FIX = "A step has only its file dependencies, earlier steps' outputs and its volumes."
