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
      volumeMounts:
      - mountPath: /dev/shm
        name: elyra-shm
    volumes:
    - name: elyra-shm
      emptyDir:
        medium: Memory
        sizeLimit: 1G
  # The slow one
  - name: train
    container:
      image: example/python:3
      resources:
        limits: {memory: 4Gi, nvidia.com/gpu: 2}
      volumeMounts:
      - name: data
        mountPath: /data
      - mountPath: /dev/shm
        name: elyra-shm
    volumes:
    - name: elyra-shm
      emptyDir:
        medium: Memory
        sizeLimit: 1G
  volumes:
  - name: data
    persistentVolumeClaim:
      claimName: data
