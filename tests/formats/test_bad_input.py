import json
import os
import resource
import signal
import subprocess

import pytest

from elyra_shm.formats.files import MAX_FILE_BYTES
from tests.support import cli
from tests.support.compiled import ARGO, KFP, kfp_with, shm
from tests.support.parts import program
from tests.support.pipelines import node, pipeline, save

PIPELINE = json.dumps(pipeline(node("a")), indent=2)
LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
LADDER = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(500))

BAD = {
    "cut.pipeline": (PIPELINE[:300], "cut short"),
    "comma.pipeline": ('{"a": 1,, "b": 2}', "column 9"),
    "empty.pipeline": ("", "is empty"),
    "list.pipeline": ("[]", "Elyra .pipeline"),
    "deep.pipeline": ('{"a":' + "[" * 100_000, "100 levels"),
    "deepish.pipeline": ('{"a":' + "[" * 150 + "]" * 150 + "}", "100 levels"),
    "number.pipeline": ('{"a":' + "9" * 10_000, "number too long"),
    "latin.pipeline": ('{"größe": 1}'.encode("latin-1"), "UTF-8"),
    "notebook.ipynb": ('{"cells": []}', "Elyra .pipeline"),
    "script.py": ("def f(x: int):\n  return {", "Elyra .pipeline"),
    "cut.yaml": (KFP[: KFP.index("root:")], "cut short"),
    "cut-argo.yaml": (ARGO[: ARGO.index("  - name: train")], "cut short"),
    "snake.yaml": (kfp_with(empty_dir_mounts=[]), "Write emptyDirMounts"),
    "stray.yaml": (kfp_with() + "emptyDirMounts: []", "platform document"),
    "no-executor.yaml": (KFP.replace("Label: exec-shared", "Label: typo"), "no executor"),
    "no-step.yaml": (
        kfp_with(emptyDirMounts=[shm()]).replace("        exec-shared:", "        typo:"),
        "'typo'",
    ),
    "singular.yaml": (kfp_with(emptyDirMount=[shm()]), "misspelt mount"),
    "no-dash.yaml": (kfp_with(emptyDirMounts=shm()), "misspelt mount"),
    "one-document.yaml": (kfp_with().replace("---\n", ""), "`---`"),
    "tabs.yaml": ("a:\n\tb: 1", "line 2"),
    "tag.yaml": ("a: !!python/object/apply:os.getcwd []", "not valid YAML"),
    "misfit.yaml": ("a: !!bool maybe", "not valid YAML"),
    "deep.yaml": ("[" * 100_000, "nest"),  # newer PyYAML says so before we can
    "deepish.yaml": ("[" * 150 + "]" * 150, "100 levels"),
    "laughs.yaml": (LAUGHS, "aliases expanded"),
    "ladder.yaml": (LADDER, "100 levels"),
    "loop.yaml": ("a: &a [*a]", "100 levels"),
    "pipeline.tar.gz": (b"\x1f\x8b\x08", "Unpack it"),
}


@pytest.mark.parametrize("name", BAD)
def test_one_line_that_names_the_file_and_the_cause(tmp_path, name):
    content, cause = BAD[name]
    data = content if isinstance(content, bytes) else content.encode()
    (path := tmp_path / name).write_bytes(data)
    for arguments in (("show", path), ("set", path, "1Gi")):
        [line] = cli.refusal(*arguments).splitlines()
        assert name in line
        assert cause in line
    assert path.read_bytes() == data


def test_missing_huge_or_a_folder(tmp_path):
    assert "No such file" in cli.refusal("show", tmp_path / "gone.pipeline")
    assert "Is a directory" in cli.refusal("set", tmp_path, "1Gi")
    (huge := tmp_path / "huge.yaml").touch()
    os.truncate(huge, MAX_FILE_BYTES + 1)
    assert "64 MiB" in cli.refusal("show", huge)


def assert_set_fails_harmlessly(folder, cause, prefix=(), **options):
    path = folder / "a.pipeline"
    command = [*prefix, *cli.COMMAND, "set", path, "1Gi"]
    result = subprocess.run(command, capture_output=True, text=True, **options)
    [line] = result.stderr.splitlines()
    assert result.returncode == 1, line
    assert cause in line, line
    assert path.read_text() == PIPELINE
    assert list(folder.iterdir()) == [path]


def test_a_write_that_runs_out_of_room(tmp_path):
    def tiny_quota():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    (tmp_path / "a.pipeline").write_text(PIPELINE)
    assert_set_fails_harmlessly(tmp_path, "File too large", preexec_fn=tiny_quota)


def test_read_only(tmp_path):
    (tmp_path / "a.pipeline").write_text(PIPELINE)
    (tmp_path / "a.pipeline").chmod(0o555)
    prefix = []
    if os.geteuid() == 0:  # root ignores modes
        prefix = [program("setpriv", fix="install util-linux"), "--bounding-set=-dac_override"]
    assert_set_fails_harmlessly(tmp_path, "cannot write it", prefix)


def test_a_link_and_the_mode_survive(tmp_path):
    real = save(tmp_path / "real.pipeline", pipeline(node("a")))
    real.chmod(0o640)
    (link := tmp_path / "link.pipeline").symlink_to(real)
    cli.ok("set", link, "1Gi")
    assert link.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o640
    assert cli.quantities(real) == {"a": "1Gi"}
