import os

import hypothesis
import pytest

from examples.sandbox import add_kfp_runtime, s3_server
from tests.support.kfp_api import KfpApi
from tests.support.reports import client
from tests.support.workbench import Workbench

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


def pytest_ignore_collect(collection_path):
    """Look for doctests in the package only: some files here are programs, which run on import."""
    is_helper = collection_path.suffix == ".py" and not collection_path.name.startswith("test_")
    return is_helper or None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Split `make test` between workers. Those that share /dev/shm take turns."""
    groups = {"browser": "ui", "measure": "shm", "pod": "shm", "host": "elyra", "doctor": "doctor"}
    for item in items:
        folder = item.path.relative_to(config.rootpath).parts[1]
        item.add_marker(pytest.mark.xdist_group(groups.get(folder, "rest")))


@pytest.fixture(autouse=True)
def site(tmp_path_factory, monkeypatch):
    """An empty Jupyter configuration folder, and none of this machine's settings."""
    folder = tmp_path_factory.mktemp("site")
    monkeypatch.setenv("JUPYTER_CONFIG_DIR", str(folder))
    for name in [name for name in os.environ if name.startswith("ELYRA_SHM_")]:
        monkeypatch.delenv(name)
    return folder


@pytest.fixture(scope="session")
def s3():
    with s3_server() as url:
        yield url


@pytest.fixture(scope="session")
def running_api():
    server = KfpApi()
    yield server
    server.shutdown()


@pytest.fixture
def api(running_api):
    running_api.reset()
    yield running_api
    # Fixtures of a wider scope use it too, and must not get what one test set up.
    running_api.reset()


@pytest.fixture
def workbench(tmp_path, s3, api):
    return Workbench(tmp_path, s3, api.url)


@pytest.fixture(scope="session")
def lab(tmp_path_factory, s3, running_api):
    """One JupyterLab for all tests, as each start costs many seconds."""
    with Workbench(tmp_path_factory.mktemp("lab"), s3, running_api.url).serve() as server:
        yield server


@pytest.fixture(scope="session")
def kfp_v1(lab):
    version = "import importlib.metadata as m; print(m.version('kfp'))"
    return lab.workbench.run([lab.workbench.python, "-c", version]).stdout.startswith("1.")


@pytest.fixture
def home(tmp_path, monkeypatch, s3, api):
    """A folder with job.py, and one runtime configuration, for commands run in this process."""
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "data"))
    add_kfp_runtime(tmp_path, "dev", s3, api_endpoint=api.url)
    (tmp_path / "job.py").write_text("print('hello')")
    client(s3)
    return tmp_path
