"""An Airflow runtime and a custom operator for a workbench."""

from examples.sandbox import add_metadata, storage

OPERATOR = """
from airflow.models import BaseOperator


class Greet(BaseOperator):
    def __init__(self, greeting: str = "hello", **kwargs):
        super().__init__(**kwargs)
"""


def add_airflow(workbench, s3):
    unused = "http://127.0.0.1:9"
    git = {"github_api_endpoint": unused, "github_repo": "a/b", "github_branch": "main"}
    options = {"runtime_type": "APACHE_AIRFLOW", "api_endpoint": unused, "github_repo_token": "x"}
    add_metadata(workbench.home, "runtimes", "airflow", "airflow", **git, **options, **storage(s3))
    workbench.add_catalog("greet.py", OPERATOR, "APACHE_AIRFLOW")
    (workbench.home / "config" / "jupyter_elyra_config.py").write_text(
        "c.AirflowPipelineProcessor.available_airflow_operators = ['greet.Greet']"
    )
