"""What `elyra-shm local` refuses. tests/cluster runs it on a real engine."""

import pytest

from tests.support import cli
from tests.support.compiled import ARGO, KFP, kfp_with, shm

INPUT = "  inputDefinitions: {parameters: {epochs: {parameterType: NUMBER_INTEGER}}}\nschemaVersion"
WITH_INPUT = KFP.replace("schemaVersion", INPUT)


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        (KFP, [], "DOCKER_HOST"),
        (kfp_with(emptyDirMounts=[shm(sizeLimit="512m")]), [], "means milli"),
        (ARGO, [], "KFP v2"),
        (KFP, ["--default-size", "banana"], "not a size"),
        (KFP, ["--gpus", "some"], "'some'"),
        (KFP, ["--param", "epochs=1"], "no parameter 'epochs'"),
        (WITH_INPUT, [], "its parameter 'epochs'"),
        (WITH_INPUT, ["--param", "epochs=many"], "'many' is not"),
    ],
    ids=lambda value: "" if "\n" in value else None,
)
def test_one_clear_line(tmp_path, monkeypatch, text, arguments, message):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")
    (tmp_path / "a.yaml").write_text(text)
    [line] = cli.refusal("local", tmp_path / "a.yaml", *arguments).splitlines()
    assert message in line


def test_an_old_kfp(monkeypatch):
    monkeypatch.setattr("importlib.metadata.version", lambda name: "2.13.0")
    assert "2.13.0 is installed" in cli.refusal("local", "a.yaml")
