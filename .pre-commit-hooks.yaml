- id: elyra-shm
  name: Check shared memory sizes
  description: Fails on a shared memory error in an Elyra pipeline; with --fail-on, on lesser findings too.
  entry: elyra-shm show
  language: python
  files: \.pipeline$
  require_serial: true
