import io

import pytest

from elyra_shm.logs.reader import read_file
from elyra_shm.units import MIB
from tests.support.log_lines import CERTAIN, ELYRA, ENOSPC

TORCH, VLLM, NCCL, RAY = (CERTAIN[k][0] for k in ("pytorch", "vllm", "nccl 2.18", "ray on disk"))
BUS = "RuntimeError: DataLoader worker (pid 9) is killed by signal: Bus error."
GPU = "torch.OutOfMemoryError: CUDA out of memory."
KEY = "KeyError: 'label'"
SHORT_WRITE = "OSError: 52428800 requested and 8388592 written"
NEARLY_FULL = "elyra-shm: nearly-full: any words"
WHILE_FULL = "elyra-shm: out-of-shm: any words"
PASSED = "elyra-shm: ok: /dev/shm peaked at 120 MiB of 128 MiB, RAM at 410 MiB."
TRACEBACK = "Traceback (most recent call last):"
CHAIN = "During handling of the above exception, another exception occurred:"
FATAL = "F0302 10:25:07.100000      21 main.go:49] "
CLOSING = [
    f"{FATAL}failed to execute component: exit status 3",
    'time="2026-03-02T10:25:07Z" level=info msg="sub-process exited" argo=true error="<nil>"',
    'time="2026-03-02T10:25:07Z" level=error msg="cannot save parameter /tmp/a" argo=true',
    "Error: exit status 1",
]
DOWNLOADING = "Downloading https://files.example/elyra/kfp/bootstrapper.py"
NO_MATCH = "ERROR: No matching distribution found for packaging"


def frame(file, line=1, function="<module>"):
    return f'  File "{file}", line {line}, in {function}\n    call()'


def read(lines, template="{}"):
    return read_file(io.BytesIO(template.format("\n".join(lines)).encode()))


@pytest.mark.parametrize(
    ("lines", "code", "certain"),
    [
        ([], "exit", False),
        ([KEY], "exception", False),
        (["RuntimeError: DataLoader worker (pid(s) 9) exited unexpectedly"], "died", False),
        (["DistBackendError: NCCL error in: x.cpp:1, unhandled system error"], "nccl", False),
        ([BUS, "Killed"], "bus-error", False),
        ([BUS, "DeadKernelError: Kernel died"], "bus-error", False),
        (["  np.save('/dev/shm/a', a)", SHORT_WRITE], "short-write", False),
        (["  np.save('/data/a', a)", SHORT_WRITE], "exception", False),
        ([GPU, BUS], "bus-error", False),
        ([GPU, "Killed"], "gpu-memory", True),
        ([f"OSError: {ENOSPC}: '/data/x'", f"OSError: {ENOSPC}"], "disk", True),
        ([TORCH, "RuntimeError: received 0 items of ancdata"], "shm-full", True),
        ([TORCH, "RuntimeError: the engine did not start"], "shm-full", True),
        ([TORCH, "Reason: OOMKilled"], "oom-killed", True),
        ([RAY, GPU], "gpu-memory", True),
        ([RAY], "exit", False),
        ([NEARLY_FULL, BUS], "bus-error", True),
        ([BUS, WHILE_FULL], "bus-error", True),
        (["done", WHILE_FULL], "failed-while-full", False),
        (["elyra-shm: refused: any words", "elyra-shm: hung: any words"], "hung", True),
        (["---> 12 os.kill(pid, signal.SIGKILL)", "     13 # Bus error?", KEY], "exception", False),
        (["print('SIGKILL')", "Too many open files, retrying", KEY], "exception", False),
        (['Error from server: secrets "hub" not found'], "exit", False),
        ([GPU, *["step"] * 200], "exit", False),
        (["ValueError: caught", *["step"] * 200], "exit", False),
        (["Py4JJavaError: failed", *["\tat a.b(C.java:1)"] * 200], "exception", False),
        ([GPU, CHAIN, TRACEBACK, "RuntimeError: fit failed"], "gpu-memory", True),
    ],
)
def test_the_cause_in_a_scripts_output(lines, code, certain):
    cause = read(lines, ELYRA).cause
    assert (cause.code, cause.certain) == (code, certain)


@pytest.mark.parametrize(
    "earlier", [TORCH, RAY, NEARLY_FULL, "elyra-shm: refused: any words", "elyra-shm: idle: any"]
)
def test_a_plain_exception_outweighs_a_full_dev_shm(earlier):
    cause = read([earlier, TRACEBACK, frame("fit.py"), KEY, WHILE_FULL], ELYRA).cause
    assert (cause.code, cause.kind, cause.may_be_shm) == ("exception", "other", False)


def test_an_error_that_a_shortage_outweighs_is_still_quoted():
    cause = read([TORCH, "RuntimeError: the engine did not start"]).cause
    assert [line.number for line in cause.evidence] == [1, 2]


def test_what_else_is_certain_is_kept():
    facts = read([TORCH, GPU], ELYRA)
    assert facts.cause.code == "shm-full"
    assert [(also.code, also.evidence[0].number) for also in facts.also] == [("gpu-memory", 4)]


def test_a_whole_need_beats_a_larger_allocation():
    assert read([VLLM, NCCL.replace("9637892", "999999999")]).cause.asked_bytes == 160 * MIB


def test_a_step_that_passed_got_over_what_is_uncertain():
    assert read([NEARLY_FULL, KEY, "Killed", PASSED]).cause is None
    assert read([RAY, PASSED]).cause.code == "fell-back"


@pytest.mark.parametrize("failure", [[TRACEBACK, KEY], [VLLM], ["Killed"]])
def test_a_pass_does_not_hide_a_failure_that_follows_it(failure):
    facts = read([PASSED, *failure])
    assert facts.cause.code == read(failure).cause.code
    assert facts.watcher is None


def test_what_argo_logs_after_a_pass_leaves_it_a_pass():
    assert read([PASSED, *CLOSING[1:3]]).watcher.passed


@pytest.mark.parametrize(
    ("lines", "may_be_shm"),
    [
        (["TypeError: fetch() got an unexpected keyword argument 'timeout'"], False),
        (["requests.exceptions.ConnectTimeout: timed out"], False),
        ([frame("fit.py"), "ConnectionResetError: [Errno 104]"], False),
        ([frame("/usr/lib/python3.11/multiprocessing/connection.py"), "EOFError"], True),
        (["RuntimeError: DataLoader timed out after 60 seconds"], True),
        (["RuntimeError: Engine core initialization failed."], True),
    ],
)
def test_only_a_lost_worker_may_be_shared_memory(lines, may_be_shm):
    cause = read(lines, ELYRA).cause
    assert (cause.code, cause.may_be_shm) == ("exception", may_be_shm)


LIBRARY = frame("/usr/lib/python3/site-packages/a.py", 50)
RAISED = [TRACEBACK, frame("/app/fit.py", 7), LIBRARY, KEY]


@pytest.mark.parametrize(
    "lines",
    [
        RAISED,
        [*RAISED, *CLOSING],
        [TRACEBACK, frame("old.py"), "ValueError: caught", *RAISED],
        [TRACEBACK, frame("/app/fit.py", 7), "another process prints", LIBRARY, KEY],
        [f"[rank0]: {line}" for line in "\n".join(RAISED).split("\n")],
        [
            f"[2026-03-01, 10:00:00 UTC] {{pod.py:1}} INFO - {x}"
            for x in "\n".join(RAISED).split("\n")
        ],
        [*RAISED, TRACEBACK, LIBRARY, "torch.distributed.errors.ChildFailedError:"],
        [*RAISED, TRACEBACK, frame("run.py"), "subprocess.CalledProcessError: status 1"],
        [*RAISED, "Exception ignored in: <function A.__del__>", TRACEBACK, "TypeError: None"],
        [*RAISED, "Error: the run failed"],
        [*RAISED, "failed to save outputs: no such file"],
        [f"    {line}" for line in "\n".join(RAISED).split("\n")],
        [
            "  + Exception Group Traceback (most recent call last):",
            "  | ExceptionGroup: 1 error",
            "  +-+------ 1 ------",
            *(f"    | {line}" for line in "\n".join(RAISED).split("\n")),
        ],
    ],
)
def test_the_exception_that_matters(lines):
    facts = read(lines)
    assert facts.cause.what == "KeyError at fit.py, line 7: 'label'"
    assert facts.cause.evidence[-1].text.endswith(KEY)


@pytest.mark.parametrize("name", ["AssertionError", "KeyboardInterrupt", "socket.timeout", "Oops"])
def test_an_exception_needs_no_colon(name):
    cause = read([TRACEBACK, frame("fit.py", 2), name]).cause
    assert cause.what == f"{name.rpartition('.')[2]} at fit.py, line 2"


def test_the_closing_lines_are_no_cause():
    assert read(CLOSING).cause is None
    facts = read(["no rows", *CLOSING])
    assert (facts.cause.code, facts.return_code) == ("exit", 3)
    assert [line.text for line in facts.last_lines] == ["no rows"]


@pytest.mark.parametrize(
    ("lines", "stage", "code"),
    [
        (
            [DOWNLOADING, "curl: (6) Could not resolve host", NO_MATCH],
            "shell",
            "bootstrapper-download",
        ),
        (
            [
                DOWNLOADING,
                "Warning: Failed to open the file bootstrapper.py: Permission denied",
                "curl: (23) Failure",
            ],
            "shell",
            "read-only-folder",
        ),
        (
            [DOWNLOADING, "sh: 1: curl: not found", "python3: can't open file 'bootstrapper.py'"],
            "shell",
            "no-command",
        ),
        ([DOWNLOADING, NO_MATCH, *CLOSING], "bootstrapper", "pip"),
        ([DOWNLOADING, "something new", *CLOSING], "shell", None),
        (["python: can't open file 'fit.py': [Errno 2] No such file"], None, "no-script"),
        (["docker: OCI runtime create failed", *CLOSING], "job", "exit"),
        (["a.ClientException: failed", "pods are forbidden: exceeded quota"], "job", "exception"),
        (["sh: 1: fit: not found", *CLOSING], None, "no-command"),
        (["sh: 1: nvidia-smi: not found", "a", "b", "no rows", *CLOSING], "job", "exit"),
        (
            ["sh: 1: [[: not found", DOWNLOADING, "curl: (6) no host"],
            "shell",
            "bootstrapper-download",
        ),
        (["bootstrapper.py file already exists", "something new", *CLOSING], "shell", None),
        (["exec /bin/sh: exec format error"], None, "wrong-platform"),
        (
            [TRACEBACK, frame("bootstrapper.py", 1, "package_install"), "KeyError: 1"],
            "bootstrapper",
            "exception",
        ),
        (
            [
                frame("bootstrapper.py", 1, "process_dependencies"),
                "minio.error.S3Error: failed; code: AccessDenied",
            ],
            "inputs",
            "storage-login",
        ),
        (
            [
                frame("bootstrapper.py", 1, "process_outputs"),
                "urllib3.exceptions.MaxRetryError: refused",
            ],
            "outputs",
            "storage-unreachable",
        ),
        ([frame("fit.py"), "minio.error.S3Error: failed; code: NoSuchKey"], "job", "exception"),
        (
            ["saved", f"{FATAL}failed to execute component: rpc error: code = Unavailable"],
            "launcher",
            "launcher-metadata",
        ),
        ([f"{FATAL}KFP driver: failed to resolve inputs"], "launcher", "launcher"),
        (["Init Containers:", "  Reason: OOMKilled", "Containers:"], "launcher", "launcher-oom"),
        (["Init Containers:", "Containers:", "  Reason: OOMKilled"], None, "oom-killed"),
        (
            [
                "0/1 nodes are available: 1 Insufficient cpu.",
                "Normal Scheduled 1m Successfully assigned a to b",
            ],
            None,
            None,
        ),
        (
            [
                "ResourceExhaustedError: Graph execution error:",
                "OOM when allocating tensor by allocator GPU_0_bfc",
            ],
            None,
            "gpu-memory",
        ),
    ],
)
def test_the_stage_that_failed(lines, stage, code):
    facts = read(lines)
    assert (facts.stage, facts.cause and facts.cause.code) == (stage, code)


def test_an_error_before_the_job_did_not_stop_it():
    facts = read(["no rows"], f"{DOWNLOADING}\n{NO_MATCH}\nValueError: x\n{ELYRA}")
    assert (facts.cause.code, facts.also) == ("exit", ())


def test_the_last_lines_are_the_jobs_and_a_progress_bar_is_one():
    facts = read([*map(str, range(500)), "".join(f"\r{n}%|##|" for n in range(100))], ELYRA)
    assert [line.text for line in facts.last_lines[-3:]] == ["498", "499", "99%|##|"]
    assert facts.last_lines[-1].number == 503


@pytest.mark.parametrize(
    "lines",
    [
        ["  Reason: StartError", "  Message: OCI runtime create failed: mounting"],
        ["Error: ErrImagePull", 'Failed to pull image "fit:9"', "Error: ImagePullBackOff"],
    ],
)
def test_of_a_pods_lines_the_one_that_says_most_is_quoted(lines):
    assert [line.number for line in read(lines).cause.evidence] == [2]
