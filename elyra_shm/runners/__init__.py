"""The same sizes outside Elyra: the KFP SDK, local Docker, dsub, and the Kubeflow host."""
