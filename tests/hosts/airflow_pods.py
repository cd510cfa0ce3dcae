"""Run by Airflow's Python: loads a DAG file, and prints each task's pod as JSON."""

import json
import runpy
import sys
from unittest import mock

from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
from airflow.providers.cncf.kubernetes.pod_generator import PodGenerator
from kubernetes.client import ApiClient, V1Container, V1Pod, V1PodSpec


def pod_of(task):
    if isinstance(task, KubernetesPodOperator):
        task.render_template_fields({"ts_nodash": "20260301T100000"})
        with mock.patch.object(KubernetesPodOperator, "hook", mock.Mock(is_in_cluster=True)):
            return task.build_pod_request_obj()
    # What the Kubernetes executor does with its worker's template.
    worker = V1Pod(spec=V1PodSpec(containers=[V1Container(name="base", image="worker")]))
    override = PodGenerator.from_obj(task.executor_config) if task.executor_config else None
    return PodGenerator.reconcile_pods(worker, override)


tasks = runpy.run_path(sys.argv[1])["dag"].tasks
print(json.dumps({t.task_id: ApiClient().sanitize_for_serialization(pod_of(t)) for t in tasks}))
