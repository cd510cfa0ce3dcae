"""Checks of an installation, and of the machine that runs Kubeflow."""
