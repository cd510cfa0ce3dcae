"""Small compiled pipelines, written as people write them by hand."""

import yaml

KFP = """\
# PIPELINE DEFINITION
# Name: by-hand
components:
  comp-shared: {executorLabel: exec-shared}
  comp-group:
    dag:
      tasks:
        inner:
          componentRef:
            name: comp-shared
          taskInfo: {name: inner}
deploymentSpec:
  executors:
    exec-shared:
      container:
        image: example/python:3  # pinned by ops
        args: ['2024-01-01', 'on', '010']
        resources: {memoryLimit: 4.0}
pipelineInfo: {name: by-hand}
root:
  dag:
    tasks:
      group:
        componentRef: {name: comp-group}
        taskInfo: {name: group}
      outer:
        componentRef:
          name: comp-shared
        taskInfo: {name: outer}
schemaVersion: 2.1.0
sdkVersion: kfp-2.16.1
"""

ARGO = """\
# Compiled on Tuesday
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {generateName: by-hand-, annotations: {compiled: 2024-01-01T10:00:00}}
spec:
  entrypoint: main
  templates:
  - name: main
    dag:
      tasks:
      - {name: load, template: load}
      - {name: train, template: train}
  - name: load
    container:
      image: example/python:3  # pinned by ops
      args:
      - |
        echo "größe"
  # The slow one
  - name: train
    container:
      image: example/python:3
      resources:
        limits: {memory: 4Gi, nvidia.com/gpu: 2}
      volumeMounts:
      - {name: dshm, mountPath: /dev/shm/}
      - {name: data, mountPath: /data}
  volumes:
  - name: dshm
    emptyDir: {medium: Memory, sizeLimit: 512m}
  - name: data
    persistentVolumeClaim: {claimName: data}
"""


def kfp_with(**settings):
    """KFP, with a platform document that holds the shared executor's settings."""
    kubernetes = {"deploymentSpec": {"executors": {"exec-shared": settings}}}
    return f"{KFP}---\n{yaml.safe_dump({'platforms': {'kubernetes': kubernetes}})}"


def shm(**changes):
    return {"volumeName": "dshm", "mountPath": "/dev/shm", "medium": "Memory"} | changes
