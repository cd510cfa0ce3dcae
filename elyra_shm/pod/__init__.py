"""What is shipped to the pod. It runs on Python 3.8, and imports only `elyra_shm.units` of ours."""
