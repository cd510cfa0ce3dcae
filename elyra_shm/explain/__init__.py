"""Why a step failed, from its log or from the Kubeflow Pipelines backend."""
