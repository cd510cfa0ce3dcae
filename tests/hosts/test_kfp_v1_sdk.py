"""`set_shared_memory` on the ContainerOps of KFP 1."""

import subprocess

from tests.support.environments import add_us, environment
from tests.support.pipelines import limits

PIPELINE = """
import kfp
from elyra_shm import set_shared_memory

def sizes():
    for name, size in {"sized": "512mb", "auto": "auto", "off": "off"}.items():
        op = kfp.dsl.ContainerOp(name, "example/python:3", ["true"])
        assert set_shared_memory(set_shared_memory(op, "9Gi"), size) is op
    set_shared_memory(kfp.dsl.ContainerOp("tight", "x", ["true"]).set_memory_limit("1G"), "2Gi")

kfp.compiler.Compiler().compile(sizes, "out.yaml")
"""


def test_container_ops(tmp_path):
    python = add_us(environment("elyra-3", "elyra==3.15.0"))
    result = subprocess.run([python, "-c", PIPELINE], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "above-memory-limit" in result.stderr, result.stderr
    text = (tmp_path / "out.yaml").read_text()
    assert limits(text) == {"sized": "512M", "auto": "auto", "off": None, "tight": "2Gi"}
    assert "9Gi" not in text
