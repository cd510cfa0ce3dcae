"""kfp.local and dsub on a real Docker engine."""

import contextlib
import os
import re
import subprocess
from time import sleep

import docker
import pytest
from kfp import compiler, dsl, local
from kfp.local.config import LocalExecutionConfig

from elyra_shm import run_local, set_shared_memory
from tests.support.environments import command_in
from tests.support.workbench import wait_for

IMAGE = "localhost/busybox:test"
REPORT = "echo \"seen: $NAME $(df -Pk /dev/shm | awk 'NR == 2 {print $2}')\""


@pytest.fixture(scope="module")
def running_engine(confined, start, busybox_tar):
    address = f"unix://{confined}/docker.sock"
    start(
        "dockerd",
        *("-H", address, "--data-root", confined / "docker", "--exec-root", confined / "exec"),
        *("--bridge=none", "--iptables=false", "--ip-forward=false", "--ip-masq=false"),
    )

    def connect():
        with contextlib.suppress(docker.errors.DockerException):
            return docker.DockerClient(address)

    client = wait_for(connect)
    client.api.import_image(str(busybox_tar), *IMAGE.split(":"))
    return address, client


@pytest.fixture
def engine(running_engine, monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", running_engine[0])
    monkeypatch.chdir(tmp_path)
    return running_engine[1]


@dsl.container_component
def shell(script: str):
    return dsl.ContainerSpec(image=IMAGE, command=["sh", "-c", script])


@dsl.pipeline
def sizes(script: str = REPORT):
    for name, size in {"decimal": "512mb", "binary": "1Gi", "none": "off"}.items():
        set_shared_memory(shell(script=script).set_env_variable("NAME", name), size)


def seen(output):
    return {name: int(size) for name, size in re.findall(r"seen: (\w+) (\d+)", output)}


@pytest.mark.parametrize("environment", ["kfp-oldest", "kfp-newest"])
def test_each_task_sees_its_own_size_and_variables(engine, environment):
    compiler.Compiler().compile(sizes, "sizes.yaml")

    def run(*args):
        command = [command_in(environment), "local", "sizes.yaml", *args]
        return subprocess.run(command, capture_output=True, text=True)

    result = run()
    assert result.returncode == 0, result.stderr
    assert seen(result.stdout) == {"decimal": 500_000, "binary": 2**20, "none": 2**16}
    result = run("--param", "script=exit 3")
    assert result.returncode == 1
    assert "Traceback" not in result.stderr


def test_from_python_with_a_default(engine, capsys):
    run_local(sizes, default_size="256Mi")
    assert seen(capsys.readouterr().out) == {"decimal": 500_000, "binary": 2**20, "none": 2**18}
    assert engine.containers.list(all=True) == []


@pytest.fixture
def with_runner(engine, monkeypatch):
    monkeypatch.setattr(LocalExecutionConfig, "instance", None)
    return lambda **options: local.init(local.DockerRunner(**options), raise_on_error=False)


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("ipc_mode", "host"),
        ("ipc_mode", "none"),
        ("tmpfs", {"/dev/shm/": "size=8m"}),
        ("mounts", [docker.types.Mount("/dev/shm", "/dev/shm", "bind")]),
    ],
    ids=["host", "none", "tmpfs", "mounts"],
)
def test_a_runner_that_would_replace_the_size_is_refused(with_runner, capsys, option, value):
    with_runner(**{option: value})
    with pytest.raises(ValueError, match=f"remove {option}"):
        run_local(sizes, default_size="256Mi")
    assert seen(capsys.readouterr().out) == {}


def test_the_users_runner_is_used_and_left_as_it_was(with_runner, capsys):
    with_runner(ipc_mode="shareable", tmpfs={"/scratch": ""}, shm_size="128m")
    run_local(sizes)
    assert seen(capsys.readouterr().out) == {"decimal": 500_000, "binary": 2**20, "none": 2**17}
    with pytest.raises(RuntimeError, match="FAILURE"):
        run_local(shell, {"script": "exit 1"})
    config = LocalExecutionConfig.instance
    assert config.raise_on_error is False
    assert config.runner.container_run_args["shm_size"] == "128m"


def test_a_container_that_fails_fast_is_a_failed_run(engine, monkeypatch):
    # Slow to ask, so that with kfp's auto_remove the container would be gone by then.
    wait = docker.models.containers.Container.wait
    monkeypatch.setattr(docker.models.containers.Container, "wait", lambda c: sleep(1) or wait(c))
    with pytest.raises(RuntimeError, match="FAILURE"):
        run_local(shell, {"script": "exit 1"})


@pytest.mark.parametrize(("own", "default", "count"), [(2, "all", 2), (0, "all", -1), (0, 1, 1)])
def test_the_gpu_request_as_sent_to_an_engine_without_one(engine, monkeypatch, own, default, count):
    @dsl.pipeline
    def gpu():
        task = shell(script="true")
        if own:
            task.set_accelerator_type("nvidia.com/gpu").set_accelerator_limit(own)

    sent = []
    create = docker.APIClient.create_container_from_config

    def record(client, config, *args, **kwargs):
        sent.extend(config["HostConfig"]["DeviceRequests"])
        return create(client, config, *args, **kwargs)

    monkeypatch.setattr(docker.APIClient, "create_container_from_config", record)
    with pytest.raises(RuntimeError, match="GPU"):
        run_local(gpu, gpus=default)
    assert [(each["Count"], each["Capabilities"]) for each in sent] == [(count, [["gpu"]])]
    assert engine.containers.list(all=True) == []


def test_dsubs_local_provider(engine, tmp_path):
    command = [command_in("dsub-local"), "dsub", "--shm-size", "512m", "--provider", "local"]
    command += ["--image", IMAGE, "--logging", tmp_path / "job.log", "--env", "NAME=dsub"]
    command += ["--command", REPORT]
    env = os.environ | {"TMPDIR": str(tmp_path)}
    result = subprocess.run(command, capture_output=True, text=True, env=env, timeout=120)
    assert result.returncode == 0, result.stderr

    # Not --wait, which crashes if it reads one of the job's files while that is being written.
    def final_status():
        statuses = {path.read_text().strip() for path in tmp_path.rglob("status.txt")}
        return statuses - {"", "RUNNING"}

    assert wait_for(final_status, seconds=120) == {"SUCCESS"}
    assert seen((tmp_path / "job-stdout.log").read_text()) == {"dsub": 2**19}
    given = [each.attrs["HostConfig"]["ShmSize"] for each in engine.containers.list(all=True)]
    engine.containers.prune()
    assert given.count(2**29) == 1
    assert len(given) > 1
