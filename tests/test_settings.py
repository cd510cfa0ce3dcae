import json

import pytest

from elyra_shm import Size
from elyra_shm.settings import InvalidSetting, load_settings


def test_defaults():
    found = load_settings()
    assert found.default_size is None
    assert found.max_size is None
    assert found.strict is False
    assert found.enabled is True
    assert found.watch == "likely"


def test_the_environment_beats_json_beats_python_beats_later_folders(site, tmp_path, monkeypatch):
    (tmp_path / "jupyter_elyra_shm_config.py").write_text("c.SharedMemory.enabled = False\n")
    monkeypatch.setenv("JUPYTER_CONFIG_DIR", str(tmp_path))
    monkeypatch.setenv("JUPYTER_CONFIG_PATH", str(site))
    (site / "jupyter_elyra_shm_config.py").write_text(
        "s = c.SharedMemory\ns.default_size = 1\ns.max_size = '2Gi'\ns.strict = 1"
    )
    values = {"version": 1, "SharedMemory": {"max_size": "4Gi", "default_size": "2 gb"}}
    (site / "jupyter_elyra_shm_config.json").write_text(json.dumps(values), encoding="utf-8-sig")
    monkeypatch.setenv("ELYRA_SHM_DEFAULT", "1,5 GB")
    monkeypatch.setenv("ELYRA_SHM_STRICT", "")
    found = load_settings()
    assert found.default_size == Size("1500M")
    assert found.max_size == Size("4Gi")
    assert found.strict is True
    assert found.enabled is False


@pytest.mark.parametrize(
    ("environment", "message"),
    [
        ({"ELYRA_SHM_DEFAULT": "lots"}, "ELYRA_SHM_DEFAULT: 'lots'"),
        ({"ELYRA_SHM_MAX_SIZE": "1"}, "Use ELYRA_SHM_MAX"),
        ({"ELYRA_SHM_MAX": "auto"}, "ELYRA_SHM_MAX: .*auto"),
        ({"ELYRA_SHM_STRICT": "maybe"}, "ELYRA_SHM_STRICT: 'maybe'"),
        ({"ELYRA_SHM_WATCH": "true"}, "ELYRA_SHM_WATCH: 'true'"),
        ({"ELYRA_SHM_DEFAULT": "2", "ELYRA_SHM_MAX": "1"}, "above the maximum"),
    ],
)
def test_bad_environment(monkeypatch, environment, message):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InvalidSetting, match=message):
        load_settings()


@pytest.mark.parametrize(
    ("suffix", "content", "message"),
    [
        ("py", "c.SharedMemory.maxsize = 1", "no such setting"),
        ("py", "c.SharedMemory.max_size = 1Gi", "cannot be loaded"),
        ("py", "c.SharedMemory.enabled = None", "'null'"),
        ("json", '{"SharedMemory": {', "cannot be loaded"),
        ("json", "[]", "cannot be loaded"),
        ("json", '{"max_size": 1}', "go under SharedMemory"),
        ("json", '{"SharedMemory": {"default_size": [1]}}', "not a size"),
    ],
)
def test_bad_file_is_named(site, suffix, content, message):
    (site / f"jupyter_elyra_shm_config.{suffix}").write_text(content)
    with pytest.raises(InvalidSetting, match=rf"jupyter_elyra_shm_config\.{suffix}.*{message}"):
        load_settings()
