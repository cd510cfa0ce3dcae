import pytest

from examples.sandbox import add_kfp_runtime
from tests.support.reports import client


@pytest.fixture
def home(tmp_path, monkeypatch, s3, api):
    """A folder with job.py, and one runtime configuration, for commands run in this process."""
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "data"))
    add_kfp_runtime(tmp_path, "dev", s3, api_endpoint=api.url)
    (tmp_path / "job.py").write_text("print('hello')")
    client(s3)
    return tmp_path
