"""Lines of logs, worded as the programs word them, with names and numbers of our own."""

from elyra_shm.units import GIB, MIB

ENOSPC = "No space left on device"
TRITON = "If you are running Triton inside docker, use '--shm-size' flag to control the size."
RAY_FELL_BACK = (
    "WARNING: The object store is using /tmp instead of /dev/shm because /dev/shm has only "
    "67108864 bytes available. This will harm performance! You can increase /dev/shm size by "
    "passing '--shm-size={}gb' to 'docker run'."
)
#: What Elyra logs around the output of a script that fails, which starts at line 3.
ELYRA = """\
[I 10:02:09.001] 'p':'fit' - executing python script using 'python3 fit.py' to 'fit.log'
[E 10:02:11.511] Output: starting
{}
[E 10:02:11.512] Return code: 1
subprocess.CalledProcessError: Command '['python3', 'fit.py']' returned non-zero exit status 1.
FileNotFoundError: [Errno 2] No such file or directory: 'fit.log'
"""

#: A line, and the bytes that it asks for.
CERTAIN = {
    "pytorch": (f"unable to allocate shared memory(shm) for file </torch_7_8_0>: {ENOSPC}", None),
    "pytorch 1.13": (f"RuntimeError: unable to write to file </torch_7_8_0>: {ENOSPC} (28)", None),
    "pytorch 1.4": ("RuntimeError: unable to write to file </torch_71_82>", None),
    "nccl 2.9": (f"include/shm.h:28 NCCL WARN Call to posix_fallocate failed : {ENOSPC}", None),
    "nccl 2.18": ("NCCL WARN Error: failed to extend /dev/shm/nccl-aB to 9637892 bytes", 9637892),
    "nccl 2.27": (
        "NCCL WARN Error while creating shared memory segment /dev/shm/nccl-aB (size 9637888), "
        f"error: {ENOSPC} (28)",
        9637888,
    ),
    "ray": (
        "ValueError: The configured object store size (12.5 GB) exceeds /dev/shm size (0.06 GB).",
        12_500_000_000,
    ),
    "raylet": (
        "System memory request exceeds memory available in /dev/shm. The request is for "
        "3000000000 bytes, and the amount available is 60397977 bytes.",
        3_000_000_000,
    ),
    "ray on disk": (RAY_FELL_BACK.format("2.50"), 5 * GIB // 2),
    "ray 1.1 on disk": (RAY_FELL_BACK.format("X"), None),
    "vllm": ("Insufficient space in /dev/shm: 160 MiB required, 64 MiB free.", 160 * MIB),
    "triton at start": (
        "UNAVAILABLE: Internal: Unable to initialize shared memory key 'region_3' to requested "
        f"size (67108864 bytes). {TRITON} Error: {ENOSPC}",
        64 * MIB,
    ),
    "triton growing": (
        f"Failed to increase the shared memory pool size to 1048576 bytes. {TRITON} {ENOSPC}",
        MIB,
    ),
    "triton 2.9": ("Failed to initialize the model m_0 because it run out of shared memory.", None),
    "ucx": (
        "mm_posix.c:206  UCX  ERROR Not enough memory to write total of 4292720 bytes. Please "
        "check that /dev/shm or the directory you specified has more available memory.",
        4292720,
    ),
    "open mpi": ("It appears as if there is not enough space for /dev/shm/sm_segment.0 (the", None),
    "postgres": (
        f'ERROR:  could not resize shared memory segment "/PostgreSQL.1" to 8388 bytes: {ENOSPC}',
        8388,
    ),
    "chrome": (f"Creating shared memory in /dev/shm/.org.chromium.a failed: {ENOSPC} (28)", None),
    "multiprocessing": (f"OSError: [Errno 28] {ENOSPC}: '/psm_1f2e'", None),
    "a file": (f"OSError: [Errno 28] {ENOSPC}: '/dev/shm/cache'", None),
    "a copy": (f"OSError: [Errno 28] {ENOSPC}: 'cache' -> '/dev/shm/cache'", None),
    "a tool": (f"dd: error writing '/dev/shm/fill': {ENOSPC}", None),
    "kubelet": ('Message: Usage of EmptyDir volume "elyra-shm" exceeds the limit "1G".', None),
    "watcher": ("elyra-shm: refused: any words", None),
}
LIKELY = [
    "ERROR: Unexpected bus error encountered in worker. This might be caused by insufficient "
    "shared memory (shm).",
    "RuntimeError: DataLoader worker (pid 9) is killed by signal: Bus error.",
    "ERROR: Unexpected BUS error encountered in DataLoader worker.",  # PaddlePaddle
    "It may be caused by insufficient shared storage space.",
    "NCCL WARN Error while creating shared memory segment /dev/shm/nccl-aB (size 9637888)",
    " *** caught bus error ***",  # R
    "Fatal Python error: Bus error",
    "Command '['python3', 'train.py']' died with <Signals.SIGBUS: 7>.",
    "      Exit Code:    135",
    "[E 10:02:11.512] Return code: -7",
    "Bash exited with code '135'.",
    f"OSError: [Errno 28] {ENOSPC}",
    f"/app/train.py:12 ERROR {ENOSPC}",
    "unknown error: session deleted because of page crash",
    "Less than 64MB of free space in temporary directory for shared memory files: 12",
    'Usage of EmptyDir volume "cache" exceeds the limit "1Gi".',
    "elyra-shm: nearly-full: any words",
    "elyra-shm: maybe-refused: any words",
    "elyra-shm: idle: any words",
    "Error: Page crashed!",
]
KILLED = [
    "      Reason:       OOMKilled",
    "Memory cgroup out of memory: Killed process 71 (python3)",
    "The node was low on resource: memory.",
    "ray.exceptions.OutOfMemoryError: Task was killed due to the node running low on memory.",
    "elyra-shm: out-of-ram: /dev/shm peaked at 74 MiB of 128 MiB, RAM at 1 GiB of 1 GiB.",
]
MAYBE_KILLED = [
    "Killed",
    "run.sh: line 3:    71 Killed                  python3 train.py",
    "RuntimeError: DataLoader worker (pid 9) is killed by signal: Killed.",
    "      Exit Code:    137",
    "nbclient.exceptions.DeadKernelError: Kernel died",
    "MemoryError",
    "RuntimeError: DataLoader worker (pid(s) 9) exited unexpectedly",
    "elyra-shm: low-ram: any words",
]
LOOK_ALIKES = [
    (f"OSError: [Errno 28] {ENOSPC}: '/tmp/model.pt'", "disk"),
    (f"OSError: [Errno 28] {ENOSPC}: 'model.pt'", "disk"),
    (f"OSError: [Errno 28] {ENOSPC}: '/dev/shm/cache' -> '/data/cache'", "disk"),
    ("write /var/lib/data/x: no space left on device", "disk"),
    (f'ERROR:  could not extend file "base/1/2": {ENOSPC}', "disk"),
    (f"ERROR: Could not install packages due to an OSError: [Errno 28] {ENOSPC}", "disk"),
    ("It appears as if there is not enough space for /tmp/ompi.1/pool (the shared-", "disk"),
    ("The node was low on resource: ephemeral-storage.", "disk"),
    ("OSError: [Errno 122] Disk quota exceeded", "disk"),
    (
        "unable to allocate shared memory(shm) for file </torch_1>: Too many open files",
        "open-files",
    ),
    ("RuntimeError: received 0 items of ancdata", "open-files"),
    (f"FATAL:  could not create shared memory segment: {ENOSPC}", "system-v"),
    ("DETAIL:  Failed system call was semget(5432, 17, 03600).", "system-v"),
    (f"UCX  ERROR shmget(size=4263936 flags=0x7b0) for mm_recv_desc failed: {ENOSPC}", "system-v"),
    ("OutOfResources: out of resource: shared memory, Required: 147456, Hardware", "gpu-kernel"),
    ("ptxas error: Entry function 'k' uses too much shared data (0xc004 bytes)", "gpu-kernel"),
    ("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB", "gpu-memory"),
    ("ERROR:  out of shared memory", "postgres-locks"),
    ('HINT:  You might need to increase "max_locks_per_transaction".', "postgres-locks"),
    ("unable to mmap 280 bytes from file </torch_5_1>: Cannot allocate memory (12)", "mappings"),
    ("OSError: [Errno 28] inotify watch limit reached", "inotify"),
    ('Container main exceeded its local ephemeral storage limit "1Gi".', "disk"),
    ('pods "a-1" is forbidden: exceeded quota: q, requested: limits.memory=9G', "quota"),
    ("Unschedulable: 0/4 nodes are available: 4 Insufficient memory.", "no-node"),
    ("Pod was rejected: The node had condition: [MemoryPressure].", "node-pressure"),
    (
        "NCCL WARN socketPollConnect: Connect to 10.1.1.1<1> failed : No route to host",
        "nccl-network",
    ),
]
_PENDING = "This step is in Pending state with this message: "
_NODES = f"{_PENDING}Unschedulable: 0/6 nodes are available: "
_CONTROL_PLANE = "1 node(s) had untolerated taint {node-role.kubernetes.io/control-plane: }"
_FORBIDDEN = 'pods "fit-1" is forbidden: '
_MOUNT = 'Warning  FailedMount  1m  kubelet  MountVolume.SetUp failed for volume "creds" : '
#: Why a pod does not start: the message, its code, what it names, and whether someone has to act.
WAITING = [
    ('exec: "/var/run/argo/argoexec": stat a: no such file', "container-start", "", False),
    ('task "a" errored: admission webhook "b" denied the request', "pod-refused", "", True),
    (
        'StartError (exit code 128): exec: "sh": executable file not found',
        "no-command",
        "sh",
        False,
    ),
    ("Error: OCI runtime create failed: error mounting", "container-start", "", False),
    (
        f'{_PENDING}ImagePullBackOff: Back-off pulling image "team/Fit:9"',
        "image-pull",
        "team/Fit:9",
        True,
    ),
    (
        'ErrImagePull: failed to pull and unpack image "a/b:1": no space left on device',
        "image-pull",
        "a/b:1",
        True,
    ),
    ("      Reason:       ErrImageNeverPull", "image-pull", "", True),
    (
        f'{_NODES}persistentvolumeclaim "datasets" not found. not found',
        "claim-missing",
        "datasets",
        True,
    ),
    ('CreateContainerConfigError: secret "hub" not found', "secret-missing", "hub", True),
    (f'{_MOUNT}configmap "certs" not found', "config-map-missing", "certs", True),
    ("Error: couldn't find key HF in Secret team/hub", "key-missing", "HF", True),
    (
        f"{_MOUNT}write /pods/1/volumes/kubernetes.io~secret/a: {ENOSPC}",
        "secret-mount",
        "creds",
        False,
    ),
    (f"{_MOUNT}mount failed: exit status 32", "mount", "creds", False),
    (
        'Multi-Attach error for volume "pvc-1" Volume is already used',
        "volume-in-use",
        "pvc-1",
        False,
    ),
    (f"{_NODES}pod has unbound immediate PersistentVolumeClaims.", "claim-unbound", "", False),
    ("Error: container has runAsNonRoot and image will run as root", "runs-as-root", "", True),
    (f"{_NODES}2 Insufficient cpu, 4 Insufficient memory.", "no-node", "cpu or memory", False),
    (f"{_NODES}{_CONTROL_PLANE}, 5 Insufficient amd.com/gpu.", "no-node", "amd.com/gpu", False),
    (
        f"{_NODES}2 node(s) had untolerated taint {{gpu: yes}}, 4 Insufficient nvidia.com/gpu.",
        "taint",
        "GPU",
        False,
    ),
    (f"{_NODES}6 node(s) had taint {{team: a}}, that the pod didn't tolerate.", "taint", "", False),
    (
        f"{_NODES}6 node(s) didn't match Pod's node affinity/selector.",
        "no-matching-node",
        "",
        False,
    ),
    (f"{_NODES}6 Too many pods.", "unschedulable", "", False),
    (
        f"{_FORBIDDEN}exceeded quota: q, requested: requests.memory=64G",
        "quota",
        "requests.memory",
        False,
    ),
    (
        f"{_FORBIDDEN}failed quota: q: must specify cpu,memory",
        "quota-wants-values",
        "cpu,memory",
        True,
    ),
    (
        f"{_FORBIDDEN}memory max limit to request ratio per Container is 2",
        "limit-ratio",
        "memory",
        True,
    ),
    (
        f"{_FORBIDDEN}maximum cpu usage per Container is 2, but limit is 8",
        "limit-range",
        "cpu",
        True,
    ),
    (f'{_FORBIDDEN}violates PodSecurity "restricted:latest"', "pod-refused", "", True),
    ("Pod was rejected: The node had condition: [DiskPressure].", "node-disk-pressure", "", False),
    (
        "workflow is longer than maximum allowed size. compressed size 1049000",
        "workflow-too-large",
        "",
        True,
    ),
]
HARMLESS = [
    "Sending process 7 closing signal SIGKILL",
    'MountVolume.SetUp failed for volume "kube-api-access" : object "a"/"b" not registered',
    "F0302 12:00:05.100000      21 main.go:49] failed to execute component: exit status 1",
    "elyra-shm: /dev/shm is nearly full: 120 MiB of 128 MiB.",  # with no code, as 0.2 wrote it
    "NCCL INFO Channel 00 : 0[1000] -> 1[2000] via direct shared memory",
    "NCCL WARN Error while creating shared memory segment /dev/shm/n (size 9), error: File exists",
    "RuntimeError: unable to write to file </torch_7_8_0>: Permission denied (13)",
    "No available shared memory broadcast block found in 60 seconds.",
    '"OOMKilled": false,',
    "      Exit Code:    1350",
    "except MemoryError as error:",
    "GDBus error: name has no owner; D-Bus error; PCIe Bus Error: severity=Corrected",
    "NCCL WARN socketPollConnect: Connect to 10.1.1.1<1> failed : Connection refused",
    "7 unskilled  workers return with status 0",
    "elyra-shm: failed: /dev/shm peaked at 1 MiB of 1 GiB, RAM at 0.4 GB. No space left on device?",
    "shm              64M     0   64M   0% /dev/shm",
    "elyra-shm: ok: /dev/shm peaked at 74 MiB of 128 MiB, RAM at 410 MiB.",
]
