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
  comp-shared-2:
    executorLabel: exec-shared-2
deploymentSpec:
  executors:
    exec-shared:
      container:
        image: example/python:3  # pinned by ops
        args: ['2024-01-01', 'on', '010']
        resources: {memoryLimit: 4.0}
    exec-shared-2:
      container:
        image: example/python:3
        args:
        - '2024-01-01'
        - 'on'
        - '010'
        resources:
          memoryLimit: 4.0
pipelineInfo: {name: by-hand}
root:
  dag:
    tasks:
      group:
        componentRef: {name: comp-group}
        taskInfo: {name: group}
      outer:
        componentRef:
          name: comp-shared-2
        taskInfo: {name: outer}
schemaVersion: 2.1.0
sdkVersion: kfp-2.16.1
---
platforms:
  kubernetes:
    deploymentSpec:
      executors:
        exec-shared-2:
          emptyDirMounts:
          - medium: Memory
            mountPath: /dev/shm
            sizeLimit: 2Gi
            volumeName: elyra-shm
        exec-shared:
          emptyDirMounts:
          - medium: Memory
            mountPath: /dev/shm
            volumeName: elyra-shm
